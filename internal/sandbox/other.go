//go:build !linux

package sandbox

import (
	"errors"
	"net"
	"os"
)

func kernelLandlock() int { return 0 }

func enterLandlock(landlockRules) error { return errors.ErrUnsupported }

func holdInode(string) *os.File { return nil }

func handOverListeners(networkOrder) error { return errors.ErrUnsupported }

func receiveListener(*net.UnixConn) (net.Listener, error) { return nil, errors.ErrUnsupported }
