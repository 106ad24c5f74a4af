package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"legate/internal/api"
)

func waitCommand(a *app) *cobra.Command {
	var (
		request api.WaitRequest
		timeout durationFlag
		turn    countFlag
	)
	cmd := &cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for children, and print their answers",
		Long: `Wait until the children finish or one asks a question, and print their answers
in the order given. Neither a timeout nor Ctrl-C stops them.

It exits 1 if any failed or was stopped, else 3 if any is not finished.`,
		Example: `  legate wait docs tests
  legate wait --any --timeout 5m --json docs tests
  legate wait k3f9x2 --turn 1`,
		Args:              operands("ID..."),
		ValidArgsFunction: a.completeChildren,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if cmd.Flags().Changed("timeout") {
				request.Timeout = api.Duration(max(timeout, 1)) // To the daemon, 0 is for ever.
			}
			for _, id := range ids {
				request.Turns = append(request.Turns, api.TurnRef{ID: id, Turn: int(turn)})
			}
			return a.waitAndShow(cmd.Context(), request)
		},
	}
	cmd.Flags().BoolVar(&request.Any, "any", false, "return as soon as one of them does")
	cmd.Flags().Var(&timeout, "timeout", "give up after this long, and leave them running; 0 only looks")
	cmd.Flags().Var(positive{&turn}, "turn", "wait for this turn, not the latest")
	return cmd
}

// waitAndShow prints the turns once they end or ask, and returns their exit status.
func (a *app) waitAndShow(ctx context.Context, request api.WaitRequest) error {
	results, err := a.await(ctx, request)
	if err != nil {
		return err
	}
	for _, result := range results {
		if len(results) > 1 && !a.json {
			a.printf("==> %s: %s <==\n", label(result), result.State)
		}
		a.noticed = nil
		if err := a.showResult(result); err != nil {
			return err
		}
	}
	if len(results) > 1 && !a.json {
		a.notef("%s", tally(results))
	}
	return outcome(results...)
}

func stopCommand(a *app) *cobra.Command {
	var turn countFlag
	cmd := &cobra.Command{
		Use:   "stop ID...",
		Short: "Stop children and their descendants",
		Long: `Stop a child's running and queued turns, and those of its descendants. It returns
once their processes are gone. The conversation and any worktree are kept.`,
		Example:           "  legate stop last\n  legate stop docs tests",
		Args:              operands("ID..."),
		ValidArgsFunction: a.completeChildren,
		RunE:              func(cmd *cobra.Command, ids []string) error { return a.stopAll(cmd.Context(), ids, int(turn)) },
	}
	cmd.Flags().Var(positive{&turn}, "turn", "stop this turn alone")
	return cmd
}

// stopAll stops the children together, so that none takes the slot of another. One that fails keeps no other running.
func (a *app) stopAll(ctx context.Context, ids []string, turn int) error {
	results, failures := make([]api.Result, len(ids)), make([]error, len(ids))
	var stops sync.WaitGroup
	for i, id := range ids {
		stops.Go(func() { results[i], failures[i] = a.client.Stop(ctx, api.TurnRef{ID: id, Turn: turn}) })
	}
	stops.Wait()
	if len(ids) == 1 && failures[0] != nil {
		return failures[0]
	}
	for i, result := range results {
		if failures[i] != nil {
			a.exit(failures[i])
		} else if err := a.report(result, func() {
			a.showNotices(slices.DeleteFunc(result.Notices, func(n api.Notice) bool { return n.Code != api.NoticeMessageDropped }))
			a.printf("%s\n", summary(result))
		}); err != nil {
			return err
		}
	}
	if cmp.Or(failures...) != nil {
		return exitFailed
	}
	return nil
}

// tally counts turns by their state, and names those that are not done.
func tally(results []api.Result) string {
	var counts []string
	var usage api.Usage
	for _, state := range []api.State{api.Done, api.Failed, api.Stopped, api.Asking, api.Running, api.Queued} {
		var children []string
		for _, r := range results {
			if r.State == state {
				children, usage = append(children, cmp.Or(r.Name, r.ID)), usage.Plus(r.Spent())
			}
		}
		switch {
		case children == nil:
		case state == api.Done:
			counts = append(counts, fmt.Sprintf("%d done", len(children)))
		default:
			counts = append(counts, fmt.Sprintf("%d %s (%s)", len(children), state, some(children)))
		}
	}
	return joinSet(" · ", fmt.Sprintf("%d children: %s", len(results), strings.Join(counts, ", ")), humanize.Comma(usage.Tokens())+" tokens", cost(usage))
}

// await waits for turns, and on a terminal shows what they are doing meanwhile.
func (a *app) await(ctx context.Context, request api.WaitRequest) ([]api.Result, error) {
	if !canRedraw(a.stderr) {
		return a.client.Wait(ctx, request, nil)
	}
	line := startProgress(a.stderr)
	defer line.stop()
	return a.client.Wait(ctx, request, line.update)
}

// outcome returns the exit status for turns that were waited for, or nil if all are done.
func outcome(results ...api.Result) error {
	switch {
	case slices.ContainsFunc(results, func(r api.Result) bool { return r.State == api.Failed || r.State == api.Stopped }):
		return exitFailed
	case slices.ContainsFunc(results, func(r api.Result) bool { return r.State != api.Done }):
		return exitUnsettled
	}
	return nil
}
