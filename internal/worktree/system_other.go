//go:build !linux && !darwin

package worktree

import (
	"errors"
	"os"
)

func renameAt(*os.File, string, *os.File, string, bool) error { return errors.ErrUnsupported }

func birthTime(string) int64 { return 0 }

func hasWriter(*os.File) bool { return false }
