// Package answer decides what a turn's result says: its state, its structured
// output and its list of files. It touches no disk, clock or process.
package answer

import (
	"cmp"
	"encoding/json"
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
}

// Stopped is the outcome of a turn that was told to stop.
func Stopped(text string) Outcome {
	return Outcome{Outcome: driver.Outcome{Text: text, StopReason: api.Aborted}}
}

// Conclude sets a result's state, stop reason, error and output.
func (o Outcome) Conclude(result *api.Result) {
	result.State, result.StopReason, result.Error, result.Output = api.Failed, api.StopOnError, o.Failure, nil
	switch {
	case o.Failure != nil:
	case o.StopReason == api.Aborted:
		result.State, result.StopReason = api.Stopped, api.Aborted
	case o.StopReason != api.EndTurn:
		result.StopReason = cmp.Or(o.StopReason, api.StopOnError)
		result.Error = api.Errorf(api.AgentError, "%s did not finish its answer (%s)", result.Agent, result.StopReason)
	case strings.TrimSpace(o.Text) == "" && len(result.Denied) > 0:
		result.Error = api.Errorf(api.PermissionDenied, "%s gave up after it was denied: %s. Start a child with a wider permission or role, or change the task",
			result.Agent, result.Denied[0])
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
