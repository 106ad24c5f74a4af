package old

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/proc"
)

// The ledger is a second repository beside the checkout, in which legate takes
// snapshots of its files. So the changes are found whatever the child does to
// its own repository: commit, stash, rebase or delete it.
func (t Tree) ledgerPath() string { return t.Path + ".base" }

// exactBytes turns off every conversion, so that a snapshot holds what is on disk.
const exactBytes = "* -text -filter -ident -working-tree-encoding\n"

// snapshots lets one snapshot run at a time in each ledger, which has one index.
var snapshots keyedLock

func (t Tree) ledger(launch proc.Launcher) git {
	return git{launch: launch, dir: t.Path, options: []string{"--git-dir=" + t.ledgerPath(), "--work-tree=."}}
}

// openLedger creates the ledger, and returns its first snapshot.
func (t Tree) openLedger(ctx context.Context, launch proc.Launcher, files []string) (string, error) {
	if _, err := (git{launch: launch, dir: t.Path}).run(ctx, "clone", "--quiet", "--shared", "--bare", "--template=", "--", t.Source, t.ledgerPath()); err != nil {
		return "", err
	}
	if err := writeSetting([]byte(exactBytes), t.ledgerPath(), "info", "attributes"); err != nil {
		return "", err
	}
	ledger := t.ledger(launch)
	if err := ledger.track(ctx, files); err != nil {
		return "", err
	}
	return ledger.writeTree(ctx)
}

// track adds files whether or not they are ignored or lie in another repository.
func (g git) track(ctx context.Context, files []string) error {
	if len(files) == 0 {
		return nil
	}
	_, err := g.feed(ctx, []byte(strings.Join(files, "\x00")+"\x00"), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}

func (g git) writeTree(ctx context.Context) (string, error) {
	output, err := g.run(ctx, "write-tree")
	id := strings.TrimSpace(output)
	if err == nil && !isObjectID(id) {
		return "", errMalformed
	}
	return id, err
}

// change is a file that differs between the base and a snapshot.
type change struct {
	path string
	// before and after have no content until load has fetched it.
	before, after version
}

// changes takes a snapshot, and compares the base with it.
func (t Tree) changes(ctx context.Context, confined proc.Launcher) (snapshot string, changes []change, err error) {
	defer snapshots.lock(t.Path)()
	_ = removeStaleLock(t.ledgerPath())
	ledger := t.ledger(confined)
	// "git add" would record a repository that the child made as a mere pointer.
	untracked, err := ledger.paths(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return "", nil, err
	}
	inner, err := ledger.expand(ctx, slices.DeleteFunc(untracked, func(entry string) bool { return !strings.HasSuffix(entry, "/") }))
	if err != nil {
		return "", nil, err
	}
	if err := ledger.track(ctx, inner); err != nil {
		return "", nil, err
	}
	if _, err := ledger.run(ctx, "add", "--all"); err != nil {
		return "", nil, err
	}
	if snapshot, err = ledger.writeTree(ctx); err != nil {
		return "", nil, err
	}
	raw, err := ledger.run(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", t.Base, snapshot)
	if err != nil {
		return "", nil, err
	}
	changes, err = parseChanges(raw)
	return snapshot, changes, err
}

// removeStaleLock clears what a snapshot that was killed leaves behind.
func removeStaleLock(ledger string) error {
	root, err := os.OpenRoot(filepath.Dir(ledger))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return root.Remove(filepath.Join(filepath.Base(ledger), "index.lock"))
}

// Diff returns the child's changes since the base, committed or not, as a patch
// that git can apply, and the files in it. Paths start at the repository's root.
func (t Tree) Diff(ctx context.Context, confined proc.Launcher) (patch string, files []string, err error) {
	snapshot, changes, err := t.changes(ctx, confined)
	if err != nil || len(changes) == 0 {
		return "", nil, err
	}
	patch, err = t.ledger(confined).run(ctx, "diff-tree", "-r", "--patch", "--binary", "--find-renames", t.Base, snapshot)
	return patch, pathsOf(changes), err
}

func pathsOf(changes []change) []string {
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.path)
	}
	return paths
}
