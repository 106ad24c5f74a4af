//go:build e2e

package upgrade

import (
	"testing"

	"legate/internal/scripted"
)

func TestAPackKeepsItsRevisionsAndItsChildren(t *testing.T) {
	w := newWorld(t, scripted.Say("Written."))
	kit := w.Home + "/kit"
	w.WriteFile(kit+"/skills/rhyme/SKILL.md", "---\ndescription: Finds rhymes\n---\nRhyme with orange.")
	w.WriteFile(kit+"/agents/writer.md", "---\ndescription: Writes\n---\nWrite sonnets.")
	w.released("pack", "add", kit)
	child := w.released("run", "--agent", "builtin", "--role", "kit:writer", "begin")
	w.WriteFile(kit+"/agents/writer.md", "---\ndescription: Writes\n---\nWrite limericks.")
	w.released("pack", "update")
	w.Must("rm", "-r", kit)

	w.upgrade()
	contains(t, "the role", w.Must("legate", "roles", "kit:writer"), "Write limericks.")
	contains(t, "the skill", w.Must("legate", "skills", "rhyme"), "Rhyme with orange.")
	w.Done("send", child.ID, "go on")
	contains(t, "the old child's persona", w.Model.Last("go on").Text(scripted.System), "Write sonnets.")
	w.Must("legate", "pack", "rollback", "kit")
	contains(t, "the role after a rollback", w.Must("legate", "roles", "kit:writer"), "Write sonnets.")
}
