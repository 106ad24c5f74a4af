package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"legate/internal/api"
)

func TestReplacedFolderGetsNewProcesses(t *testing.T) {
	r := newRig(t)
	first := r.ask("!pid")
	must(t, os.Rename(r.dir, r.dir+".old"))
	must(t, os.Mkdir(r.dir, 0o700))

	equal(t, "the warm process being kept", r.send(first.ID, "!pid").Text == first.Text, false)
	r.wantDone(r.ask("!sh echo new > made.txt"))
	_, err := os.Stat(filepath.Join(r.dir, "made.txt"))
	must(t, err)
}

func TestFolderSwappedForALinkIsRefused(t *testing.T) {
	r := newRig(t, "limits: {concurrent: 1}")
	inner := filepath.Join(r.dir, "inner")
	must(t, os.Mkdir(inner, 0o700))
	warm := r.run(api.RunRequest{Task: "x", Cwd: inner})
	ahead := r.busy(r.user, api.RunRequest{})
	queued := r.start(r.user, api.RunRequest{Task: "x", Cwd: inner})
	must(t, os.Rename(inner, inner+".old"))
	must(t, os.Symlink(r.dir, inner))
	r.stop(ahead.ID)

	r.wantFailed(r.wait(queued), api.PermissionDenied)
	r.wantFailed(r.send(warm.ID, "x"), api.PermissionDenied)
}
