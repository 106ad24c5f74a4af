package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"legate/internal/api"
)

func statusCommand(a *app) *cobra.Command {
	var (
		request      = api.StatusRequest{All: true}
		limit, turn  countFlag
		watch, usage bool
		since        sinceFlag
		states       []string
	)
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "List or find children, or describe one",
		Long: `List the unfinished children, then the others by their last activity. With an
ID, describe that child: its step, its recent trail, its usage, and the command
that opens the conversation in the agent's own CLI.`,
		Example: `  legate status --cwd .
  legate status --grep "flaky parser" --since 7d
  legate status --unapplied
  legate status --watch
  legate status last
  legate status --json | jq '.children[].id'`,
		Args:              cobra.MatchAll(operands("[ID]"), statusFlagsFit),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				result, err := a.client.Child(cmd.Context(), api.TurnRef{ID: args[0], Turn: int(turn)})
				if err != nil {
					return err
				}
				return a.report(result, func() { a.describe(result) })
			}
			request.Cwd, request.Limit, request.Since = a.paths.Expand(request.Cwd), int(limit), since.Time
			if request.States, err = api.ParseStates(strings.Join(states, ",")); err != nil {
				return err
			}
			if watch {
				return a.watchStatus(cmd.Context(), request)
			}
			if usage || a.json {
				status, err := a.client.Status(cmd.Context(), request)
				if err != nil {
					return err
				}
				return a.report(status, func() { a.listUsage(status) })
			}
			return a.listChildren(cmd.Context(), request)
		},
	}
	cmd.Flags().StringVar(&request.Grep, "grep", "", "list only children whose conversation has all these `WORDS`")
	cmd.Flags().Var(&since, "since", "list only those active since then: 2h, 7d, today or 2026-01-31")
	cmd.Flags().StringArrayVar(&states, "state", nil, "list only those in these `STATES`, such as failed,asking")
	cmd.Flags().BoolVar(&request.Unapplied, "unapplied", false, "list only those with work that is not applied")
	cmd.Flags().BoolVar(&usage, "usage", false, "show the totals by project, agent and role instead")
	cmd.Flags().StringVar(&request.Cwd, "cwd", "", "list only the project that holds this `FOLDER`")
	cmd.Flags().Var(positive{&limit}, "limit", "how many finished children to list (default: a screenful; 50 as JSON)")
	cmd.Flags().StringVar(&request.Cursor, "cursor", "", "go on from the `CURSOR` of an earlier list")
	cmd.Flags().Var(positive{&turn}, "turn", "with an ID, describe this turn, not the latest")
	cmd.Flags().BoolVar(&watch, "watch", false, "show the tree of children live, until Ctrl-C")
	_ = cmd.MarkFlagDirname("cwd")
	return cmd
}

func statusFlagsFit(cmd *cobra.Command, args []string) error {
	listFlags := []string{"cwd", "usage", "limit", "cursor", "watch", "grep", "since", "state", "unapplied"}
	if i := slices.IndexFunc(listFlags[2:], cmd.Flags().Changed); i >= 0 && cmd.Flags().Changed("usage") {
		return fmt.Errorf("--usage shows the totals of all time, and does not go with --%s", listFlags[2+i])
	}
	if i := slices.IndexFunc(listFlags, cmd.Flags().Changed); i >= 0 && len(args) > 0 {
		return fmt.Errorf("--%s is for the list, and does not go with an ID", listFlags[i])
	}
	if cmd.Flags().Changed("turn") && len(args) == 0 {
		return errors.New("--turn needs an ID")
	}
	return nil
}

// describe prints all that is known of one turn, a fact a line.
func (a *app) describe(r api.Result) {
	var rows [][]string
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				rows, name = append(rows, []string{name, value}), ""
			}
		}
	}
	add("Child", label(r))
	add("Task", r.Title)
	add("Turn", fmt.Sprintf("%d, %s, %s", r.Turn, r.State, elapsed(r)))
	add("Last active", lastActive(r).Local().Format(time.DateTime))
	add("Step", r.Step)
	add("Question", r.Question)
	if r.Error != nil {
		add("Error", coded(r.Error.Message, r.Error.Code))
	}
	add("Next", advice(r)...)
	add("Agent", whoWorks(r))
	if r.Flow == "" {
		add("Role", r.Role)
	}
	add("Permission", joinSet(", enforced by ", string(r.Permission), string(r.EnforcedBy)))
	add("Folder", r.Cwd)
	add("Worktree", r.Worktree)
	add("Work", joinSet(", in child ", string(r.Work), r.WorkOf))
	add("Parent", r.Parent)
	add("Owner", r.Owner)
	add("Tokens", tokens(r.Spent()))
	if r.TotalUsage != r.Usage {
		add("All turns", tokens(r.TotalUsage))
	}
	add("Trail", r.Trail...)
	add("Changed", some(r.ChangedFiles))
	add("Denied", r.Denied...)
	for _, notice := range r.Notices {
		add("Notice", coded(notice.Message, notice.Code))
	}
	add("Answer", api.Line(r.Text, 200))
	add("Its own CLI", r.ResumeCommand)
	a.table(rows)
}

func tokens(u api.Usage) string {
	if u == (api.Usage{}) {
		return ""
	}
	return joinSet(", ", humanize.Comma(u.Input)+" in", humanize.Comma(u.Cached)+" cached", humanize.Comma(u.Output)+" out", cost(u))
}
