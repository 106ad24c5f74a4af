package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"legate/internal/daemon"
)

// daemonState is what daemon status and daemon stop report.
type daemonState struct {
	Running bool   `json:"running"`
	PID     int    `json:"pid,omitempty"`
	Version string `json:"version,omitempty"`
}

func (s daemonState) String() string {
	if !s.Running {
		return "not running"
	}
	return fmt.Sprintf("running, pid %d, version %s", s.PID, s.Version)
}

func daemonCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Inspect or stop the background process",
		Long: `Inspect or stop the background process that holds the children. It starts when a
command needs it and exits when it has nothing to do; these commands never start it.`,
		Example: "  legate daemon status\n  legate daemon logs --lines 20",
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "status",
		Short:   "Say whether the daemon is running",
		Example: "  legate daemon status --json",
		Args:    operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch hello, err := a.client.Greet(cmd.Context()); {
			case err != nil:
				return err
			case hello != nil:
				return a.showDaemon(daemonState{true, hello.PID, hello.Version})
			}
			return a.showDaemon(daemonState{})
		},
	}, daemonLogsCommand(a), &cobra.Command{
		Use:     "stop",
		Short:   "Stop the daemon and every running turn",
		Example: "  legate daemon stop",
		Args:    operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.client.Shutdown(cmd.Context()); err != nil {
				return err
			}
			return a.showDaemon(daemonState{})
		},
	}, &cobra.Command{
		Use:    "serve",
		Short:  "Be the daemon; a client starts this",
		Hidden: true,
		Args:   operands(),
		RunE:   func(cmd *cobra.Command, _ []string) error { return daemon.Serve(cmd.Context(), a.paths) },
	})
	return cmd
}

func (a *app) showDaemon(state daemonState) error {
	return a.report(state, func() { a.printf("%s\n", state) })
}

func daemonLogsCommand(a *app) *cobra.Command {
	limit := countFlag(200)
	cmd := &cobra.Command{
		Use:     "logs",
		Short:   "Print the daemon's diagnostics",
		Long:    "Print the daemon's diagnostics, oldest first. With --json, each line is one object.",
		Example: `  legate daemon logs --json | jq 'select(.code)'`,
		Args:    operands(),
		RunE: func(*cobra.Command, []string) error {
			log, err := os.ReadFile(a.paths.Log())
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			lines := slices.Collect(strings.Lines(string(log)))
			if limit > 0 {
				lines = lines[max(0, len(lines)-int(limit)):]
			}
			for _, line := range lines {
				var record map[string]json.RawMessage
				if json.Unmarshal([]byte(line), &record) != nil {
					continue // A crash cut this one short.
				}
				if err := a.report(json.RawMessage(line), func() { a.printf("%s\n", diagnostic(record)) }); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().Var(&limit, "lines", "how many of the newest to print, or 0 for all")
	return cmd
}

// diagnostic lays out a record as its time, level and message, then KEY=VALUE.
func diagnostic(record map[string]json.RawMessage) string {
	var fields []string
	for _, key := range []string{"time", "level", "msg"} {
		fields = append(fields, strings.Trim(string(record[key]), `"`))
		delete(record, key)
	}
	for _, key := range slices.Sorted(maps.Keys(record)) {
		fields = append(fields, key+"="+string(record[key]))
	}
	return joinSet(" ", fields...)
}
