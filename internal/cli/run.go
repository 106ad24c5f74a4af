package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"legate/internal/api"
)

// turnFlags are the flags that run and send share.
type turnFlags struct {
	files      []string
	schema     string
	check      string
	noCheck    bool
	timeout    durationFlag
	background bool
}

func (t *turnFlags) addTo(flags *pflag.FlagSet) {
	flags.StringArrayVar(&t.files, "file", nil, "attach the text or image at `PATH`, or stdin for \"-\"; may repeat")
	flags.StringVar(&t.schema, "schema", "", "require an answer that fits the JSON Schema in `FILE`")
	flags.StringVar(&t.check, "check", "", "a shell `COMMAND` that must pass; the child repairs what fails")
	flags.BoolVar(&t.noCheck, "no-check", false, "turn the check off")
	flags.Var(positive{&t.timeout}, "timeout", "fail the turn after this long, time spent waiting aside")
	flags.BoolVar(&t.background, "background", false, "print the child's id and return at once")
}

func runCommand(a *app) *cobra.Command {
	var (
		request   api.RunRequest
		turn      turnFlags
		maxTokens countFlag
		pairs     []string
	)
	cmd := &cobra.Command{
		Use:   "run TASK|-",
		Short: "Start a child on a task, and print its answer",
		Long: `Start a child on a task, and print its answer. A task of "-" is read from stdin.

The answer goes to stdout, and all else to stderr. Ctrl-C stops the turn; the
child can be continued with "legate send", however the turn ended.`,
		Example: `  legate run --agent codex --permission readonly "Where is the config parsed?"
  legate run --check "go test ./..." "Fix the flaky test"
  git diff | legate run --role code-review --file - "Review this change"
  legate run --worktree --background --name docs "Document the public API"
  legate run --agent claude --fallback codex --max-tokens 500000 - < task.md`,
		Args: func(cmd *cobra.Command, args []string) error {
			if request.Flow != "" {
				return operands("[TASK]")(cmd, args)
			}
			return operands("TASK")(cmd, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := a.readInput(cmd.Context(), strings.Join(args, ""), &turn)
			if err != nil {
				return err
			}
			if request.Args, err = flowArgs(pairs); err != nil {
				return err
			}
			request.Flow = a.paths.Expand(request.Flow)
			request.Task, request.Files, request.Schema = in.message, in.files, in.schema
			request.Timeout, request.MaxTokens = api.Duration(turn.timeout), int64(maxTokens)
			request.Check, request.NoCheck = turn.check, turn.noCheck
			request.Cwd = a.paths.Expand(request.Cwd)
			request.Allow = names(request.Allow)
			for i, name := range request.Allow {
				request.Allow[i] = a.paths.Expand(name)
			}
			for i, path := range request.Writable {
				request.Writable[i] = a.paths.ExpandWritable(path)
			}
			request.Skills, request.Fallback = names(request.Skills), names(request.Fallback)
			return a.takeTurn(cmd.Context(), turn.background, func(ctx context.Context) (api.Result, error) {
				return a.client.Run(ctx, request)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&request.Agent, "agent", "", "the `AGENT` that does the work; see \"legate agents\"")
	flags.StringVar(&request.Role, "role", "", "the `ROLE` that it takes; see \"legate roles\" (default general)")
	flags.StringVar(&request.Model, "model", "", "the agent's `MODEL`, or provider/model")
	flags.StringVar(&request.Effort, "effort", "", "the reasoning `EFFORT`, such as low or high")
	flags.StringVar(&request.Permission, "permission", "", "the `LEVEL`: readonly, workspace or full (default the role's)")
	flags.StringVar(&request.Cwd, "cwd", "", "the child's `FOLDER` (default this one)")
	flags.StringArrayVar(&request.Writable, "writable", nil, "let the child also write this `PATH`; may repeat")
	flags.StringArrayVar(&request.Allow, "allow", nil, "let it reach this `SERVICE`: "+strings.Join(api.Services, ", ")+" or a socket's path; may repeat")
	flags.StringVar(&request.Name, "name", "", "a `NAME` to use in place of the id")
	flags.StringArrayVar(&request.Skills, "skill", nil, "give the child this `SKILL`; may repeat")
	turn.addTo(flags)
	flags.StringVar(&request.Flow, "flow", "", "run the flow with this `NAME` or file; see \"legate flows\"")
	flags.StringArrayVar(&pairs, "arg", nil, "give the flow this `KEY=VALUE`; may repeat")
	flags.StringVar(&request.Fork, "fork", "", "start from the completed turns of the child with this `ID`")
	flags.BoolVar(&request.Worktree, "worktree", false, "work in a checkout of its own, for \"legate apply\"")
	flags.StringVar(&request.From, "from", "", "a worktree that starts from the branch or commit `REF`")
	flags.BoolVar(&request.Apply, "apply", false, "a worktree that is applied once the turn is done")
	flags.StringVar(&request.In, "in", "", "work in the worktree of the child with this `ID`")
	flags.StringArrayVar(&request.Fallback, "fallback", nil, "the agents `A,B` that take over after a limit or an outage")
	flags.BoolVar(&request.WaitForLimit, "wait-for-limit", false, "at a limit with a known end, wait and go on")
	flags.Var(positive{&maxTokens}, "max-tokens", "a budget for the child and all its descendants")
	flags.StringVar(&request.On, "on", "", "run on a worker with this `LABEL`, or on \"any\"")
	flags.BoolVar(&request.NoAsk, "no-ask", false, "decline the child's questions")
	flags.BoolVar(&request.Strict, "strict", false, "refuse to start if anything asked for cannot be applied")
	a.completeFlags(cmd)
	return cmd
}

func sendCommand(a *app) *cobra.Command {
	var (
		request api.SendRequest
		turn    turnFlags
	)
	cmd := &cobra.Command{
		Use:   "send ID MESSAGE|-",
		Short: "Continue a child's conversation, or answer its question",
		Long: `Continue a child's conversation, or answer its question. A message of "-" is
read from stdin.

The child keeps its role, permission and folder. --agent, --model, --effort and
--check hold from this turn on. If the child is busy, the message waits as a
turn of its own.`,
		Example: `  legate send last "Add a test for it"
  go test ./... 2>&1 | legate send k3f9x2 --file - "These fail now"
  legate send docs --now "Leave the generated files alone"`,
		Args:              operands("ID", "MESSAGE"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := a.readInput(cmd.Context(), args[1], &turn)
			if err != nil {
				return err
			}
			request.Message, request.Files, request.Schema = in.message, in.files, in.schema
			request.Timeout, request.Check, request.NoCheck = api.Duration(turn.timeout), turn.check, turn.noCheck
			return a.takeTurn(cmd.Context(), turn.background, func(ctx context.Context) (api.Result, error) {
				return a.client.Send(ctx, args[0], request)
			})
		},
	}
	turn.addTo(cmd.Flags())
	cmd.Flags().BoolVar(&request.Now, "now", false, "steer the running turn, or interrupt it if the agent cannot be steered")
	addMoveFlags(cmd.Flags(), &request.Agent, &request.Model, &request.Effort)
	a.completeFlags(cmd)
	return cmd
}

// takeTurn starts a turn and, unless it is for the background, sees it to its
// end or its question. If the context ends first, it stops the turn.
func (a *app) takeTurn(ctx context.Context, background bool, start func(context.Context) (api.Result, error)) error {
	// A start that was cut short could leave a turn running with its id unknown.
	lasting := context.WithoutCancel(ctx)
	result, err := start(lasting)
	if err != nil {
		return err
	}
	unread := a.unreadStdin()
	if background {
		result.Notices = append(result.Notices, unread...)
		return a.showStarted(result)
	}
	a.showNotices(append(result.Notices, unread...))
	results, err := a.await(ctx, api.WaitRequest{Turns: []api.TurnRef{result.Ref()}})
	switch {
	case err == nil:
		result = results[0]
	case ctx.Err() != nil:
		result, err = a.client.Stop(lasting, result.Ref())
	}
	if err != nil {
		return err
	}
	// A slow command at the pipe's other end may have written only by now.
	result.Notices = append(result.Notices, a.unreadStdin()...)
	if err := a.showResult(result); err != nil {
		return err
	}
	return outcome(result)
}
