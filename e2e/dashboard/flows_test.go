//go:build e2e

package dashboard_test

import (
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/store"
)

const rivals = `// Has rivals write a file, and returns the first.
log('competing')
const attempts = []
for (const name of args.rival) attempts.push(await delegate('!write ' + name + '.txt hi', { name, worktree: true }))
await delegate('!ask Who won?', { name: 'judge' })
return { id: attempts[0].id, text: 'The first won.' }
`

func TestAFlowStartsFromTheDialogShowsItsTreeAndLands(t *testing.T) {
	w := newWorld(t)
	w.WriteFile(".legate/flows/rivals.js", rivals)
	w.Commit()
	project := w.Dir
	w.Dir = w.Home // The flow is not one of the link's own folder.
	p := open(t, newLink(w))
	w.Dir = project

	p.click("#new-task", "")
	p.see("dialog [name=flow]", "review-loop")
	p.fill("dialog [name=cwd]", project+"\t")
	p.choose("dialog [name=flow]", "rivals")
	p.see("dialog small", "Has rivals write a file")
	p.fill("dialog [name=args]", "rival=ann\rrival=bob")
	p.click("dialog button", "Start")
	p.see(".question", "Who won?")
	p.lists("judge", "ann", "bob")

	// The question counts once, and the attempts are the flow's to handle while it runs.
	p.visit("#/")
	p.see(".tree .tree .row", "ann")
	p.see("#asking-count", "1")
	if shown := p.texts(".needs :is(.question, li)"); len(shown) != 1 {
		t.Errorf("the user is needed for %q", shown)
	}
	p.fill(".question textarea", "Ann\r")
	p.click(".needs li .button", "Review")
	p.see(".markdown", "The first won.")
	p.see(".file .path", "ann.txt")
	p.click(".changes button", "Apply")
	p.see(".report", "Applied the changes")
	hasText(t, w, "ann.txt", "hi")
	p.visit("#/")
	p.click(".needs li > a", "1 checkout to review or discard")
	p.click(".changes button", "Discard")
	p.click("dialog button", "Discard")
	p.see(".report", "Discarded the worktrees")
	p.visit("#/")
	p.see(".row", "bob")
	p.gone(".needs")
}

func TestAFailedFlowIsResumed(t *testing.T) {
	w := newWorld(t)
	script := w.WriteFile("../gate.js", "await delegate('!write made.txt hi', { worktree: true })\nif ((await sh('test -e open')).code) throw new Error('the gate is shut')\nreturn 'through'\n")
	p := open(t, newLink(w, w.Result("run", "--flow", script, "--permission", "full").ID))
	p.see(".callout.failed", "the gate is shut")
	p.see(".changes", "Its children have 1 checkout")
	w.WriteFile("open", "")
	p.click(".ending button", "Resume")
	p.see(".markdown", "through")
	if rows := p.texts(".family .row"); len(rows) != 1 {
		t.Errorf("the flow's children are %q", rows)
	}
}

func TestAFlowsFailedChildrenDoNotCrowdOutOtherFailures(t *testing.T) {
	w := newWorld(t)
	w.Result("run", "--name", "older", "!error 400 It broke")
	w.Must("legate", "daemon", "stop")
	storeChildren(t, w, 60, func(child *store.Child, result *api.Result) {
		child.Lineage, result.Parent = []string{"s00000"}, "s00000"
		result.State, result.Error, result.Ended = api.Failed, api.Errorf(api.TaskFailed, "no"), time.Now()
	})
	p := open(t, newLink(w))
	p.see(".needs li", "older")
	p.see(".figures", "1 failed")
}

func TestAFlowWhoseCheckFailsIsRepairedInItsCheckout(t *testing.T) {
	w := newWorld(t)
	p := open(t, newLink(w))
	p.click("#new-task", "")
	p.press("!usage 400 0 40 !write {item}.md hi")
	p.fill("dialog [name=check]", "test -e index.md")
	p.choose("dialog [name=flow]", "each")
	p.see("dialog small", "in a worktree of its own")
	p.fill("dialog [name=args]", "items=a\rb")
	p.click("dialog button", "Start")
	p.see(".callout.failed", "CHECK_FAILED")
	p.see(".facts", "880")

	// A child's work is the flow's to land.
	p.click(".family .row", "b.md")
	p.see(".changes header", "made in another’s checkout")
	if offered := strings.Join(p.texts(".changes button"), " "); strings.Contains(offered, "Commit") || strings.Contains(offered, "Branch") {
		t.Errorf("a flow's child offers %s", offered)
	}
	p.click(".changes a", "")

	p.click(".ending button", "Have a child fix it")
	p.fill("dialog [name=task]", "!write index.md a and b")
	p.click("dialog button", "Start")
	p.see(".turn.done", "index.md")
	p.click(".changes a", "")
	p.click(".ending button", "Resume")
	p.see(".changes .tag", "check passed")
	p.click(".changes button", "Apply")
	p.see(".report", "Applied the changes")
	hasText(t, w, "index.md", "a and b")
}
