//go:build e2e

package flows

import (
	"slices"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

const (
	fixTask  = "Make the test pass: run `echo 42 > answer.txt`"
	fixCheck = "grep -qx 42 answer.txt"
	fixed    = "42\n# why\n"
)

// Claude Code implements, and Codex rejects once.
func TestReviewLoopOnRealAgents(t *testing.T) {
	starts := map[string]func(*harness.World){
		"from the shell": func(w *harness.World) {
			w.Done("run", "--flow", "review-loop", "--agent", "claude", "--arg", "reviewer=codex", "--check", fixCheck, "--name", "fix", fixTask)
			w.Must("legate", "apply", "fix")
		},
		"from a host": func(w *harness.World) {
			host := scripted.Turns{"host-prompt": {
				scripted.MCP("legate", "delegate", map[string]any{"flow": "review-loop", "task": fixTask, "check": fixCheck, "args": map[string]any{"reviewer": "codex"}}),
				scripted.MCP("legate", "send", map[string]any{"id": "last", "action": "apply"}),
				scripted.Echo,
			}}
			w.Model.Use(func(r *scripted.Request) scripted.Reply {
				if r.Said(scripted.User, "host-prompt") {
					return host.Play(r)
				}
				return team(r)
			})
			w.Must("legate", "install", "claude")
			w.Must("claude", "--allowedTools=mcp__legate", "-p", "host-prompt")
		},
	}
	for name, start := range starts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t, team)
			w.WriteFile("answer.txt", "41\n")
			w.Commit()
			start(w)
			flow := w.Result("status", "last")
			var agents []string
			for _, child := range childrenOf(w, flow.ID) {
				agents = append(agents, child.Agent)
			}
			if got := w.ReadFile("answer.txt"); got != fixed || !slices.Equal(slices.Sorted(slices.Values(agents)), []string{"claude", "codex", "codex"}) || flow.Check == nil || !flow.Check.Passed {
				t.Errorf("the file is %q after %q, and the flow %+v", got, agents, flow)
			}
			contains(t, flow.Text, "Approved by codex in round 2")
		})
	}
}

func TestReviewLoopWithOneAgent(t *testing.T) {
	w := newWorld(t, "solo")
	stuck := w.Result("run", "--flow", "review-loop", fixTask+", stubbornly")
	fails(t, stuck, api.TaskFailed, "no progress")
	contains(t, w.Must("legate", "diff", stuck.ID), "+42")
	w.Done("run", "--in", stuck.ID, "Help: run `echo '# why' >> answer.txt`")
	if contains(t, w.Done("resume", stuck.ID).Text, "in round 2"); w.Exists("answer.txt") {
		t.Error("a child in the flow wrote the user's files")
	}

	flow := w.Done("run", "--flow", "review-loop", "--check", fixCheck, "--apply", fixTask)
	if contains(t, flow.Text, "No other agent took part"); w.ReadFile("answer.txt") != fixed {
		t.Errorf("the file is %q", w.ReadFile("answer.txt"))
	}
}

func TestBestOf(t *testing.T) {
	w := newWorld(t, "ann", "bob", "cat")
	for name, word := range map[string]string{"ann": "fine", "bob": "best", "cat": "wrong"} {
		w.Config("agents: {" + name + ": {env: {WORD: " + word + "}}}")
	}
	flow := w.Done("run", "--flow", "best-of", "--check", "! grep -q wrong word.txt", "Sign it: run `echo $WORD > word.txt`")
	contains(t, flow.Text, "bob won. It says so.", "ann  lost", "cat  failed")
	if judged := w.Model.Last("Pick the best").Text(scripted.User); strings.Contains(judged, "bob") || strings.Contains(judged, "+wrong") {
		t.Errorf("the judge saw a name, or an attempt that failed the check:\n%s", judged)
	}
	contains(t, w.Must("legate", "diff", flow.ID), "+best")
	w.Must("legate", "apply", flow.ID)
	checkouts := func() int {
		return len(slices.DeleteFunc(childrenOf(w, flow.ID), func(c api.Result) bool { return c.Worktree == "" }))
	}
	kept := checkouts()
	if w.Must("legate", "discard", flow.ID); kept != 3 || checkouts() != 0 || w.ReadFile("word.txt") != "best\n" {
		t.Errorf("%d checkouts were kept and %d are left, and the file is %q", kept, checkouts(), w.ReadFile("word.txt"))
	}
}

func TestEach(t *testing.T) {
	w := newWorld(t, "solo")
	for _, name := range []string{"src/a.txt", "src/deep/b c.txt", "src/skip.md", "src/\"é\".txt", "deleted.txt"} {
		w.WriteFile(name, "old\n")
	}
	w.Commit()
	w.Must("rm", "deleted.txt")
	const task = "Update it: run `echo new > '{item}'`"
	flow := w.Result("run", "--flow", "each", "--arg", "items=one,give up,three", task)
	fails(t, flow, api.TaskFailed, "1 of 3 items failed")
	contains(t, flow.Text, "give up  TASK_FAILED", "three  Did it.")
	w.Result("resume", flow.ID)
	if children := childrenOf(w, flow.ID); len(children) != 3 || children[0].Turn+children[1].Turn+children[2].Turn != 4 {
		t.Errorf("a resume should try the failed item alone: %+v", children)
	}
	contains(t, w.Result("run", "--flow", "each", "--arg", "files=*.txt,*.text", task).Text, "'*.text' did not match")

	fails(t, w.Result("run", "--flow", "each", "--arg", "files=src/**/a.txt", "--check", "! grep -rq old src", "--apply", task), api.CheckFailed, "")
	flow = w.Done("run", "--flow", "each", "--arg", "files=*.txt", "--check", "! grep -rq old src --include=*.txt", task)
	before := w.ReadFile("src/a.txt")
	w.Must("legate", "apply", flow.ID)
	if got := before + w.ReadFile("src/a.txt") + w.ReadFile("src/deep/b c.txt") + w.ReadFile("src/skip.md"); got != "old\nnew\nnew\nold\n" || w.Exists("deleted.txt") {
		t.Errorf("the files are %q", got)
	}
}
