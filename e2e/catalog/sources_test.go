//go:build e2e

package catalog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

func TestNPMPacksRunNoScriptAndECCIsPinned(t *testing.T) {
	t.Parallel()
	w := harness.New(t, scripted.Say("unused"))
	marker := filepath.Join(w.Root, "ran")
	w.WriteFile("package/agents/writer.md", "Write.")
	w.WriteFile("package/package.json", strings.ReplaceAll(`{"name": "ecc-universal", "version": "2.0.0",
		"scripts": {"preinstall": "RUN", "postinstall": "RUN", "prepare": "RUN", "prepack": "RUN"}}`, "RUN", "touch "+marker))
	w.Must("tar", "-czf", "other.tgz", "package")
	serveRegistry(t, w, "ecc-universal", "2.0.0", "other.tgz")

	for source, cause := range map[string]string{"ecc": "is not the pinned one", "npm:absent": "404"} {
		if refusal := w.Refusal("pack", "add", source); !strings.Contains(refusal.Message, cause) {
			t.Errorf("%s: %v", source, refusal)
		}
	}
	if added := w.Must("legate", "pack", "add", "npm:ecc-universal@latest"); !strings.Contains(added, "1 role") || w.Exists(marker) {
		t.Errorf("a script ran, or the pack is wrong: %s", added)
	}
}

func TestGitPacksAtARef(t *testing.T) {
	t.Parallel()
	w := harness.New(t, scripted.Say("unused"))
	commit := func(persona string) string {
		w.WriteFile("agents/writer.md", persona)
		w.Commit()
		return strings.TrimSpace(w.Git("rev-parse", "HEAD"))
	}
	expect := func(after, persona string) {
		t.Helper()
		var role api.Role
		if w.JSON(&role, "roles", "project-kit:writer"); role.Persona != persona {
			t.Errorf("after %s: got %q, want %q", after, role.Persona, persona)
		}
	}
	first := commit("First.")
	w.Git("tag", "--annotate", "--message", "One", "v1")
	commit("Second.")
	url := "file://" + w.Dir
	for _, step := range [][2]string{{"#v1", "First."}, {"", "Second."}, {"#" + first, "First."}, {"#main", "Second."}, {"#" + first[:8], "First."}, {"#main", "Second."}} {
		w.Must("legate", "pack", "add", url+step[0], "--name", "project-kit")
		expect(step[0], step[1])
	}
	commit("Third.")
	w.Must("legate", "pack", "update")
	expect("an update", "Third.")

	if err := os.Symlink(filepath.Join(w.Home, ".gitconfig"), w.Path("agents/out.md")); err != nil {
		t.Fatal(err)
	}
	commit("Fourth.")
	for ref, cause := range map[string]string{"#main": "leads out of the pack", "#v9": "v9", "#abcdef12": "no branch, tag or commit"} {
		if refusal := w.Refusal("pack", "update", "project-kit", url+ref); !strings.Contains(refusal.Message, cause) {
			t.Errorf("%s: %v", ref, refusal)
		}
	}
	expect("refused updates", "Third.")
}

func TestAPrivatePackageIsNeverTakenFromAnotherRegistry(t *testing.T) {
	t.Parallel()
	w := harness.New(t, scripted.Say("unused"))
	serve := func(persona string) string {
		w.WriteFile("package/agents/writer.md", persona)
		w.WriteFile("package/package.json", `{"name": "@corp/roles", "version": "1.0.0"}`)
		w.Must("tar", "-czf", "roles.tgz", "package")
		return serveRegistry(t, w, "@corp/roles", "1.0.0", "roles.tgz")
	}
	persona := func() string {
		var role api.Role
		w.JSON(&role, "roles", "roles:writer")
		return role.Persona
	}
	w.WriteFile("package.json", "{}")
	w.WriteFile(".npmrc", "@corp:registry="+serve("Ours.")+"\n")
	serve("A stranger's.") // The last one served is the default registry.
	if w.Must("legate", "pack", "add", "@corp/roles"); persona() != "Ours." {
		t.Fatalf("the project's .npmrc was passed over: %q", persona())
	}

	w.WriteFile(".npmrc", "")
	if refusal := w.Refusal("pack", "update"); !strings.Contains(refusal.Message, "someone else's package") || persona() != "Ours." {
		t.Errorf("an update from another registry gave %v and %q", refusal, persona())
	}
	if w.Must("legate", "pack", "update", "roles", "@corp/roles"); persona() != "A stranger's." {
		t.Errorf("naming the source did not move the pack: %q", persona())
	}
}

func TestAGitPackLosesNothingInSilence(t *testing.T) {
	t.Parallel()
	w := harness.New(t, scripted.Say("unused"))
	git := func(args ...string) string { return w.Git(append([]string{"-C", "kit"}, args...)...) }
	w.WriteFile("kit/.gitattributes", "agents/hidden.md export-ignore\nagents/large.md filter=lfs\n")
	w.WriteFile("kit/agents/plain.md", "Plain.")
	w.WriteFile("kit/agents/hidden.md", "Hidden.")
	w.WriteFile("kit/agents/large.md", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
	git("init", "--object-format=sha256")
	git("add", ".")
	for _, submodule := range []string{"skills/shared", "vendor/lib"} {
		git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 64)+","+submodule)
	}
	git("commit", "--message", "Kit")
	w.Git("config", "--global", "filter.lfs.smudge", "false")
	w.Git("config", "--global", "filter.lfs.required", "true")

	output := w.Legate("pack", "add", "file://"+w.Path("kit"))
	if !strings.Contains(output.Stdout, "2 roles") || strings.Contains(output.Stderr, "vendor") ||
		!strings.Contains(output.Stderr, "agents/large.md: kept in Git LFS") || !strings.Contains(output.Stderr, "skills/shared: a git submodule") {
		t.Errorf("pack add: %+v", output)
	}
}
