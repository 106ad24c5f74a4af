package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"legate/internal/api"
)

// addMoveFlags adds the flags that move a conversation.
func addMoveFlags(flags *pflag.FlagSet, agent, model, effort *string) {
	flags.StringVar(agent, "agent", "", "move the conversation to this `AGENT`")
	flags.StringVar(model, "model", "", "go on with this `MODEL`")
	flags.StringVar(effort, "effort", "", "go on with this `EFFORT`")
}

func resumeCommand(a *app) *cobra.Command {
	var (
		request         api.ResumeRequest
		all, background bool
	)
	cmd := &cobra.Command{
		Use:   "resume ID...|--all",
		Short: "Continue work that a crash, a limit or an outage cut short",
		Long: `Continue each child's unfinished turn, deliver the messages that never reached
it, and print the answers. The agent goes on from where it was.

--all takes this project's top-level children of the past 7 days, never one that
was stopped, and returns at once.`,
		Example: `  legate resume --all
  legate resume k3f9x2 --agent codex`,
		Args: func(cmd *cobra.Command, ids []string) error {
			if all {
				return operands()(cmd, ids)
			}
			return operands("ID...")(cmd, ids)
		},
		ValidArgsFunction: a.completeChildren,
		RunE: func(cmd *cobra.Command, ids []string) error {
			ctx := cmd.Context()
			if all {
				return a.resumeAll(ctx, request)
			}
			if len(ids) == 1 {
				return a.takeTurn(ctx, background, func(ctx context.Context) (api.Result, error) { return a.client.Resume(ctx, ids[0], request) })
			}
			return a.resumeEach(ctx, ids, request, background)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "resume all that this project has to resume")
	cmd.Flags().BoolVar(&background, "background", false, "print the ids and return at once")
	addMoveFlags(cmd.Flags(), &request.Agent, &request.Model, &request.Effort)
	a.completeFlags(cmd)
	return cmd
}

func (a *app) resumeAll(ctx context.Context, request api.ResumeRequest) error {
	resumed, err := a.client.ResumeAll(ctx, request)
	if err != nil {
		return err
	}
	if len(resumed.Results)+len(resumed.Refused) == 0 && !a.json {
		a.notef("There is nothing to resume in this project.")
	}
	return a.showResumed(resumed)
}

// resumeEach resumes those that it can, and then waits for them as wait does.
func (a *app) resumeEach(ctx context.Context, ids []string, request api.ResumeRequest, background bool) error {
	resumed := api.Resumed{Refused: map[string]*api.Error{}}
	var wait api.WaitRequest
	for _, id := range ids {
		if result, err := a.client.Resume(ctx, id, request); err != nil {
			resumed.Refused[id] = api.AsError(err, api.Internal)
		} else {
			resumed.Results, wait.Turns = append(resumed.Results, result), append(wait.Turns, result.Ref())
		}
	}
	if background || len(wait.Turns) == 0 {
		return a.showResumed(resumed)
	}
	refused := a.showResumed(api.Resumed{Refused: resumed.Refused})
	if err := a.waitAndShow(ctx, wait); err != nil {
		return err
	}
	return refused
}

// showResumed prints an id for each child that was resumed, and why any other was not.
func (a *app) showResumed(resumed api.Resumed) error {
	for _, result := range resumed.Results {
		if err := a.report(result, func() { a.printf("%s\n", result.ID) }); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(resumed.Refused)) {
		refusal := resumed.Refused[id]
		err := a.report(map[string]any{"id": id, "error": refusal}, func() { a.notef("legate: %s: %s", id, coded(refusal.Message, refusal.Code)) })
		if err != nil {
			return err
		}
	}
	if len(resumed.Refused) > 0 {
		return exitFailed
	}
	return nil
}
