//go:build !linux

package sandbox

import (
	"errors"
	"net"
	"os"

	"legate/internal/sandbox/helper"
)

func kernelLandlock() int { return 0 }

func (landlockRules) ruleset() *helper.Ruleset { return &helper.Ruleset{} }

func holdInode(string) *os.File { return nil }

func handOverListeners(networkOrder) error { return errors.ErrUnsupported }

func receiveListener(*net.UnixConn) (net.Listener, error) { return nil, errors.ErrUnsupported }
