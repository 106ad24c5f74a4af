package sandbox

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"legate/internal/proc"
)

// helperArgument makes this program the last step before a confined command:
// it reads an order, and becomes that order's command.
const helperArgument = "--legate-confine"

// helperThreads saves the helper the start of threads that it would not use.
const helperThreads = "GOMAXPROCS=1"

type order struct {
	Argv, Env []string
	// Landlock is set when the helper must confine itself first.
	Landlock *landlockRules
	Network  *networkOrder
}

// An order comes on descriptor 3. Inside bubblewrap, which has used that, it
// comes in numbered variables, each within the size that Linux allows.
const (
	orderVariable = "LEGATE_ORDER_"
	maxOrderPart  = 100_000
)

func (o order) variables() ([]string, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(o)
	env := []string{helperThreads}
	for part := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, encoded.Bytes()), maxOrderPart) {
		env = append(env, fmt.Sprintf("%s%d=%s", orderVariable, len(env)-1, part))
	}
	return env, err
}

func readOrder() (o order, err error) {
	var parts []io.Reader
	for {
		part := os.Getenv(fmt.Sprint(orderVariable, len(parts)))
		if part == "" {
			break
		}
		parts = append(parts, strings.NewReader(part))
	}
	if len(parts) > 0 {
		err = gob.NewDecoder(base64.NewDecoder(base64.StdEncoding, io.MultiReader(parts...))).Decode(&o)
		return o, err
	}
	aside := os.NewFile(3, "order")
	defer func() { _ = aside.Close() }()
	err = gob.NewDecoder(aside).Decode(&o)
	return o, err
}

// command returns the call of the helper that carries out the order.
func (o order) command(dir string) (proc.Command, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(o)
	return proc.Command{Argv: []string{proc.Image(), helperArgument}, Dir: dir, Env: []string{helperThreads}, Aside: encoded.Bytes()}, err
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
	runtime.LockOSThread() // Landlock and capabilities belong to the thread that calls exec
	o, err := readOrder()
	if err != nil {
		return err
	}
	if o.Network != nil {
		if err := handOverListeners(*o.Network); err != nil {
			return err
		}
	}
	if o.Landlock != nil {
		if err := enterLandlock(*o.Landlock); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s: %w", o.Argv[0], syscall.Exec(o.Argv[0], o.Argv, o.Env))
}
