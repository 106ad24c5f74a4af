//go:build e2e

package dashboard_test

import "testing"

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
	p.see("dialog .usage", "Has rivals write a file")
	p.fill("dialog [name=args]", "rival=ann\rrival=bob")
	p.click("dialog button", "Start")
	p.see(".question", "Who won?")
	p.lists("judge", "ann", "bob")
	flow := p.childID()

	// The question counts once, and the attempts are the flow's to handle while it runs.
	p.visit("#/")
	p.see(".tree .tree .row", "ann")
	p.see("#asking-count", "1")
	if shown := p.texts(".needs :is(.question, li)"); len(shown) != 1 {
		t.Errorf("the user is needed for %q", shown)
	}
	p.fill(".question textarea", "Ann\r")
	p.see(".needs li", "bob")

	p.visit("#/children/" + flow)
	p.see(".markdown", "The first won.")
	p.see(".file .path", "ann.txt")
	p.click(".changes button", "Apply")
	p.see(".report", "Applied the changes")
	hasText(t, w, "ann.txt", "hi")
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
