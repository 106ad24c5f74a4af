//go:build e2e

package workers

import (
	"testing"

	"legate/internal/api"
)

func TestAFlowsChildrenRunOnWorkers(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.addWorker("box")

	f.Done("run", "--flow", "each", "--on", "any", "--arg", "items=a,b", "--check", "test -s a.txt -a -s b.txt", "--apply", "!sh echo $MACHINE > {item}.txt !say made")
	if got := f.ReadFile("a.txt") + f.ReadFile("b.txt"); got != "box\nbox\n" {
		t.Errorf("the files are %q", got)
	}

	reviewed := f.Done("run", "--flow", "review-loop", "--on", "any", "--arg", "reviewer=spare", "--check", "test -s c.txt",
		`!write c.txt three !say {"approved": true, "findings": ""} !sleep 1ms`)
	f.want(reviewed, api.Done, "", "Approved by spare")
	if f.Must("legate", "apply", reviewed.ID); f.ReadFile("c.txt") != "three" {
		t.Errorf("the file is %q", f.ReadFile("c.txt"))
	}

	best := f.Done("run", "--flow", "best-of", "--on", "any", "--arg", "agents=fake,spare", "--check", "test -s d.txt",
		`!if MACHINE=box write d.txt four !say {"winner": 2, "reason": "It is simpler."} !sleep 1ms`)
	f.want(best, api.Done, "", "won. It is simpler.", "lost")
	if f.Must("legate", "apply", best.ID); f.ReadFile("d.txt") != "four" {
		t.Errorf("the file is %q", f.ReadFile("d.txt"))
	}
}
