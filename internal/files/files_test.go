package files_test

import (
	"os"
	"path/filepath"
	"testing"

	"legate/internal/files"
)

func TestInsideComparesWholeNames(t *testing.T) {
	for path, want := range map[string]bool{"/a/b": true, "/a/b/..c": true, "/x/y": true, "/a/bc": false, "/a": false, "/a/b/../c": false, "b": false} {
		if got := files.Inside(path, "/a/b", "/x"); got != want {
			t.Errorf("Inside(%q) is %v", path, got)
		}
	}
}

func TestALinkIsResolvedAndWrittenThrough(t *testing.T) {
	root := files.Resolve(t.TempDir())
	target, link := filepath.Join(root, "repo", "settings"), filepath.Join(root, "link")
	must(t, files.Replace(target, []byte("old"), 0o640))
	must(t, os.Mkdir(filepath.Join(root, "repo", ".git"), 0o700))
	must(t, os.Symlink(target, link))
	must(t, os.Symlink("repo", filepath.Join(root, "alias")))

	must(t, files.Write(link, []byte("new")))
	data, err := os.ReadFile(target)
	must(t, err)
	info, err := os.Stat(target)
	must(t, err)
	if string(data) != "new" || info.Mode().Perm() != 0o640 {
		t.Errorf("the link's target holds %q with mode %v", data, info.Mode())
	}
	missing := files.Resolve(filepath.Join(root, "alias", "not", "yet"))
	if want := filepath.Join(root, "repo", "not", "yet"); missing != want {
		t.Errorf("a missing path resolves to %s, want %s", missing, want)
	}
	if got := files.RepoRoot(missing); got != filepath.Join(root, "repo") {
		t.Errorf("the repository's root is %s", got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
