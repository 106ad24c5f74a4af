package harness

import (
	_ "embed"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// releasedCommit is the last release. e2e/run reads the same file.
//
//go:embed released.commit
var releasedCommit string

// ReleasedSource extracts the last release from this repository's history, into
// a folder that lasts until the test ends.
func ReleasedSource(t testing.TB) (dir string) {
	t.Helper()
	commit, archive := strings.TrimSpace(releasedCommit), filepath.Join(t.TempDir(), "released.tar")
	root, err := exec.Command("git", "rev-parse", "--show-toplevel").Output()
	if err != nil {
		t.Fatalf("the released commit %s comes from git's history, so run this in a clone: %v", commit, err)
	}
	if output, err := exec.Command("git", "-C", strings.TrimSpace(string(root)), "archive", "--output", archive, commit).CombinedOutput(); err != nil {
		t.Fatalf("this clone lacks the released commit %s: run `git fetch --unshallow` (%v)\n%s", commit, err, output)
	}
	dir = t.TempDir()
	if output, err := exec.Command("tar", "--directory", dir, "-xf", archive).CombinedOutput(); err != nil {
		t.Fatalf("extracting %s: %v\n%s", commit, err, output)
	}
	return dir
}
