//go:build e2e

package dashboard_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestEditRoles(t *testing.T) {
	w := newWorld(t)
	const original = "---\r\n# Agreed with the team.\r\ndescription: Audits licences: all\r\ntools:\r\n    - Bash(git diff:*) # only diffs\r\ncolor: blue\r\n---\r\nYou audit.\r\n"
	const broken = "---\npermission: read-mostly\n---\nMine.\n"
	roles := filepath.Join(w.Paths.Config, "roles")
	file, skipped := w.WriteFile(filepath.Join(roles, "auditor.md"), original), w.WriteFile(filepath.Join(roles, "mine.md"), broken)
	w.WriteFile(filepath.Join(w.Paths.Config, "skills", "spdx", "SKILL.md"), "---\nname: spdx\ndescription: Reads SPDX tags\n---\nLook at line one.\n")
	w.WriteFile(".claude/agents/local.md", "---\nname: local\ndescription: The project's own\n---\nYou are local.\n")
	w.Config("roles: {auditor: {permission: full}}")
	p := open(t, newLink(w)+"#/roles")

	p.fill("[type=search]", "licences")
	p.until("one result", func() bool { return len(p.texts(".results .row")) == 1 })
	p.click(".results .row", "auditor")
	p.see(".preview pre", "You audit.")
	p.see(".overridden", "overrides it with: full")
	p.fill("[name=persona]", "You audit with care.")
	p.fill("[name=tools]", "Bash(git diff:*), glob")
	p.fill("[name=skills_inline]", "spdx absent")
	p.see(".preview pre", "Look at line one.")
	p.see(".preview .callout", `no skill "absent"`)
	p.click("button", "Save")
	p.holds("[name=skills_inline]", "spdx, absent")
	want := strings.NewReplacer("diffs\r\n", "diffs\r\n    - glob\r\n", "blue\r\n", "blue\r\nskills_inline: [spdx, absent]\r\n", "audit.", "audit with care.").Replace(original)
	if got := w.ReadFile(file); got != want {
		t.Errorf("the file is now %q, want %q", got, want)
	}

	// An edit made elsewhere meanwhile is not overwritten unseen, and what was typed stays.
	p.fill("[name=persona]", "Typed.")
	w.WriteFile(file, original)
	p.click("button", "Save")
	p.see(".editor .problem", `has changed to "You audit."`)
	p.click("a", "New role")
	p.see(".editor h2", "New role")
	p.click(".results .row", "auditor")
	p.see(".restored", "persona became “You audit.”")
	p.holds("[name=persona]", "Typed.")
	p.click(".restored button", "Clear")

	p.click("a", "New role")
	p.see(".editor h2", "New role")
	p.see(".skipped", "mine.md:2")
	p.fill("[name=persona]", "You rhyme.")
	p.see("[name=agent]", "fake")
	p.fill("[name=agent]", "fake")
	p.fill("[name=tools]", "none")
	for _, refused := range [][2]string{{"Auditor", "exists already"}, {"mine", "mine.md:2"}, {"poet", "without tools"}} {
		p.fill("[name=name]", refused[0])
		p.click("button", "Save")
		p.see(".editor .problem", refused[1])
	}
	p.fill("[name=tools]", kb.Backspace)
	p.click("button", "Save")
	p.see(".editor h2", "poet")
	contains(t, w.Done("run", "--role", "poet", "!settings").Text, "You rhyme.")
	p.click(".editor button", "Delete")
	p.click("dialog button", "Delete")
	p.see(".editor h2", "New role")
	if w.ReadFile(file) != original || w.ReadFile(skipped) != broken || w.Exists(filepath.Join(roles, "poet.md")) || p.leavingAsks() {
		t.Error("a refused save changed a file, Delete left one, or a draft was left")
	}

	// A copy of a project's role would be hidden by it.
	p.visit("#/roles/local")
	p.see(".editor .callout", "local.md")
	p.click("button", "Save")
	p.see(".editor .problem", "local.md")
}

func TestARoleIsSavedUnderItsOwnNameAndSaysWhatWillNotApply(t *testing.T) {
	w := newWorld(t)
	roles := filepath.Join(w.Paths.Config, "roles")
	const original = "---\nname: Code Helper\npermission: readonly\nmodel: sonnet\n---\nGlobal persona.\n"
	file := w.WriteFile(filepath.Join(roles, "helper.md"), original)
	w.Config(fmt.Sprintf("projects: {%q: {roles: {code-helper: {model: large, persona: Project-only persona.}}}}", w.Dir))
	p := open(t, newLink(w)+"#/roles")
	p.click(".results .row", "elper")
	p.holds("[name=persona]", "Global persona.")
	p.holds("[name=model]", "sonnet")
	p.see(".overridden", "Project-only persona.")
	p.fill("[name=tools]", "read, grep")
	p.choose("[name=permission]", "full")
	p.click("button", "Save")
	p.see(".toast", "helper.md")
	hasText(t, w, file, strings.NewReplacer("readonly", "full", "sonnet\n", "sonnet\ntools: [read, grep]\n").Replace(original))
	p.see(".preview .callout", "readonly")

	// The user's own copy of a built-in role breaks on disk while its form is open.
	debug := w.WriteFile(filepath.Join(roles, "debug.md"), "---\nname: debug\n---\nMine.\n")
	p.visit("#/roles/debug")
	p.holds("[name=persona]", "Mine.")
	const broken = "---\nname: debug\npermission: read-mostly\n---\nMine.\n"
	w.WriteFile(debug, broken)
	p.fill("[name=description]", "Typed")
	for range 2 {
		p.click("button", "Save")
		p.see(".editor .problem", "debug.md")
		p.visit("#/agents")
		p.see("h1", "Agents")
		p.visit("#/roles/debug")
		p.see("main", "read-mostly")
	}
	hasText(t, w, debug, broken)
}

func TestEditOrchestrator(t *testing.T) {
	w := newWorld(t)
	const original = "# My settings.\norchestrator:\n    name: Lead   # short\n    tools_add:\n        - write # rarely\n\n    compact_at: 90000 # measured\n    # skills: [tdd]\n"
	w.WriteFile(w.Paths.File(), original)
	p := open(t, newLink(w)+"#/orchestrator")
	p.see(".preview pre", "You are Lead")
	p.fill("[name=name]", "Chief")
	p.fill("[name=tools_add]", "write, job_*")
	p.fill("[name=compact_at]", "1e30")
	p.see(".preview .problem", "not a whole number")
	p.fill("[name=compact_at]", kb.Backspace)
	p.see(".preview pre", "You are Chief")

	p.click(".bar a", "Agents")
	p.see("h1", "Agents")
	if !p.leavingAsks() {
		t.Error("the tab would close with unsaved edits")
	}
	p.visit("#/orchestrator")
	p.holds("[name=name]", "Chief")

	// An edit on disk to the same key is not overwritten.
	meanwhile := strings.Replace(original, "rarely\n", "rarely\n        - todo_*\n", 1)
	w.WriteFile(w.Paths.File(), meanwhile)
	p.click("button", "Save")
	p.see(".editor .problem", "todo_*")
	hasText(t, w, w.Paths.File(), meanwhile)

	w.WriteFile(w.Paths.File(), original)
	p.click("button", "Save")
	p.see(".toast", "config.yaml")
	want := strings.NewReplacer("Lead", "Chief", "rarely\n", "rarely\n        - job_*\n", "compact_at: 90000 ", "").Replace(original)
	if got := w.ReadFile(w.Paths.File()); got != want || p.leavingAsks() {
		t.Errorf("config.yaml is now:\n%s", got)
	}
}
