package sandbox

import (
	"os"
	"runtime"

	"legate/internal/files"
	"legate/internal/proc"
	"legate/internal/sandbox/helper"
)

const (
	// helperArgument only names the helper in a list of processes.
	helperArgument = "--legate-confine"
	// listenArgument starts a helper that first opens a limited network's listeners.
	listenArgument = "--legate-listen"
	// oneThread saves the helper the start of threads that it would not use.
	oneThread = "GOMAXPROCS=1"
)

// helperCommand returns the call of the helper that carries out an order.
func helperCommand(order helper.Order, dir string) proc.Command {
	return proc.Command{Argv: []string{proc.Image(), helperArgument}, Dir: dir, Env: []string{helper.Trigger, oneThread}, Aside: order.Bytes()}
}

// innerHelperCommand is the same inside bubblewrap, which takes descriptor 3 for itself.
func innerHelperCommand(order helper.Order, dir string, network *networkOrder) proc.Command {
	self, env := files.Resolve(proc.Self()), append(order.Variables(), oneThread)
	if network != nil {
		return proc.Command{Argv: append([]string{self, listenArgument, network.Socket}, network.Addresses...), Dir: dir, Env: env}
	}
	return proc.Command{Argv: []string{self, helperArgument}, Dir: dir, Env: append(env, helper.Trigger)}
}

// RunHelper acts as a keeper or as a helper, and does not return, if this
// process was started as one. Call it first thing in main or TestMain.
func RunHelper() {
	proc.RunKeeper()
	if len(os.Args) > 3 && os.Args[1] == listenArgument {
		runtime.LockOSThread()
		if err := handOverListeners(networkOrder{Socket: os.Args[2], Addresses: os.Args[3:]}); err != nil {
			helper.Fail(err)
		}
		helper.Run()
	}
}
