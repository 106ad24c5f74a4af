package old

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"legate/internal/api"
	"legate/internal/proc"
)

// Snapshot names a checkout's contents by their git objects, from which
// another machine can rebuild it. History stays behind.
type Snapshot struct {
	// Head is the latest commit, if there is one, and Files the tree of what is on disk.
	Head  string `json:"head,omitempty"`
	Files string `json:"files"`
	// Dir is the child's folder within the checkout, with slashes.
	Dir string `json:"dir"`
}

// Weigh returns the bytes in the files that a checkout of dir's repository would hold.
func Weigh(ctx context.Context, dir string, caller proc.Launcher) (size int64, err error) {
	source := Root(dir)
	if !hasDotGit(source) {
		return 0, api.Errorf(api.InvalidInput, "a folder travels to a worker as a git repository, and %s is not in one: run `git init` there, or run the child on this machine", dir)
	}
	files, err := git{launch: caller, dir: source, options: []string{"--work-tree=."}}.files(ctx)
	for _, name := range files {
		if info, err := os.Lstat(filepath.Join(source, name)); err == nil {
			size += info.Size()
		}
	}
	return size, err
}

// Snapshot describes the checkout as it is, and lists the objects that this takes.
func (t Tree) Snapshot(ctx context.Context, launch proc.Launcher) (snapshot Snapshot, objects []string, err error) {
	if snapshot.Files, _, err = t.changes(ctx, launch); err != nil {
		return snapshot, nil, err
	}
	inside, err := filepath.Rel(t.Path, t.Dir)
	if err != nil {
		return snapshot, nil, err
	}
	// The commit comes first, and is missing where nothing was ever committed.
	listing, err := t.ledger(launch).run(ctx, "rev-list", "--objects", "--no-object-names", "--no-walk", "--ignore-missing", "HEAD", snapshot.Files, "--")
	if objects = strings.Fields(listing); len(objects) > 0 && objects[0] != snapshot.Files {
		snapshot.Head = objects[0]
	}
	snapshot.Dir = filepath.ToSlash(inside)
	return snapshot, objects, err
}

// Pack returns a git pack of the objects.
func (t Tree) Pack(ctx context.Context, launch proc.Launcher, objects []string) ([]byte, error) {
	return t.ledger(launch).feed(ctx, []byte(strings.Join(objects, "\n")+"\n"), "pack-objects", "--quiet", "--stdout")
}

// Restore makes the checkout hold a Snapshot's Files with a patch applied,
// whatever it held before. Doing so twice changes nothing more.
func (t Tree) Restore(ctx context.Context, launch proc.Launcher, files string, patch []byte) error {
	if !isObjectID(files) {
		return errMalformed
	}
	defer snapshots.lock(t.Path)()
	_ = removeStaleLock(t.ledgerPath())
	index := filepath.Join(t.ledgerPath(), "incoming")
	_ = os.Remove(index + ".lock") // left if an earlier try was killed
	aside := t.ledger(func(command proc.Command) (proc.Process, error) {
		command.Env = append(command.Env, "GIT_INDEX_FILE="+index)
		return launch(command)
	})
	_, err := aside.run(ctx, "read-tree", files)
	if err == nil && len(patch) > 0 {
		_, err = aside.feed(ctx, patch, "apply", "--cached", "--whitespace=nowarn")
	}
	if err == nil {
		files, err = aside.writeTree(ctx)
	}
	if err == nil {
		_, err = t.ledger(launch).run(ctx, "read-tree", "--reset", "-u", files)
	}
	return err
}
