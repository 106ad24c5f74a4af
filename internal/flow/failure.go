package flow

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver/flows"
)

// maxHeadline bounds the message of an error that a script threw.
const maxHeadline = 1000

// failures is what a run knows of the errors in its script.
type failures struct {
	errorType goja.Value
	// rejected holds the call behind each error that legate gave the script.
	rejected  map[*goja.Object]ended
	unhandled []*goja.Promise
	// callName is the key under which a call's value holds the call's name.
	callName *goja.Symbol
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

// turnIn returns the turn that a call's value describes, if it describes one.
func turnIn(value []byte) api.TurnRef {
	if number := gjson.GetBytes(value, "turn").Int(); number > 0 {
		return api.TurnRef{ID: gjson.GetBytes(value, "id").Str, Turn: int(number)}
	}
	return api.TurnRef{}
}

// newRejection makes the Error of a failed call, with its code, and its result if it was a turn.
func (r *run) newRejection(e ended, result goja.Value) *goja.Object {
	message := e.Error.Message
	if e.Turn = turnIn(e.Value); e.Turn.ID != "" {
		message = "child " + e.Turn.ID + ": " + message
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
		text = strings.TrimPrefix(strings.TrimPrefix(api.Cut(r.text(uncaught.value), maxResult), "AggregateError: "), "Error: ")
	})
	r.takeBack(causes)
	failure := blame(causes)
	headline, rest, _ := strings.Cut(text, "\n")
	if failure.Message = r.at(line) + api.Line(headline, maxHeadline); len(headline) > maxHeadline {
		rest = text
	}
	return flows.Outcome{Text: strings.TrimSpace(rest), Error: &failure}
}

// takeBack has the next run make the calls again.
func (r *run) takeBack(causes []ended) {
	// A command that fails rejects nothing, so a throw straight after one is taken to be about it.
	if r.latest.call != nil && r.latest.Verb == "sh" && gjson.GetBytes(r.latest.Value, "code").Int() != 0 {
		causes = append(slices.Clip(causes), r.latest)
	}
	for i, cause := range causes {
		// Without the record, the next run fails alike and writes it.
		_ = r.journal.append(record{Call: cause.Call, Retry: true, Turn: cause.Turn}, i == len(causes)-1)
	}
}

// blame passes on the error of a single cause, or of a limit or an outage, after which a resume may well succeed.
func blame(causes []ended) api.Error {
	i := slices.IndexFunc(causes, func(e ended) bool { return cutShort(e.Error) })
	if len(causes) == 1 && causes[0].Error != nil {
		i = 0
	}
	if i < 0 || causes[i].Error.Code == stopped {
		return api.Error{Code: api.TaskFailed}
	}
	return *causes[i].Error
}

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

// causesOf returns the calls behind an error: its own, its cause's, and those of an AggregateError's errors.
// Each of these may be a call's error or its value.
func (r *run) causesOf(value goja.Value, seen map[*goja.Object]bool) (causes []ended) {
	object, isObject := value.(*goja.Object)
	if !isObject || seen[object] {
		return nil
	}
	seen[object] = true
	if e, fromCall := r.rejected[object]; fromCall {
		return []ended{e}
	}
	if name := object.GetSymbol(r.callName); name != nil {
		return []ended{{record: record{Call: name.String(), Turn: turnIn([]byte(r.toJSON(object)))}}}
	}
	if list, isList := object.Get("errors").(*goja.Object); isList {
		for _, index := range list.Keys() {
			causes = append(causes, r.causesOf(list.Get(index), seen)...)
		}
	}
	return append(causes, r.causesOf(object.Get("cause"), seen)...)
}
