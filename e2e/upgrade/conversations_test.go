//go:build e2e

package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/scripted"
)

func TestConversationsGoOn(t *testing.T) {
	for _, agent := range withSlow([]string{"builtin", "claude", "codex"}, "gemini", "opencode") {
		t.Run(agent, func(t *testing.T) {
			w := newWorld(t, nil)
			w.Model.Use(scripted.Turns{
				"read the notes": {scripted.Read(w.WriteFile("notes.txt", "the code word is heron\n")), scripted.Say("Noted.")},
				"say it again":   {scripted.Say("Again.")},
				"branch off":     {scripted.Say("Branched.")},
			}.Play)
			old := w.released("run", "--agent", agent, "--role", "explore", "--name", "bird", "read the notes")
			daemon := w.releasedDaemon()

			w.upgrade()
			contains(t, "a search", w.Must("legate", "status", "--grep", "noted"), "bird")
			contains(t, "the old log", w.Must("legate", "logs", "--full", "bird"), "read the notes", "notes.txt", "Noted.")
			if w.DaemonPID() == daemon {
				t.Error("the released daemon still serves")
			}
			next := w.Done("send", "bird", "say it again")
			if next.ID != old.ID || next.Turn != 2 || next.Permission != api.ReadOnly || next.EnforcedBy != old.EnforcedBy ||
				next.TotalUsage.Tokens() <= next.Usage.Tokens() || strings.Contains(fmt.Sprint(next.Notices), string(api.NoticeNewConversation)) {
				t.Errorf("after\n%+v\nit went on as\n%+v", old, next)
			}
			if r := w.Model.Last("say it again"); !r.Said(scripted.Tool, "heron") || !r.Said(scripted.Assistant, "Noted.") {
				t.Errorf("the model is not given its own conversation: %+v", r.Messages)
			}
			w.Done("run", "--fork", "bird", "branch off")
			if r := w.Model.Last("branch off"); !r.Contains("Noted.") || !r.Contains("Again.") {
				t.Errorf("the fork lacks a turn: %+v", r.Messages)
			}
		})
	}
}

func TestWorkThatTheReleasedDaemonDiedInIsResumed(t *testing.T) {
	w := newWorld(t, scripted.Turns{"the first": {scripted.Say("One.")}, "the second": {scripted.Hang}}.Play)
	child := w.released("run", "--agent", "claude", "the first")
	w.released("send", "--background", child.ID, "the second")
	w.released("send", "--background", child.ID, "the third")
	w.Eventually("the second message to reach the model", func() bool {
		return slices.ContainsFunc(w.Model.Requests(), func(r *scripted.Request) bool { return r.Said(scripted.User, "the second") })
	})
	w.Kill(w.releasedDaemon())

	w.upgrade()
	w.Model.Use(scripted.Say("Finished."))
	w.Must("legate", "resume", "--all")
	w.Done("wait", child.ID)
	r := w.Model.Last("the third")
	if said := r.Text(scripted.User); !r.Said(scripted.Assistant, "One.") || !strings.Contains(said, "the second") || strings.Count(said, "the third") != 1 {
		t.Errorf("the model was told: %+v", r.Messages)
	}
}
