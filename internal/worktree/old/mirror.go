package old

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"legate/internal/proc"
)

// Mirror is the path of a bare repository that holds the objects which another
// machine has sent of one project.
type Mirror string

// Add stores a pack that belongs to the snapshot.
func (m Mirror) Add(ctx context.Context, launch proc.Launcher, snapshot Snapshot, pack []byte) error {
	if err := os.MkdirAll(string(m), 0o700); err != nil {
		return err
	}
	mirror := git{launch: launch, dir: string(m)}
	if _, err := mirror.run(ctx, snapshot.initArgs("--bare", ".")...); err != nil {
		return err
	}
	mirror.options = []string{"--git-dir=."}
	_, err := mirror.feed(ctx, pack, "index-pack", "--stdin")
	return err
}

// Checkout rebuilds a snapshot at path, as a repository that borrows the mirror's objects.
func (m Mirror) Checkout(ctx context.Context, launch proc.Launcher, snapshot Snapshot, path string) (Tree, error) {
	if !isObjectID(snapshot.Files) || snapshot.Head != "" && !isObjectID(snapshot.Head) || !filepath.IsLocal(snapshot.Dir) {
		return Tree{}, errMalformed
	}
	t := Tree{Path: path, Dir: filepath.Join(path, snapshot.Dir), Base: snapshot.Files}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return t, err
	}
	own, dotGit := git{launch: launch, dir: path}, filepath.Join(path, ".git")
	for _, args := range [][]string{snapshot.initArgs("."), snapshot.initArgs("--bare", t.ledgerPath())} {
		if _, err := own.run(ctx, args...); err != nil {
			return t, err
		}
	}
	borrowed := filepath.Join(string(m), "objects")
	settings := map[string]string{
		filepath.Join(dotGit, "objects", "info", "alternates"):         borrowed,
		filepath.Join(t.ledgerPath(), "objects", "info", "alternates"): borrowed,
		filepath.Join(t.ledgerPath(), "info", "attributes"):            exactBytes,
	}
	if snapshot.Head != "" {
		settings[filepath.Join(dotGit, "HEAD")], settings[filepath.Join(dotGit, "shallow")] = snapshot.Head+"\n", snapshot.Head+"\n"
	}
	for file, text := range settings {
		if err := writeSetting([]byte(text), file); err != nil {
			return t, err
		}
	}
	if _, err := t.ledger(launch).run(ctx, "read-tree", "--reset", "-u", snapshot.Files); err != nil {
		return t, err
	}
	if snapshot.Head != "" {
		if _, err := own.run(ctx, "read-tree", snapshot.Head); err != nil {
			return t, err
		}
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return t, err
	}
	return t, errors.Join(root.MkdirAll(snapshot.Dir, 0o777), root.Close())
}

func (s Snapshot) initArgs(rest ...string) []string {
	format := "sha1"
	if len(s.Files) > 40 {
		format = "sha256"
	}
	return append([]string{"init", "--quiet", "--template=", "--object-format=" + format}, rest...)
}
