package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"legate/internal/answer"
	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/engine"
)

// A child that must repair is shown more of the output than a result holds.
const repairOutput, resultOutput = 12 << 10, 4 << 10

// verify runs the child's check after an answer, and has the child repair what fails.
func (r *run) verify(ctx context.Context, answered answer.Outcome) engine.Outcome {
	outcome, rule := engine.Outcome{Outcome: answered}, r.job.Check
	if rule.Command == "" || !answered.Finished() || ctx.Err() != nil {
		return outcome
	}
	tree, changed := r.Tree()
	if r.job.CheckIn != nil {
		tree = ""
	}
	if rule.IfChanged && !changed && !rule.Owed && !r.job.CheckOnly {
		return outcome
	}
	report := &api.Check{Command: rule.Command, Passed: tree != "" && tree == rule.Passed}
	if r.job.CheckOnly || r.job.Permission == api.ReadOnly {
		rule.Repairs = 0
	}
	for !report.Passed {
		code, output, err := r.runCheck(ctx, report)
		if err != nil {
			outcome.Failure = api.AsError(err, api.Internal)
		} else if code != 0 && report.Attempts > rule.Repairs {
			outcome.Failure = checkFailure(report, code)
		} else if code != 0 {
			repaired := r.answer(ctx, driver.Input{Text: r.repairMessage(code, output)})
			if strings.TrimSpace(repaired.Text) == "" {
				repaired = repaired.After(outcome.Text)
			}
			outcome.Outcome = repaired
			tree, _ = r.Tree()
		}
		if !outcome.Finished() || ctx.Err() != nil {
			break
		}
	}
	if outcome.Check = report; report.Passed {
		outcome.PassedTree = tree
	}
	return outcome
}

func checkFailure(report *api.Check, code int) *api.Error {
	repairs := ""
	if made := report.Attempts - 1; made > 0 {
		repairs = ", after " + english.Plural(made, "repair", "")
	}
	return api.Errorf(api.CheckFailed, "the check `%s` failed with exit status %d%s: the work is kept", api.Line(report.Command, 200), code, repairs)
}

// runCheck runs the command once, and adds that to the report and the log. The output has no secrets.
func (r *run) runCheck(ctx context.Context, report *api.Check) (code int, output string, err error) {
	call := "check-" + rand.Text()[:8]
	r.Record(api.Event{Kind: api.EventToolCall, Tool: api.ToolChecking, CallID: call, Text: report.Command})
	code, output, err = r.runner.Shell(ctx, *cmp.Or(r.job.CheckIn, &r.job), report.Command)
	output = r.Log().Redact(output)
	report.Attempts, report.Passed, report.Output = report.Attempts+1, err == nil && code == 0, api.Tail(output, resultOutput)
	r.Record(api.Event{Kind: api.EventToolResult, CallID: call, Text: output, Failed: !report.Passed})
	return code, output, err
}

func (r *run) repairMessage(code int, output string) string {
	var message strings.Builder
	fmt.Fprintf(&message, "Your work is not done: legate ran `%s` in your folder, and it failed with exit status %d.\n\n<output>\n%s\n</output>\n\n",
		r.job.Check.Command, code, api.Tail(output, repairOutput))
	if len(output) > repairOutput {
		if path, err := r.Log().Save(output, "check"); err == nil {
			fmt.Fprintf(&message, "That is only the end. More is in %s.\n", path)
		}
	}
	message.WriteString(`Fix the cause. Do not weaken the check or the tests. Then give your whole final answer again, or start with "FAILED:" if you cannot fix it.`)
	return message.String()
}
