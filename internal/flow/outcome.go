package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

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

// adopt makes a returned child's work the flow's. A flow with a checkout of its own takes the work into that.
func (r *run) adopt(ctx context.Context, id string, outcome *flows.Outcome) error {
	switch checkout, isChild := r.worktrees[id]; {
	case !isChild:
	case !r.HasWorktree:
		outcome.Work = cmp.Or(checkout, id)
	case checkout != "":
		_, err := r.daemon.Apply(ctx, checkout, api.ApplyRequest{})
		return err
	}
	return nil
}

func (r *run) noteWorktree(e ended) {
	switch fields := gjson.GetManyBytes(e.Value, "id", "worktree", "in", "work_of"); {
	case e.Verb == "discard" && e.Error == nil:
		delete(r.worktrees, fields[0].Str)
	case e.Verb != "delegate" || fields[0].Str == "":
	case fields[1].Str != "":
		r.worktrees[fields[0].Str] = fields[0].Str
	default:
		r.worktrees[fields[0].Str] = cmp.Or(fields[2].Str, fields[3].Str)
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

// failures is what a run knows of the errors in its script.
type failures struct {
	errorType goja.Value
	// rejected holds the call behind each error that legate gave the script.
	rejected  map[*goja.Object]ended
	unhandled []*goja.Promise
	// latest is the latest answer, and lastThrown the latest value thrown, at lastThrownLine.
	latest         ended
	lastThrown     goja.Value
	lastThrownLine int
}

// thrown is a value that the script did not catch.
type thrown struct{ value goja.Value }

func (thrown) Error() string { return "the script threw" }

func (r *run) noteThrow(c goja.FunctionCall) goja.Value {
	r.lastThrown, r.lastThrownLine = c.Argument(0), r.currentLine()
	return r.lastThrown
}

func (r *run) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		r.unhandled = append(r.unhandled, promise)
	} else {
		r.unhandled = slices.DeleteFunc(r.unhandled, func(other *goja.Promise) bool { return other == promise })
	}
}

// newRejection makes the Error of a failed call, with its code, and its result if it was a turn.
func (r *run) newRejection(e ended, result goja.Value) *goja.Object {
	message := e.Error.Message
	if id := gjson.GetBytes(e.Value, "id").Str; id != "" {
		message = "child " + id + ": " + message
	}
	object, _ := r.vm.New(r.errorType, r.vm.ToValue(message)) // The type is the built-in one.
	_ = errors.Join(object.Set("code", string(e.Error.Code)), object.Set("result", result))
	e.Value = nil
	r.rejected[object] = e
	return object
}

// failed explains what ended the run, and lets the next run retry the calls that caused it.
func (r *run) failed(err error) flows.Outcome {
	var line int
	if interrupt, ok := errors.AsType[*goja.InterruptedError](err); ok {
		line, err = r.lineOf(interrupt.Stack()), interrupt.Unwrap()
	} else if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		line, err = r.lineOf(overflow.Stack()), api.Errorf(api.LimitExceeded, "calls nest more than %d deep", maxDepth)
	} else if exception, ok := errors.AsType[*goja.Exception](err); ok {
		err = thrown{exception.Value()}
	}
	uncaught, wasThrown := errors.AsType[thrown](err)
	if !wasThrown {
		failure := *api.AsError(err, api.Internal)
		if line > 0 {
			failure.Message = r.at(line) + failure.Message
		}
		return flows.Outcome{Error: &failure}
	}

	text, causes := "the script threw a value that cannot be read", []ended(nil)
	_ = r.try(func() {
		line, causes = r.lineOfThrown(uncaught.value), r.causesOf(uncaught.value, map[*goja.Object]bool{})
		text = errorPrefix().ReplaceAllString(api.Cut(r.text(uncaught.value), maxResult), "")
	})
	failure := api.Error{Code: api.TaskFailed}
	// The caller can then tell a limit or an outage, after which a resume may well succeed.
	if i := slices.IndexFunc(causes, func(e ended) bool { return cutShort(e.Error) }); i >= 0 || len(causes) == 1 {
		failure = *causes[max(i, 0)].Error
	}
	if failure.Code == stopped {
		failure.Code = api.TaskFailed
	}
	first, _, _ := strings.Cut(text, "\n")
	failure.Message = r.at(line) + api.Line(first, 1000)
	// A command that fails rejects nothing, so a throw straight after one is taken to be about it.
	if r.latest.call != nil && r.latest.Verb == "sh" && gjson.GetBytes(r.latest.Value, "code").Int() != 0 {
		causes = append(causes, r.latest)
	}
	for _, cause := range causes {
		if !cutShort(cause.Error) {
			_ = r.journal.append(record{Call: cause.name, Retry: true}, false) // Without it, the next run fails alike and tries again.
		}
	}
	if text == first {
		text = ""
	}
	return flows.Outcome{Text: text, Error: &failure}
}

func errorPrefix() *regexp.Regexp { return regexp.MustCompile(`^(Aggregate)?Error: `) }

func (r *run) at(line int) string {
	if line == 0 {
		return r.File + ": "
	}
	return fmt.Sprintf("%s:%d: ", r.File, line)
}

func (r *run) lineOfThrown(value goja.Value) int {
	object, _ := value.(*goja.Object)
	if e, fromCall := r.rejected[object]; fromCall {
		return e.line
	}
	if r.lastThrown != nil && r.lastThrown.SameAs(value) {
		return r.lastThrownLine
	}
	if object == nil || object.Get("stack") == nil {
		return 0
	}
	_, position, _ := strings.Cut(object.Get("stack").String(), r.File+":")
	number, _, _ := strings.Cut(position, ":")
	line, _ := strconv.Atoi(number)
	return line
}

// causesOf returns the failed calls behind an error: itself, its cause, and an AggregateError's errors.
func (r *run) causesOf(value goja.Value, seen map[*goja.Object]bool) (causes []ended) {
	object, isObject := value.(*goja.Object)
	if !isObject || seen[object] {
		return nil
	}
	seen[object] = true
	if e, fromCall := r.rejected[object]; fromCall {
		return []ended{e}
	}
	if list, isList := object.Get("errors").(*goja.Object); isList {
		for _, index := range list.Keys() {
			causes = append(causes, r.causesOf(list.Get(index), seen)...)
		}
	}
	return append(causes, r.causesOf(object.Get("cause"), seen)...)
}
