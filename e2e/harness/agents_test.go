//go:build e2e

package harness

import (
	"strings"
	"testing"

	"legate/internal/scripted"
)

// Each agent is run by itself here, so that a failure points to the harness or
// the scripted model, and not to legate.
func TestEveryAgentFollowsTheScript(t *testing.T) {
	for _, argv := range [][]string{
		{"claude", "--allowedTools=Read,Write,Bash", "-p"},
		{"codex", "exec", "--sandbox", "danger-full-access"},
		{"gemini", "--skip-trust", "--yolo", "-p"},
		{"opencode", "run"},
		{"codebuddy", "--permission-mode=bypassPermissions", "-p"},
		{"dsh", "--profile", "headless"},
	} {
		t.Run(argv[0], func(t *testing.T) {
			t.Parallel()
			w := New(t, nil)
			notes := w.WriteFile("notes.txt", "the code word is heron\n")
			w.Model.Use(scripted.Turns{"follow-the-script": {
				scripted.Write(w.Path("new.txt"), "one\ntwo\n"),
				func(r *scripted.Request) scripted.Reply {
					return scripted.Reply{Reasoning: "Both at once.", Calls: []scripted.Call{r.Read(notes), r.Shell("echo sum $((6*7))")}}
				},
				scripted.Echo,
			}}.Play)

			answer := w.Must(argv[0], append(argv[1:], "follow-the-script")...)
			if !strings.Contains(answer, "heron") || !strings.Contains(answer, "sum 42") {
				t.Errorf("the answer lacks what the tools found: %s", answer)
			}
			if got := w.ReadFile("new.txt"); got != "one\ntwo\n" {
				t.Errorf("new.txt holds %q", got)
			}
		})
	}
}

func TestProcessesFindsOneThatLeftItsSession(t *testing.T) {
	w, other := New(t, nil), New(t, nil)
	w.Must("sh", "-c", "cd / && setsid sleep 1000 >/dev/null 2>&1 &")
	w.Eventually("sleep to start", func() bool {
		all := w.Processes()
		return len(all) == 1 && all[0].Command == "sleep 1000"
	})
	if found := other.Processes(); len(found) > 0 {
		t.Errorf("another world claims %v", found)
	}
	w.Kill(w.Running("sleep")[0].PID)
}
