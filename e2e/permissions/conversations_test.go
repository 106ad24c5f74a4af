//go:build e2e

package permissions

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// resumeAsTheUser runs a result's resume command without a terminal, and returns the model's request.
func (w *world) resumeAsTheUser(child api.Result) *scripted.Request {
	task := w.task(scripted.Say("Yes."))
	headless := strings.NewReplacer("claude ", "claude -p ", "codebuddy ", "codebuddy -p ", "codex ", "codex exec ", "gemini ", "gemini --skip-trust ", "opencode --", "opencode run --")
	command := headless.Replace(child.ResumeCommand)
	if child.Agent == "gemini" {
		command += " -p"
	}
	w.Must("sh", "-c", command+" "+task+" </dev/null")
	return w.Model.Last(task)
}

// A conversation in the user's own folders is forked and resumed, and the agent's own command finds a child's.
func TestConversationsPassBetweenTheUserAndAChild(t *testing.T) {
	onEachAgent(t, harness.Sample(), func(w *world, agent string) {
		first := w.shell("echo wombat-$((6*7))")
		remembers := func(args ...string) (api.Result, string) {
			task := w.task(scripted.Say("Yes."))
			result := w.Done(append(args, task)...)
			if request := w.Model.Last(task); !request.Said(scripted.Tool, "wombat-42") && agent != "gemini" || !request.Contains(first) {
				w.t.Errorf("%q lacks the first turn, with %v", args, result.Notices)
			}
			return result, task
		}
		source := w.Done("run", "--agent", agent, "--permission", "full", first)
		fork, _ := remembers("run", "--fork", source.ID, "--permission", "readonly")
		w.KillDaemon()
		if agent != "opencode" { // whose conversation is only in the child's database
			must(w.t, os.RemoveAll(w.Paths.AgentFolders(fork.ID)))
		}
		_, last := remembers("send", fork.ID)
		remembers("run", "--fork", fork.ID, "--permission", "full")

		w.Result("stop", fork.ID) // Codex lets one process at a time write a conversation
		if !w.resumeAsTheUser(fork).Contains(last) {
			w.t.Errorf("%s does not open the child's conversation", fork.ResumeCommand)
		}
	})
}

func TestTheUserResumesAFirstTurnThatTheDaemonDiedIn(t *testing.T) {
	onEachAgent(t, []string{"claude", "codex"}, func(w *world, agent string) {
		task := w.task(scripted.Hang)
		id := w.Result("run", "--background", "--agent", agent, task).ID
		w.Eventually("a transcript in the user's folder", func() (found bool) {
			_ = filepath.WalkDir(filepath.Join(w.Home, "."+agent), func(path string, _ fs.DirEntry, _ error) error {
				text, _ := os.ReadFile(path)
				found = found || strings.HasSuffix(path, ".jsonl") && strings.Contains(string(text), task)
				return nil
			})
			return found && w.Model.Last(task) != nil
		})
		w.KillDaemon()
		if child := w.Result("status", id); !w.resumeAsTheUser(child).Contains(task) {
			w.t.Errorf("%s does not open the child's conversation", child.ResumeCommand)
		}
	})
}
