package policy

import (
	"slices"
	"time"

	"legate/internal/api"
)

const (
	// MaxRetries is shared by every retry of one turn, the agent's own included.
	MaxRetries = 2
	// ShortWait is the longest that a turn waits for a limit or an outage to pass.
	ShortWait = time.Minute
)

// Transient reports whether another agent might finish where one failed so.
func Transient(failure *api.Error) bool {
	switch failure.Code {
	case api.RateLimited, api.Network, api.AgentExited, api.AgentUnavailable:
		return true
	}
	return failure.Code == api.AgentError && failure.Retryable
}

// Resumable reports whether a crash, a limit or an outage caused the failure.
func Resumable(failure *api.Error) bool { return Transient(failure) || failure.Code == api.Interrupted }

// Unfinished reports whether an ended turn's agent was kept from giving its answer.
func Unfinished(result api.Result) bool {
	return result.State != api.Done && result.StopReason != api.Refused &&
		(result.Error == nil || !slices.Contains([]api.Code{api.TaskFailed, api.CheckFailed, api.OutputInvalid, api.Conflict}, result.Error.Code))
}

// RetryAfter says whether and when to try the same agent again, after so many retries.
func RetryAfter(failure *api.Error, retries int, now time.Time) (time.Duration, bool) {
	wait, allowed := Backoff(failure, retries, now)
	return wait, allowed && (failure.Code == api.Network || failure.Code == api.RateLimited && !failure.RetryAt.IsZero())
}

// Backoff returns the wait before another try, and whether a turn may still take it.
func Backoff(failure *api.Error, retries int, now time.Time) (wait time.Duration, allowed bool) {
	wait = time.Second << min(retries, MaxRetries)
	if !failure.RetryAt.IsZero() {
		wait = max(failure.RetryAt.Sub(now), 0)
	}
	return wait, retries < MaxRetries && wait <= ShortWait
}

// Streak is a run of an agent's own retries with no progress between them.
type Streak struct {
	Count int
	Since time.Time
}

// Hopeless reports whether to cut the agent's own retries short. It gets a
// short wait to recover, and less when another agent could take over.
func (s Streak) Hopeless(failure *api.Error, canFallBack bool, now time.Time) bool {
	return now.Sub(s.Since) > ShortWait || failure.RetryAt.Sub(now) > ShortWait ||
		s.Count > MaxRetries && (canFallBack || failure.Code == api.Auth)
}

// Next says what to do about a turn that did not end as done.
func Next(result api.Result) string {
	switch {
	case result.Flow != "" && result.State != api.Done:
		return "Its work is kept. Once the cause is mended, resume runs the script again without repeating finished calls."
	case result.StopReason == api.MaxTokens:
		return "It ran out of tokens: split the task, and pass on what it has found."
	case result.StopReason == api.Refused:
		return "It refused: do not retry. Change the task, or report the refusal."
	case result.StopReason == api.Aborted:
		return "It was stopped: send to continue only if that was an accident."
	case result.Error == nil:
		return ""
	}
	if result.Held {
		return "The message is held: resume delivers it, as does the next send. stop drops it."
	}
	switch result.Error.Code {
	case api.RateLimited:
		return "Resume once the limit lifts, fork to another agent, or do the work yourself."
	case api.Interrupted:
		return "Resume it: it goes on from where it was."
	case api.TaskFailed:
		return "Read its answer for the cause. Send what it lacks, or report the failure."
	case api.CheckFailed:
		return "Read the check's output. Send a hint, or report that the check fails."
	case api.Conflict:
		return "Nothing was applied, and the work is kept. The error says what is in the way."
	case api.BudgetExceeded:
		return "Use the partial answer, or send to continue with a fresh budget."
	case api.ContextFull:
		return "A retry will fail too: fork it to a model with more room, or delegate a smaller task anew."
	case api.OutputInvalid:
		return "Send a message that names the gaps, or read the text as it is."
	case api.ResumeFailed, api.ResumeBindingMissing:
		return "Delegate anew, and put the last summary in the task."
	case api.Auth, api.ModelNotFound, api.EffortUnsupported, api.PermissionDenied, api.SandboxUnavailable:
		return "A retry will fail too: fix the cause, or report it."
	}
	return "Send once more to continue, with the last summary. After a second failure, stop and report."
}
