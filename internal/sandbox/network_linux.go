package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// handOverListeners runs inside the namespace.
func handOverListeners(order networkOrder) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: order.Socket, Net: "unix"})
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for _, address := range order.Addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("cannot open %s for `network`: %w", address, err)
		}
		raw, err := listener.(*net.TCPListener).SyscallConn()
		if err == nil {
			_ = raw.Control(func(fd uintptr) { _, _, err = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(fd)), nil) })
		}
		if err := errors.Join(err, listener.Close()); err != nil {
			return err
		}
	}
	return nil
}

func receiveListener(conn *net.UnixConn) (net.Listener, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	messages, _ := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(err, errors.New("no listener came"))
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer func() { _ = file.Close() }()
	return net.FileListener(file)
}
