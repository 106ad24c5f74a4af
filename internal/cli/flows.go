package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/flow"
)

func flowsCommand(a *app) *cobra.Command {
	cmd := catalogCommand[api.Flow]{
		one: (*catalog.View).Flow, search: (*catalog.View).Flows,
		header: []string{"FLOW", "FROM", "DESCRIPTION"},
		row:    func(f api.Flow) []string { return []string{f.Name, cmp.Or(f.Pack, f.Level), f.Description} },
		facts: func(f api.Flow) ([][]string, string) {
			return append([][]string{{"name", f.Name}}, originFacts(f.Origin)...), strings.TrimSpace(f.Script)
		},
	}.command(a, &cobra.Command{
		Use:   "flows [NAME | WORDS...]",
		Short: "List or search the flows, or show one",
		Long: `List the flows that this folder sees: its project's, yours, the packs' and the
built-in ones. A flow is a script that directs several children. With a flow's
name, show its script, whose opening comment says which args it takes.`,
		Example: `  legate flows
  legate flows best-of
  legate run --flow best-of --arg agents=claude,codex --check "make test" "Port the parser"`,
	})
	types, list := cmd.Flags().Bool("types", false, "print the TypeScript declarations of a flow's globals"), cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if *types {
			return a.report(flow.Types, func() { a.printf("%s", flow.Types) })
		}
		return list(cmd, words)
	}
	return cmd
}

func flowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:    "serve-flow",
		Short:  "Run a flow's script for the daemon, on stdin and stdout",
		Hidden: true,
		Args:   cobra.NoArgs,
		// It needs none of legate's files, and so no home folder.
		PersistentPreRun: func(*cobra.Command, []string) {},
		Run:              func(cmd *cobra.Command, _ []string) { flow.Serve(cmd.Context(), a.stdin, a.stdout) },
	}
}

// flowArgs reads the values of --arg. A key that is given twice becomes a list.
func flowArgs(pairs []string) (map[string]any, error) {
	args := map[string]any{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, api.Errorf(api.InvalidInput, "--arg %q has no key: write it as KEY=VALUE", api.Line(pair, 60))
		}
		switch earlier := args[key].(type) {
		case string:
			args[key] = []string{earlier, value}
		case []string:
			args[key] = append(earlier, value)
		default:
			args[key] = value
		}
	}
	return args, nil
}
