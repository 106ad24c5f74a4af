//go:build !linux

package daemon

import "net"

// peerPID is not known on this platform, so a token is valid from any process.
func peerPID(net.Conn) int { return 0 }
