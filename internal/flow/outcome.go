package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"

	"github.com/dop251/goja"
	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver/flows"
)

// maxResult bounds what a script returns, in bytes.
const maxResult = 16 << 20

// returned turns the script's value into the flow's outcome.
func (r *run) returned(ctx context.Context, value goja.Value) (outcome flows.Outcome, err error) {
	if err = r.try(func() { outcome.Text = r.text(value) }); err != nil {
		return outcome, err
	}
	switch _, isObject := value.(*goja.Object); {
	case len(outcome.Text) > maxResult:
		return outcome, api.Errorf(api.LimitExceeded, "%s: the script returned more than %d MB: write that to a file, and return its name", r.File, maxResult>>20)
	case goja.IsUndefined(value) || outcome.Text == "":
		outcome.Text = "The flow has ended, and returned nothing."
	case !goja.IsString(value) && json.Valid([]byte(outcome.Text)):
		outcome.Output = json.RawMessage(outcome.Text)
		if id := gjson.Get(outcome.Text, "id").Str; isObject {
			outcome.Text = cmp.Or(gjson.Get(outcome.Text, "text").Str, outcome.Text)
			return outcome, r.adopt(ctx, id, &outcome)
		}
	}
	return outcome, nil
}

// adopt makes the checkout of a returned child the flow's work. A flow with a checkout
// of its own takes the work into that. What children did in place is the flow's already.
func (r *run) adopt(ctx context.Context, id string, outcome *flows.Outcome) error {
	checkout := r.worktrees[id]
	if checkout == "" || !r.HasWorktree {
		outcome.Work = checkout
		return nil
	}
	_, err := r.daemon.Apply(ctx, checkout, api.ApplyRequest{})
	return err
}

func (r *run) noteWorktree(e ended) {
	fields := gjson.GetManyBytes(e.Value, "id", "worktree", "in", "work_of")
	id, other := fields[0].Str, cmp.Or(fields[2].Str, fields[3].Str)
	switch {
	case e.Verb == "discard" && e.Error == nil:
		maps.DeleteFunc(r.worktrees, func(_, checkout string) bool { return checkout == id })
	case e.Verb != "delegate":
	case fields[1].Str != "":
		r.worktrees[id] = id
	case other != "" && other != r.self:
		r.worktrees[id] = other
	}
}

// try runs Go code that may run the script's, as a getter or toJSON does.
func (r *run) try(use func()) error {
	function, _ := goja.AssertFunction(r.vm.ToValue(func(goja.FunctionCall) goja.Value {
		use()
		return goja.Undefined()
	}))
	_, err := function(goja.Undefined())
	return err
}
