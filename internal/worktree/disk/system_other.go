//go:build !linux && !darwin

package disk

import (
	"errors"
	"os"
)

func renameAt(*os.File, string, *os.File, string, bool) error { return errors.ErrUnsupported }

func hasWriter(*os.File) bool { return false }
