package landing

import (
	"slices"
	"strings"

	"legate/internal/api"
)

const (
	maxSubject = 72
	maxBody    = 4 << 10
)

// CommitMessage is the default for work that a child left uncommitted: its task
// as the subject, and its account of the changes as the body. Once the turns up to
// appliedTurn have been applied, the next one that changed a file stands for the task.
func CommitMessage(turns []api.Turn, appliedTurn int) string {
	task, answer := turns[0].Message, ""
	if i := slices.IndexFunc(turns, func(t api.Turn) bool { return t.Turn > appliedTurn && len(t.ChangedFiles) > 0 }); i >= 0 {
		if appliedTurn > 0 {
			task = turns[i].Message
		}
		if done := slices.IndexFunc(turns[i:], func(t api.Turn) bool { return t.State == api.Done }); done >= 0 {
			answer = turns[i+done].Text
		}
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(task), "\n")
	subject := api.Line(strings.TrimLeft(firstLine, "# "), maxSubject)
	return strings.TrimSpace(strings.TrimSuffix(subject, ".") + "\n\n" + api.Printable(api.Cut(strings.TrimSpace(answer), maxBody)))
}
