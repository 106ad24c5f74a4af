package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"legate/internal/api"
)

// usageError turns a mistake on the command line into a refusal that points to the help.
func usageError(cmd *cobra.Command, args []string, err error) error {
	hint := ""
	if name, unknown := strings.CutPrefix(err.Error(), "unknown flag: "); unknown {
		var flags []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, "--"+flag.Name) })
		hint = api.Suggest(name, flags)
	}
	for _, arg := range beforeDashes(args) {
		// No flag's name has a space, so this is a message, such as a Markdown list.
		name, _, _ := strings.Cut(arg, "=")
		if strings.HasPrefix(name, "-") && strings.ContainsAny(name, " \n") && strings.Contains(err.Error(), name) {
			return api.Errorf(api.InvalidInput, "%q was taken for a flag: put -- before a message that starts with a dash", api.Line(arg, 40))
		}
	}
	return api.Errorf(api.InvalidInput, "%v%s; see `%s --help`", err, hint, cmd.CommandPath())
}

// asksForJSON finds --json in a command line that could not be parsed.
func asksForJSON(args []string) bool {
	return slices.ContainsFunc(beforeDashes(args), func(arg string) bool { return arg == "--json" || arg == "--json=true" })
}

// beforeDashes returns the arguments among which flags may stand.
func beforeDashes(args []string) []string {
	if end := slices.Index(args, "--"); end >= 0 {
		return args[:end]
	}
	return args
}

// refuseEmptyFlags catches a flag whose shell variable was not set. Taken for
// the default, it could mean another folder or a wider permission.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if len(values) == 0 || slices.Contains(values, "") {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", flag.Name)
		}
	})
	return err
}

// operands accepts exactly the named arguments. A name in brackets is
// optional, and one that ends in "..." may repeat.
func operands(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("missing %s", strings.TrimSuffix(names[len(args)], "..."))
		case len(args) <= len(names):
			return nil
		case len(names) == 0:
			return fmt.Errorf("unexpected argument %q", api.Line(args[0], 40))
		}
		last := names[len(names)-1]
		if strings.Contains(last, "...") {
			return nil
		}
		return fmt.Errorf("unexpected argument %q after %s: quote text that has spaces", api.Line(args[len(names)], 40), strings.Trim(last, "[]"))
	}
}

// refuseUnknownCommands makes help, and every command that only groups others,
// refuse a word that it does not know. Left alone, cobra prints the help and exits 0.
func refuseUnknownCommands(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		refuseUnknownCommands(sub)
	}
	switch {
	case cmd.Name() == "help":
		cmd.Args = func(_ *cobra.Command, args []string) error {
			if topic, rest, _ := cmd.Root().Find(args); topic.HasSubCommands() {
				return unknownCommand(topic, rest)
			}
			return nil
		}
	case cmd.HasSubCommands() && !cmd.Runnable():
		cmd.Args = unknownCommand
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

// unknownCommand refuses whatever follows a group, and suggests what was meant.
func unknownCommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range group.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	hint := api.Suggest(args[0], names)
	if ours := commandSynonym(args[0]); ours != "" && !group.HasParent() {
		hint = fmt.Sprintf(" (did you mean %q?)", ours)
	}
	return fmt.Errorf("unknown command %q%s", api.Line(args[0], 40), hint)
}

// commandSynonym maps the command names of similar tools to legate's.
func commandSynonym(word string) string {
	switch word {
	case "exec", "start", "delegate":
		return "run"
	case "continue", "reply":
		return "send"
	case "list", "ls", "ps":
		return "status"
	case "kill", "cancel":
		return "stop"
	case "version":
		return "--version"
	}
	return ""
}
