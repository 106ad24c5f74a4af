// Package helper is the last step before a confined command: a run of this
// program that reads an order, enters Landlock, and becomes the order's command.
//
// Every confined start pays for that run, so it acts in init, and imports
// nothing that is initialised after os. The program's other packages are then
// never set up.
package helper

import (
	"errors"
	"strconv"
	"syscall"
)

// Trigger is the variable that makes this program the helper.
const Trigger = trigger + "=1"

const trigger = "LEGATE_HELPER"

func init() {
	if _, asked := syscall.Getenv(trigger); asked {
		Run()
	}
}

// Run carries out the order, and does not return. The goroutine must be locked
// to its thread, since Landlock and capabilities belong to the one that calls exec.
func Run() {
	order, err := receive()
	if err == nil && order.Landlock != nil {
		err = order.Landlock.enter()
	}
	if err == nil {
		err = failed(order.Argv[0], syscall.Exec(order.Argv[0], order.Argv, order.Env))
	}
	Fail(err)
}

// Fail ends the helper with the status that a shell gives a command it cannot run.
func Fail(err error) {
	_, _ = syscall.Write(2, []byte("legate: cannot start in the sandbox: "+err.Error()+"\n"))
	syscall.Exit(126)
}

func failed(what string, err error) error { return errors.New(what + ": " + err.Error()) }

// receive reads the order from the variables, or else from descriptor 3.
func receive() (Order, error) {
	var fields []string
	for {
		field, found := syscall.Getenv(orderVariable + strconv.Itoa(len(fields)))
		if !found {
			break
		}
		fields = append(fields, field)
	}
	if len(fields) > 0 {
		return parse(fields)
	}

	const aside = 3
	defer func() { _ = syscall.Close(aside) }()
	var data []byte
	for buffer := make([]byte, 32<<10); ; {
		switch n, err := syscall.Read(aside, buffer); {
		case err != nil:
			return Order{}, failed("read the order", err)
		case n == 0:
			return parse(split(data))
		default:
			data = append(data, buffer[:n]...)
		}
	}
}
