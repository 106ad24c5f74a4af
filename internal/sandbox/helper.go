package sandbox

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"legate/internal/proc"
)

// helperArgument makes this program the last step before a confined command:
// it reads an order from descriptor 3, and becomes that order's command.
const helperArgument = "--legate-confine"

type order struct {
	Argv, Env []string
	// Landlock is set when the helper must confine itself first.
	Landlock *layout
}

// command returns the call of the helper that carries out the order.
func (o order) command(dir string) (proc.Command, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(o)
	return proc.Command{Argv: []string{proc.Image(), helperArgument}, Dir: dir, Aside: encoded.Bytes()}, err
}

// RunHelper acts as a keeper or as the confining helper, and does not return, if
// this process was started as one. Call it first thing in main or TestMain.
func RunHelper() {
	proc.RunKeeper()
	if len(os.Args) == 2 && os.Args[1] == helperArgument {
		fmt.Fprintln(os.Stderr, "legate: cannot start in the sandbox:", becomeCommand())
		os.Exit(126)
	}
}

// becomeCommand returns only if it fails.
func becomeCommand() error {
	runtime.LockOSThread() // capabilities belong to the thread that calls exec
	var o order
	aside := os.NewFile(3, "order")
	if err := gob.NewDecoder(aside).Decode(&o); err != nil {
		return err
	}
	_ = aside.Close()
	if o.Landlock != nil {
		if err := enterLandlock(*o.Landlock); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s: %w", o.Argv[0], syscall.Exec(o.Argv[0], o.Argv, o.Env))
}
