package cli

import (
	"fmt"
	"time"

	"legate/internal/api"
)

// advice gives a person the commands to try after a turn that is not done. A result's Next is for a model.
func advice(r api.Result) []string {
	command := func(purpose, format string) string { return purpose + ": legate " + fmt.Sprintf(format, r.ID) }
	switch {
	case r.Held:
		return []string{command("Deliver the held message", "resume %s"), command("Drop it", "stop %s")}
	case r.Flow != "" && r.Work == api.WorkDiscarded:
		return nil
	case r.Flow != "" && r.Error != nil && (r.Error.Code == api.Conflict || r.Check != nil && !r.Check.Passed):
		return []string{command("Have it mended", `run --in %s "..."`), command("Then go on", "resume %s")}
	case r.Flow != "" && r.State.Settled() && r.State != api.Done:
		return []string{command("Resume", "resume %s")}
	case r.StopReason == api.MaxTokens:
		return []string{command("Have it go on", `send %s "Continue"`)}
	case r.Error == nil:
		return nil
	}
	switch r.Error.Code {
	case api.RateLimited:
		when := "Once the limit lifts"
		if !r.Error.RetryAt.IsZero() {
			when = "After " + shortDate(r.Error.RetryAt, time.Now())
		}
		return []string{command(when, "resume %s"), command("Or move it now", "resume %s --agent AGENT")}
	case api.Timeout:
		return []string{command("Give it more time", `send %s --timeout 1h "Continue"`)}
	case api.BudgetExceeded:
		return []string{command("Go on with a fresh budget", "resume %s")}
	case api.ContextFull:
		return []string{command("Move it to a model with more room", `send %s --model MODEL "Continue"`)}
	case api.ResumeFailed, api.ResumeBindingMissing:
		return []string{command("Start anew from its conversation", `run --fork %s "..."`)}
	case api.Auth, api.ModelNotFound, api.EffortUnsupported, api.SandboxUnavailable:
		return []string{"Check the setup: legate doctor", command("Or move it", `send %s --agent AGENT "Continue"`)}
	}
	if r.Resumable {
		return []string{command("Resume", "resume %s")}
	}
	return []string{command("See what it did", "logs %s")}
}
