package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"legate/internal/api"
)

// showResult prints a turn: its answer on stdout, and how it went on stderr.
func (a *app) showResult(r api.Result) error {
	if a.json {
		return a.printJSON(r)
	}
	if err := a.printAnswer(r); err != nil {
		return err
	}
	a.showNotices(r.Notices)
	for _, denied := range r.Denied {
		a.notef("denied: %s", denied)
	}
	if len(r.ChangedFiles) > 0 {
		a.notef("changed: %s", some(r.ChangedFiles))
	}
	if check := r.Check; check != nil && check.Passed {
		a.notef("check passed: %s", check.Command)
	} else if check != nil {
		a.notef("check failed: %s\n%s", check.Command, check.Output)
	}
	if r.Error != nil {
		a.notef("legate: %s", coded(r.Error.Message, r.Error.Code))
	}
	if r.Question != "" {
		a.notef("question: %s", r.Question)
	}
	a.notef("%s", summary(r))
	for _, step := range nextSteps(r) {
		a.notef("%s", step)
	}
	return nil
}

// showStarted prints a turn that goes on in the background.
func (a *app) showStarted(r api.Result) error {
	return a.report(r, func() {
		a.showNotices(r.Notices)
		a.printf("%s\n", r.ID)
		if isTerminal(a.stderr) {
			a.notef("Its answer: legate wait %s", r.ID)
		}
	})
}

// showNotices prints those that it has not printed yet. Under --json they are in the result.
func (a *app) showNotices(notices []api.Notice) {
	for _, notice := range notices {
		if !a.json && !slices.Contains(a.noticed, notice) {
			a.noticed = append(a.noticed, notice)
			a.notef("notice: %s", coded(notice.Message, notice.Code))
		}
	}
}

// printAnswer prints the structured answer if there is one, else the whole text.
func (a *app) printAnswer(r api.Result) error {
	text := string(r.Output)
	if text == "" || r.Flow != "" { // A flow's text is its output, unless the script worded one.
		text = a.wholeText(r.Text, r.TextPath)
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return a.printVerbatim(text)
}

// wholeText returns the file that holds all of a cut text, if there is one.
func (a *app) wholeText(cut, path string) string {
	if path == "" {
		return cut
	}
	whole, err := os.ReadFile(path)
	if err != nil {
		a.notef("legate: this text is cut, and the whole cannot be read: %v", err)
		return cut
	}
	return string(whole)
}

// summary says in one line who did what, and at what cost.
func summary(r api.Result) string {
	parts := []string{fmt.Sprintf("%s turn %d %s", label(r), r.Turn, r.State), whoWorks(r), elapsed(r)}
	if r.StopReason == api.MaxTokens || r.StopReason == api.Refused {
		parts[0] += fmt.Sprintf(" (%s)", r.StopReason)
	}
	if spent := r.Spent(); spent != (api.Usage{}) {
		parts = append(parts, humanize.Comma(spent.Tokens())+" tokens", cost(spent))
	}
	return joinSet(" · ", append(parts, r.Step)...)
}

func nextSteps(r api.Result) []string {
	switch {
	case r.State == api.Asking:
		return []string{fmt.Sprintf(`Answer: legate send %s "..."`, r.ID)}
	case !r.State.Settled():
		return []string{"Its answer: legate wait " + r.ID}
	}
	steps := advice(r)
	switch {
	case r.Work == api.WorkUnapplied:
		steps = append(steps, "Its changes: legate diff|apply|discard "+r.ID)
	case r.Work == api.WorkApplied: // A turn that changed nothing may land what an earlier one did.
		steps = append(steps, "Its changes are applied. Take them back: legate undo "+r.ID)
	case r.Work == api.WorkInPlace && (len(r.ChangedFiles) > 0 || r.Flow != ""):
		steps = append(steps, "Its changes: legate diff|undo "+r.ID)
	}
	if r.Resumable || r.Flow != "" { // A flow takes no message.
		return steps
	}
	return append(steps, fmt.Sprintf(`Continue: legate send %s "..."`, r.ID))
}
