package worktree

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
)

func TestWithoutGit(t *testing.T) {
	dir, depot := t.TempDir(), Open(Options{Dir: t.TempDir()})
	defer depot.Close()
	write := func(names ...string) {
		for _, name := range names {
			if err := writeFile("", dir, name); err != nil {
				t.Fatal(err)
			}
		}
	}
	write("old", ".git/HEAD")
	for stampOf(filepath.Join(dir, ".git/HEAD")).Changed <= stampOf(filepath.Join(dir, "old")).Changed {
		write(".git/HEAD") // until the clock of file times has moved on
	}
	work := depot.Work("a")
	if err := work.BeginTurn(t.Context(), Access{}, Turn{Number: 1, Dir: dir}); err != nil {
		t.Fatal(err)
	}
	write("a/new", "node_modules/m/index.js")
	changed, err := work.EndTurn(t.Context(), Access{}, 1, false, nil)
	if err != nil || !slices.Equal(changed.Files, []string{"a/new"}) || !strings.Contains(changed.Inexact, "install git") {
		t.Errorf("got %+v, %v", changed, err)
	}
	if _, err := work.EndTurn(t.Context(), Access{}, 2, false, nil); !api.Is(err, api.InvalidInput) {
		t.Errorf("a turn that never began: %v", err)
	}
	if _, err := depot.Create(t.Context(), Access{}, "b", dir, filepath.Join(t.TempDir(), "tree"), ""); !api.Is(err, api.InvalidInput) || !strings.Contains(err.Error(), "install git") {
		t.Errorf("Create: %v", err)
	}
}

func rawChange(path string) string {
	return fmt.Sprintf(":000000 100644 %040d %040d A\x00%s\x00", 0, 1, path)
}

func TestChangesOutsideTheProjectAreRefused(t *testing.T) {
	for _, path := range []string{"../a", "/a", "a/../../b", ".git/hooks/pre-commit", "lib/.GIT/config", "GIT~1/config", ".git./config", "."} {
		if _, err := parseChanges(rawChange(path)); !api.Is(err, api.PermissionDenied) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if changes, err := parseChanges(rawChange(".github/a b\n")); err != nil || changes[0].Path != ".github/a b\n" {
		t.Errorf("got %v, %v", changes, err)
	}
}

func FuzzGitOutput(f *testing.F) {
	f.Add(rawChange("a/b"))
	f.Fuzz(func(t *testing.T, output string) {
		changes, _ := parseChanges(output)
		for _, c := range changes {
			if !filepath.IsLocal(c.Path) || strings.Contains("/"+c.Path+"/", "/.git/") {
				t.Fatalf("accepted %q", c.Path)
			}
		}
	})
}
