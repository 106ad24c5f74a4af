package engine

import (
	"legate/internal/answer"
	"legate/internal/api"
)

// A runner runs checks and their repairs. The engine remembers what they found.

// recheck runs the child's check once, with no agent and no repair.
func (t *turn) recheck() Outcome {
	job := t.job()
	job.CheckOnly = true
	return t.attempt(job)
}

// afterFailedCheck handles a turn that changed nothing, and so was not checked, while
// earlier work fails the check. That work must not be applied, nor look mended.
func (t *turn) afterFailedCheck(outcome Outcome) Outcome {
	check := t.engine.snapshot(t.child).Check
	switch {
	case !check.Failed || outcome.Check != nil || !outcome.Finished() || t.ctx.Err() != nil || t.engine.Worker:
	case t.child.Apply != nil:
		again := t.recheck()
		outcome.Check, outcome.Failure, outcome.StopReason = again.Check, again.Failure, again.StopReason
	default:
		t.Notify(api.Noticef(api.NoticeNotChecked, "this turn changed no files, so `%s` did not run: it failed when it last did", api.Line(check.Command, 200)))
	}
	return outcome
}

// noteCheck records what an ended turn's result tells of the child's check.
func (t *turn) noteCheck(result api.Result) {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	switch check := &t.child.Check; {
	case answer.Checked(result):
		check.Owed, check.Failed = false, !result.Check.Passed
	case check.Command != "" && len(result.ChangedFiles) > 0:
		check.Owed = true
	}
}
