package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"legate/internal/api"
	"legate/internal/driver/flows"
)

// rig is a flow whose children are in memory. A child answers with its message,
// unless that starts with a word in fail.
type rig struct {
	daemon // The methods that no test needs.
	t      *testing.T
	flows.Settings

	mu   sync.Mutex
	fail map[string]api.Code
	// before runs ahead of each turn, and may block.
	before func(message string)
	turns  map[string][]api.Result
	keys   map[string]api.TurnRef
	// ran lists what this run did, and steps what it logged.
	ran, steps []string
}

func newRig(t *testing.T) *rig {
	return &rig{
		t: t, Settings: flows.Settings{File: "f.js", ID: "flow", Journal: filepath.Join(t.TempDir(), "journal")},
		fail: map[string]api.Code{}, before: func(string) {}, turns: map[string][]api.Result{}, keys: map[string]api.TurnRef{},
	}
}

func (r *rig) run(script string) flows.Outcome {
	r.Script, r.ran, r.steps = script, nil, nil
	return runScript(r.t.Context(), r.Settings, r, r)
}

// expect runs the script, and checks its text or error, and what it did in any order.
func (r *rig) expect(script, want string, did ...string) {
	r.t.Helper()
	outcome := r.run(script)
	got := outcome.Text
	if outcome.Error != nil {
		got = fmt.Sprintf("%s %s", outcome.Error.Code, outcome.Error.Message)
	}
	if got != want || !slices.Equal(slices.Sorted(slices.Values(r.ran)), slices.Sorted(slices.Values(did))) {
		r.t.Errorf("%s\n got %q after %q\nwant %q after %q", script, got, r.ran, want, did)
	}
}

func (r *rig) turn(id, key, message string) (api.Result, error) {
	if _, task, isRetry := strings.Cut(message, "finish this:\n\n"); isRetry {
		message = task + " again"
	}
	r.before(message)
	r.mu.Lock()
	defer r.mu.Unlock()
	if ref, known := r.keys[key]; known && key != "" {
		return r.turns[ref.ID][ref.Turn-1], nil
	}
	if id == "" {
		id = fmt.Sprint("c", len(r.turns)+1)
	}
	result := api.Result{ID: id, Turn: len(r.turns[id]) + 1, State: api.Done, Text: message}
	if strings.Contains(message, "checkout") {
		result.Worktree = "/" + id
	} else if strings.Contains(message, "flow") {
		result.Flow = "inner"
	}
	if code := r.fail[strings.Fields(message)[0]]; code != "" {
		result.State, result.Error = api.Failed, api.Errorf(code, "no")
		result.Resumable = result.Error.Retryable
	}
	r.turns[id], r.keys[key], r.ran = append(r.turns[id], result), result.Ref(), append(r.ran, message)
	return result, nil
}

func (r *rig) Run(_ context.Context, request api.RunRequest) (api.Result, error) {
	return r.turn("", request.Key, request.Task)
}

func (r *rig) Send(_ context.Context, id string, request api.SendRequest) (api.Result, error) {
	return r.turn(id, request.Key, request.Message)
}

func (r *rig) Resume(_ context.Context, id string, _ api.ResumeRequest) (api.Result, error) {
	return r.turn(id, "", "resumed "+id)
}

func (r *rig) Child(_ context.Context, ref api.TurnRef) (api.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.turns[ref.ID][cmp.Or(ref.Turn, len(r.turns[ref.ID]))-1], nil
}

func (r *rig) Shell(_ context.Context, _ string, request api.ShellRequest) (result api.ShellResult, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ran = append(r.ran, request.Command); r.fail[request.Command] != "" {
		result.Code = 1
	}
	return result, nil
}

func (r *rig) emit(event api.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if event.Kind == api.EventStep {
		r.steps = append(r.steps, event.Text)
	}
}

func (*rig) ask(context.Context, string) (string, bool) { return "", false }

func encoded(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
