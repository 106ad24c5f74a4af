package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"legate/internal/api"
	"legate/internal/client"
	"legate/internal/config"
)

// app is what every command works with. All but its streams are set just
// before a command's RunE.
type app struct {
	stdin, stdout, stderr *os.File
	// json is the --json flag, which every command has.
	json  bool
	paths config.Paths
	// dir is the working folder.
	dir string
	// client has the user's authority. It starts the daemon on its first call.
	client *client.Client
	// ready is set once the command line is accepted.
	ready bool
	// noticed holds the notices printed so far.
	noticed []api.Notice
	// writeErr is the first error of printf, as on a full disk.
	writeErr error
}

func (a *app) prepare(cmd *cobra.Command, _ []string) (err error) {
	if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), refuseEmptyFlags(cmd)); err != nil {
		return err
	}
	if a.ready = true; describesLegate(cmd) {
		return nil
	}
	if a.paths, err = config.Locate(); err != nil {
		return api.AsError(err, api.InvalidInput)
	}
	if a.dir, err = os.Getwd(); err != nil {
		return api.Errorf(api.InvalidInput, "cannot find the current folder (%v): change to one that exists", err)
	}
	a.client = client.New(a.paths, api.Caller{Dir: a.dir})
	return nil
}

// describesLegate is true for the help, the version and the completion scripts,
// which work where there is no home folder, as in a package's build.
func describesLegate(cmd *cobra.Command) bool {
	return !cmd.HasParent() || cmd.Name() == "help" || cmd.Parent().Name() == "completion"
}

// exitStatus, returned as a command's error, sets the status and prints nothing.
type exitStatus int

const (
	exitFailed    exitStatus = 1
	exitRefused   exitStatus = 2
	exitUnsettled exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exit reports a command's error and returns the exit status. An *api.Error
// is a refusal, unless it is legate's own fault; any other error is a failure.
func (a *app) exit(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if errors.Is(err, context.Canceled) {
		err = api.Errorf(api.Interrupted, "interrupted")
	}
	refusal := api.AsError(err, api.Internal)
	if a.json {
		_ = a.printJSON(api.Refusal{Error: refusal})
	} else {
		a.notef("legate: %s", coded(refusal.Message, refusal.Code))
	}
	if refusal.Code == api.Internal || refusal.Code == api.Interrupted {
		return int(exitFailed)
	}
	return int(exitRefused)
}
