package catalog_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/catalog/format"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

func (w *world) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(w.path(name))
	w.must(err)
	return string(data)
}

// edit opens the role's form and types into it.
func (w *world) edit(name string, changes format.Fields) catalog.RoleEdit {
	w.Helper()
	form, err := w.in("app").RoleForm(name)
	w.must(err)
	return catalog.RoleEdit{Role: name, Source: form.Source, FormEdit: catalog.FormEdit{Before: form.Fields, Changes: changes}}
}

func (w *world) save(edit catalog.RoleEdit) error {
	_, err := w.in("app").SaveRole(edit)
	return err
}

func TestSaveChangesOnlyWhatWasTyped(t *testing.T) {
	const (
		lenient  = "---\n# Owner: us.\ndescription: Use when reviewing. Examples: a PR\n# Few.\ntools: Read, TodoWrite\ncolor: blue   # for Claude Code\nmodel: sonnet\n---\n\nYou review.\n\n"
		listed   = "---\ntools:\n    # reading\n    - Read # to look\n    - Bash(git diff:*) # only diffs\nmodel: big # costly\n---\nYou review."
		openCode = "---\nmode: subagent # theirs\npermission:\n  bash: {\"git push\": deny}\n---\nYou review.\n"
		jsonc    = "{\n  // Ours.\n  \"Provider\": \"codex\",\n  \"instructions\": \"You review.\",\n  \"color\": \"red\",\n}\n"
	)
	for _, test := range []struct{ file, saved, key, typed, old, replacement string }{
		{"a.md", lenient, "persona", "New.", "You review.", "New."},
		{"a.md", lenient, "description", "Short: one", "Use when reviewing. Examples: a PR", "'Short: one'"},
		{"a.md", lenient, "tools", "Read, TodoWrite, glob grep", "TodoWrite", "TodoWrite, glob, grep"},
		{"a.md", lenient, "model", "", "model: sonnet\n", ""},
		{"a.md", lenient, "delegate", "false", "sonnet\n", "sonnet\ndelegate: false\n"},
		{"a.md", lenient, "model", "sonnet", "", ""},
		{"a.md", listed, "tools", "Read, Bash(git diff:*), glob", "diffs\n", "diffs\n    - glob\n"},
		{"a.md", listed, "model", "", "model: big ", ""},
		{"a.md", openCode, "description", "D", "deny}\n", "deny}\ndescription: D\n"},
		{"a.md", "You review.\n", "agent", "codex", "You", "---\nagent: codex\n---\nYou"},
		{"a.md", "You review.\n", "persona", "tools: none", "You review.", "---\n---\ntools: none"},
		{"a.md", "---\nprompt: You review. # short\n---\n", "persona", "New.", "You review.", "New."},
		{"a.md", "---\nname: A\ndescription = Old\n---\n", "description", "New", "Old", "New"},
		{"b.md", "---\nname: A\n---", "persona", "New.", "A\n---", "A\n---\nNew.\n"},
		{"a.json", jsonc, "persona", "New.", "You review.", "New."},
		{"a.json", jsonc, "agent", "", "  \"Provider\": \"codex\",\n", ""},
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			w, path := newWorld(t, ""), "legate/roles/team/"+test.file
			w.write(path, strings.ReplaceAll(test.saved, "\n", eol))
			w.must(w.save(w.edit("a", format.Fields{test.key: test.typed})))
			w.equal(w.read(path), strings.ReplaceAll(strings.Replace(test.saved, test.old, test.replacement, 1), "\n", eol))
		}
	}
}

func TestAnyEditReadsBackAndLeavesTheOtherLines(t *testing.T) {
	lines := map[string][]string{
		"description": {"description: Plain", "description: Use when: ever # not YAML", "Description: >\n  Folded\n  text", `description: "Quoted"`},
		"model":       {"model: big   # costly", "model: 'big'", "model:"},
		"tools":       {"tools: Read, Grep", "tools: [Read,Grep]", "allowed-tools:\n- Read # to look\n- Grep", "tools:\n\t- Read"},
		"permission":  {"permission: readonly", "permissionMode: plan"},
		"":            {"color: blue", "x-team:\n    name: us\n\n    size: 3", "# A comment."},
	}
	typed := map[string][]string{
		"description": {"", "New", "A: b # c", "[x"}, "model": {"", "small"}, "tools": {"", "Read", "Grep, Bash(git diff:*), mcp__a__*"},
		"permission": {"", "full"}, "persona": {"Two\n\nparts", "---\ntools: x\n---"}, "delegate": {"false"}, "skills": {"a, b"},
	}
	w := newWorld(t, "")
	rapid.Check(t, func(t *rapid.T) {
		changes := format.Fields{}
		for _, key := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(typed))), 1, 3).Draw(t, "edited") {
			changes[key] = rapid.SampledFrom(typed[key]).Draw(t, key)
		}
		text, kept := "---\nname: a\n", []string{}
		for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom(slices.Sorted(maps.Keys(lines))), rapid.ID).Draw(t, "keys") {
			written := rapid.SampledFrom(lines[key]).Draw(t, "written") + "\n"
			if _, edited := changes[key]; !edited {
				kept = append(kept, written)
			}
			text += written
		}
		mark, eol := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark"), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")
		w.write("legate/roles/a.md", mark+strings.ReplaceAll(text+"---\n\nYou review.\n", "\n", eol))
		if _, err := w.in("app").Role("a"); err != nil {
			t.Skip(err)
		}
		edit := w.edit("a", changes)
		if _, typed := changes["description"]; typed && strings.Contains(edit.Before["description"], "x-team") {
			// Frontmatter that is not YAML hides where the description ends, so the save may be refused.
			_ = w.save(edit)
			w.mentions(w.read("legate/roles/a.md"), "x-team:"+eol)
			return
		}
		if err := w.save(edit); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		saved, now := w.read("legate/roles/a.md"), w.edit("a", nil).Before
		for key, want := range changes {
			if now[key] != want {
				t.Fatalf("%s is %q in:\n%s", key, now[key], saved)
			}
		}
		for _, part := range append([]string{mark + "---\nname: a\n"}, kept...) {
			var found bool
			if _, saved, found = strings.Cut(saved, strings.ReplaceAll(part, "\n", eol)); !found {
				t.Fatalf("%q changed in:\n%s", part, w.read("legate/roles/a.md"))
			}
		}
	})
}

func TestAnOverrideIsShownAndNeverSaved(t *testing.T) {
	const own, settings = "---\npermission: readonly\n---\nGlobal.\n", "roles:\n  own: {permission: full, persona: Here.}\n  explore: {name: scout, tools: [bash], model: big}\n"
	w := newWorld(t, "-- legate/roles/own.md --\n"+own+"-- legate/config.yaml --\n"+settings)
	form, err := w.in("app").RoleForm("own")
	w.must(err)
	w.equal(form.Overrides, format.Fields{"permission": "full", "persona": "Here."})
	w.must(w.save(w.edit("own", format.Fields{"description": "D"})))
	w.equal(w.read("legate/roles/own.md"), strings.Replace(own, "only\n", "only\ndescription: D\n", 1))

	w.must(w.save(w.edit("scout", format.Fields{"persona": "Mine."})))
	if copied := w.read("legate/roles/explore.md"); strings.Contains(copied, "big") || strings.Contains(copied, "scout") || !strings.Contains(copied, "permission: readonly") {
		t.Errorf("the copy is:\n%s", copied)
	}
	w.equal(w.read("legate/config.yaml"), settings)
}

func TestACopyOfAProjectsRoleKeepsItsLimits(t *testing.T) {
	w := newWorld(t, "-- app/.legate/roles/wide.md --\n---\npermission: full\non: gpu\n---\nP\n")
	w.must(w.save(w.edit("wide", format.Fields{"name": "My copy"})))
	role := w.role("my copy")
	w.equal([]string{string(role.Permission), role.On, role.Source}, []string{"workspace", "", w.path("legate/roles/My-copy.md")})
}

func TestACopyOfABuiltInRoleIsTheSameRole(t *testing.T) {
	w := newWorld(t, "")
	for _, listed := range w.in("app").Roles("") {
		original := w.role(listed.Name)
		w.must(w.save(w.edit(listed.Name, nil)))
		copied := w.role(listed.Name)
		w.equal(copied.Level, "user")
		copied.Origin = original.Origin
		w.equal(copied, original)
	}
}

func TestEditsOnDiskAreNotLost(t *testing.T) {
	w := newWorld(t, "-- legate/roles/debug.md --\n---\nmodel: a\n---\nMine.\n")
	persona, model := w.edit("debug", format.Fields{"persona": "Typed."}), w.edit("debug", format.Fields{"model": "c"})
	w.write("legate/roles/debug.md", "---\nmodel: b\n---\nMine.\n")
	w.must(w.save(persona))
	w.mentions(w.save(model).Error(), `its model has changed to "b"`)
	w.equal(w.read("legate/roles/debug.md"), "---\nmodel: b\n---\nTyped.\n")

	const broken = "---\npermission: read-mostly\n---\nMine.\n"
	w.write("legate/roles/debug.md", broken)
	for _, edit := range []catalog.RoleEdit{model, w.edit("debug", nil), w.edit("", format.Fields{"name": "Debug", "persona": "P"})} {
		w.mentions(w.save(edit).Error(), "debug.md:2")
	}
	w.equal(w.read("legate/roles/debug.md"), broken)
}

func TestSaveRefusesWhatWouldNotRun(t *testing.T) {
	w := newWorld(t, "-- legate/config.yaml --\nroles: {off: {disabled: true}}\n-- app/.legate/roles/local.md --\nP\n")
	for want, edit := range map[string]catalog.RoleEdit{
		"cannot name a role": w.edit("", format.Fields{"name": "../a"}),
		`"" cannot name`:     w.edit("", nil),
		"README":             w.edit("", format.Fields{"name": "readme"}),
		"exists already":     w.edit("", format.Fields{"name": "Explore"}),
		"is disabled":        w.edit("", format.Fields{"name": "off"}),
		"root":               w.edit("", format.Fields{"name": "a", "permission": "root"}),
		"without tools":      w.edit("", format.Fields{"name": "a", "tools": "none"}),
		"would hide":         w.edit("local", nil),
	} {
		if err := w.save(edit); err == nil || api.Is(err, api.Internal) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if entries, _ := os.ReadDir(w.path("legate/roles")); len(entries) > 0 {
		t.Errorf("the refusals left %v", entries)
	}
}

func TestDeletingACopyBringsBackTheOriginal(t *testing.T) {
	w := newWorld(t, "")
	w.mentions(w.in("app").DeleteRole("debug", "").Error(), "not a file in your roles folder")
	w.must(w.save(w.edit("debug", format.Fields{"persona": "Mine."})))
	w.mentions(w.in("app").DeleteRole("debug", "stale").Error(), "has changed")
	w.must(w.in("app").DeleteRole("debug", w.role("debug").Hash))
	w.equal(w.role("debug").Level, "built-in")
}
