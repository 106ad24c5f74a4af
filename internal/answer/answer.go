// Package answer decides what a turn's result says: its state, its structured
// output and its list of files. It touches no disk, clock or process.
package answer

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
)

// MaxChanged bounds a result's changed files.
const MaxChanged = 1000

// Outcome is how an agent's work on a turn ended.
type Outcome struct {
	driver.Outcome
	Failure *api.Error
	// Output is the answer's JSON, if it fits the turn's schema.
	Output json.RawMessage
	Check  *api.Check
}

// Finished reports whether the agent gave its answer, and nothing has failed.
func (o Outcome) Finished() bool { return o.Failure == nil && o.StopReason == api.EndTurn }

// After returns the outcome with an earlier answer of the same turn put before its own.
func (o Outcome) After(earlier string) Outcome {
	switch {
	case strings.TrimSpace(o.Text) == "":
		o.Text, o.LastPartAt = earlier, 0
	case earlier != "":
		earlier += "\n\n"
		o.Text, o.LastPartAt = earlier+o.Text, len(earlier)+o.LastPartAt
	}
	return o
}

// reportsFailure matches the start of an answer that says FAILED:, in Markdown too.
var reportsFailure = regexp.MustCompile("^[\\s#>*_`]*FAILED[*_`]*:[*_`]*")

// Judge fails a finished answer that reports a failure, or that shows no work at all.
func (o *Outcome) Judge(agent string, usedTools bool, denied []string) {
	text := strings.TrimSpace(o.LastPart())
	switch mark := cmp.Or(reportsFailure.FindString(text), reportsFailure.FindString(o.Text)); {
	case !o.Finished():
	case mark != "":
		_, reason, _ := strings.Cut(o.Text, strings.TrimSpace(mark))
		o.Failure = api.Errorf(api.TaskFailed, "the child could not do the task: %s", cmp.Or(api.Line(reason, 200), "it gave no reason"))
	case strings.TrimSpace(o.Text) != "":
	case len(denied) > 0:
		o.Failure = api.Errorf(api.PermissionDenied, "%s gave up after it was denied: %s. Start a child with a wider permission or role, or change the task", agent, denied[0])
	case !usedTools:
		o.Failure = api.Errorf(api.AgentError, "%s ended its turn with neither an answer nor a tool call: send the message again, or try another model", agent)
	}
}

// Checked reports whether the turn's check came to its verdict.
func Checked(result api.Result) bool {
	return result.Check != nil && (result.Check.Passed || result.Error != nil && result.Error.Code == api.CheckFailed)
}

// Conclude sets a result's state, stop reason, error, output and check.
func (o Outcome) Conclude(result *api.Result) {
	result.State, result.StopReason, result.Error, result.Output = api.Failed, api.StopOnError, o.Failure, nil
	result.Check = o.Check
	switch {
	case o.Failure != nil:
	case o.StopReason == api.Aborted:
		result.State, result.StopReason = api.Stopped, api.Aborted
	case o.StopReason != api.EndTurn:
		result.StopReason = cmp.Or(o.StopReason, api.StopOnError)
		result.Error = api.Errorf(api.AgentError, "%s did not finish its answer (%s)", result.Agent, result.StopReason)
	default:
		result.State, result.StopReason, result.Output = api.Done, api.EndTurn, o.Output
	}
}

// SetChanged puts the files in a result, with a notice if they are not all there.
func SetChanged(result *api.Result, files []string, searchErr error) {
	result.ChangedFiles = files[:min(len(files), MaxChanged)]
	switch notices := slices.Clip(result.Notices); {
	case len(files) > MaxChanged:
		result.Notices = append(notices, api.Noticef(api.NoticeChangesCut, "%d files changed, and only the first %d are listed", len(files), MaxChanged))
	case searchErr != nil:
		result.Notices = append(notices, api.Noticef(api.NoticeChangesCut, "the list of changed files may be incomplete: %v", searchErr))
	}
}
