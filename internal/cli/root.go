// Package cli holds legate's commands and their output. Each is a thin client
// of the daemon: answers go to stdout, progress and notices to stderr.
package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"legate/internal/config"
)

// section is a heading of the help, and the commands under it.
type section struct {
	title    string
	commands []*cobra.Command
}

// sections is the command table.
func sections(a *app) []section {
	return []section{
		{"Delegate:", []*cobra.Command{
			runCommand(a), sendCommand(a), waitCommand(a), resumeCommand(a), stopCommand(a),
			diffCommand(a), applyCommand(a), syncCommand(a), undoCommand(a), discardCommand(a),
		}},
		{"Watch:", []*cobra.Command{
			statusCommand(a), logsCommand(a), uiCommand(a),
		}},
		{"Agents, roles, skills and flows:", []*cobra.Command{
			agentsCommand(a), rolesCommand(a), skillsCommand(a), flowsCommand(a), packCommand(a), importCommand(a),
		}},
		{"Hosts:", []*cobra.Command{
			installCommand(a), uninstallCommand(a), mcpCommand(a),
		}},
		{"Other machines:", []*cobra.Command{
			workerCommand(a),
		}},
		{"Upkeep:", []*cobra.Command{
			doctorCommand(a), pruneCommand(a), daemonCommand(a), setupCommand(a),
		}},
		{"", []*cobra.Command{ // Hidden: legate starts these itself.
			bridgeCommand(a), agentCommand(a), relayCommand(a), flowCommand(a),
		}},
	}
}

// signalRepeatWindow is how long a repeat of a signal is ignored. timeout(1) and
// a closing terminal send theirs twice, and the turn must still be stopped.
const signalRepeatWindow = time.Second

// Main runs the command that os.Args names, and returns its exit status.
// A command's context ends at the first interrupt or SIGTERM; a second one
// ends the process.
func Main() int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, restore := signal.NotifyContext(context.Background(), signals...) // The exit needs no restore, which waits for another thread.
	context.AfterFunc(ctx, func() { time.AfterFunc(signalRepeatWindow, restore) })

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	cmd, err := newRoot(a).ExecuteContextC(ctx)
	if err != nil && !a.ready {
		a.json = asksForJSON(os.Args[1:]) && cmd.Name() != "mcp" // The stdout of mcp carries the protocol.
		err = usageError(cmd, os.Args[1:], err)
	}
	return a.exit(cmp.Or(err, a.writeErr))
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "legate",
		Short: "Hand a task to another agent, and keep the conversation",
		Long: `legate hands a task to another agent and keeps the conversation: under a role,
inside a sandbox, and across crashes.

An ID is a child's id, a unique prefix of it, its --name, or "last".
Exit status: 0 done, 1 failed or stopped, 2 refused, 3 still running or asking.`,
		Example: `  legate run --agent codex "Where is the config parsed?"
  legate send last "Add a test for it"
  git diff | legate run --role code-review --file - "Review this change"`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.prepare,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON, errors included")
	cobra.EnableCommandSorting = false
	for _, s := range sections(a) {
		if s.title != "" {
			root.AddGroup(&cobra.Group{ID: s.title, Title: s.title})
		}
		for _, cmd := range s.commands {
			cmd.GroupID = s.title
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID("Upkeep:")
	root.SetCompletionCommandGroupID("Upkeep:")
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	refuseUnknownCommands(root)
	version := root.Flags().BoolP("version", "v", false, "print the version")
	root.RunE = func(*cobra.Command, []string) error {
		if !*version {
			return root.Help()
		}
		return a.report(map[string]string{"version": config.Version()}, func() { a.printf("legate version %s\n", config.Version()) })
	}
	return root
}
