package worktree

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/files"
)

func TestWithoutGit(t *testing.T) {
	dir, depot := t.TempDir(), Open(Options{Dir: t.TempDir()})
	defer depot.Close()
	write := func(names ...string) {
		for _, name := range names {
			if err := files.WriteText("", dir, name); err != nil {
				t.Fatal(err)
			}
		}
	}
	write("old", ".git/HEAD")
	for files.StampOf(filepath.Join(dir, ".git/HEAD")).Changed <= files.StampOf(filepath.Join(dir, "old")).Changed {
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
