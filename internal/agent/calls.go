package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"legate/internal/agent/history"
	"legate/internal/agent/model"
	"legate/internal/agent/tools"
	"legate/internal/api"
)

// maxParallel is how many calls run at once.
const maxParallel = 16

// runCalls runs a reply's calls and stores each result, in the order of the calls.
// Consecutive calls run together, unless one of them changes the workspace.
func (s *session) runCalls(ctx context.Context, calls []model.Call) error {
	for len(calls) > 0 && ctx.Err() == nil {
		n := 1
		for n < min(len(calls), maxParallel) && !s.tool(calls[0].Name).Exclusive && !s.tool(calls[n].Name).Exclusive {
			n++
		}
		outcomes := make([]chan outcome, n)
		for i, call := range calls[:n] {
			s.client.called(call, s.writes(call))
			outcomes[i] = make(chan outcome, 1)
			go func() { outcomes[i] <- s.execute(ctx, call) }()
		}
		for i, call := range calls[:n] {
			o := <-outcomes[i]
			result := model.Message{Role: model.Tool, CallID: call.ID, Images: o.Images, Failed: o.Failed}
			result.Text = s.shorten(s.secrets.Redact(cmp.Or(o.Text, "[No output.]")))
			if s.progress.note(call, o) {
				result.Text += "\n" + repeating
			}
			if err := s.history.Append(result); err != nil {
				return err
			}
			s.client.answered(result)
		}
		calls = calls[n:]
	}
	return cmp.Or(ctx.Err(), s.progress.endStep())
}

// outcome is a call's result. unusable is set if the call could not even be tried.
type outcome struct {
	tools.Result
	unusable bool
	took     time.Duration
}

func (s *session) execute(ctx context.Context, call model.Call) outcome {
	tool := s.tool(call.Name)
	arguments, wellFormed := call.Object()
	started := time.Now()
	var (
		result tools.Result
		err    error
	)
	// The client is asked about a call outside the role too, so that it reports the denial.
	switch approved := tool.Run != nil && !tool.Exclusive || s.client.approve(ctx, call); {
	case tool.Run == nil:
		err = fmt.Errorf("%w: you have no tool %q; yours are: %s", tools.ErrBadCall, api.Line(call.Name, 100), s.toolNames())
	case !wellFormed:
		err = fmt.Errorf("%w: the arguments are not a JSON object: %s", tools.ErrBadCall, api.Cut(call.Arguments, 500))
	case !approved:
		err = errors.New("permission denied: do not look for a way around it, but say so in your answer")
	default:
		result, err = tool.Run(ctx, arguments)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		result = tools.Result{Text: history.Interrupted, Failed: true}
	case err != nil:
		result = tools.Result{Text: "Error: " + err.Error(), Failed: true}
	}
	return outcome{result, errors.Is(err, tools.ErrBadCall), time.Since(started)}
}

// tool returns the role's tool of that name, or else one with no Run.
func (s *session) tool(name string) tools.Tool {
	if i := slices.IndexFunc(s.tools, func(tool tools.Tool) bool { return tool.Name == name }); i >= 0 {
		return s.tools[i]
	}
	return tools.Tool{}
}

func (s *session) toolNames() string {
	var names []string
	for _, tool := range s.tools {
		names = append(names, tool.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// writes returns the file that a call would change, where that is known.
func (s *session) writes(call model.Call) []string {
	var args struct{ Path string }
	if call.Name != api.ToolWrite && call.Name != api.ToolEdit || json.Unmarshal([]byte(call.Arguments), &args) != nil || args.Path == "" {
		return nil
	}
	return []string{s.workspace.Resolve(args.Path)}
}
