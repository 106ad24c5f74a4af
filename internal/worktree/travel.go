package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
	"legate/internal/git/objects"
	"legate/internal/sets"
	"legate/internal/worktree/snapshot"
)

// Manifest names a checkout's contents by their git objects, from which another
// machine can rebuild it. History and ignored files stay behind.
type Manifest struct {
	// Head is the latest commit, if there is one, and Files the tree of what is on disk.
	Head  string `json:"head,omitempty"`
	Files string `json:"files"`
	// Dir is the child's folder within the checkout, with slashes.
	Dir string `json:"dir"`
	// Branch is the full name of the current branch, if there is one.
	Branch string `json:"branch,omitempty"`
	// Name and Email say who commits.
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	// Sparse says that the files of Head which Files lacks are left out, apart from those in Deleted.
	Sparse  bool     `json:"sparse,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
}

// Weigh returns the bytes in the files that a checkout of dir's repository would hold.
func (d *Depot) Weigh(ctx context.Context, env []string, dir string) (size int64, err error) {
	repo, ok := git.Find(files.RepoRoot(files.Resolve(dir)), env)
	if !ok {
		return 0, api.Errorf(api.InvalidInput, "a folder travels to a worker as a git repository, and %s is not in one: run `git init` there, or run the child on this machine", dir)
	}
	if err := d.checkRoot(repo.Dir); err != nil {
		return 0, err
	}
	entries, err := repo.List(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for _, name := range entries {
		file := files.StampOf(filepath.Join(repo.Dir, name))
		if !file.Mode.IsDir() {
			size += file.Size
		} else if _, inner := git.Find(filepath.Join(repo.Dir, name), env); inner && git.IsPlainPath(strings.TrimSuffix(name, "/")) {
			more, _ := d.Weigh(ctx, env, filepath.Join(repo.Dir, name)) // a broken one fails when it is packed
			size += more
		}
	}
	return size, err
}

// Manifest describes the checkout for a worker that does not have it yet, and lists the objects that this takes.
func (w Work) Manifest(ctx context.Context, a Access) (m Manifest, objects []string, err error) {
	objects, err = operate(ctx, w, a, func(op *operation) (objects []string, err error) {
		if m, err = op.manifest(ctx); err != nil {
			return nil, err
		}
		tips := slices.DeleteFunc([]string{m.Head, m.Files}, func(id string) bool { return id == "" })
		// A partial clone lacks the blobs outside its sparse checkout.
		if objects, err = op.store.Git().ReadingLines(tips).IDs(ctx, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin", "--no-walk"); err != nil {
			return nil, err
		}
		op.Agreed, op.ParcelRefs = m.Files, map[string]string{git.Head: m.Head}
		return objects, op.save(record.Synced)
	})
	return m, objects, err
}

func (op *operation) manifest(ctx context.Context) (m Manifest, err error) {
	p, err := op.current(ctx)
	if err != nil {
		return m, err
	}
	own, _ := op.own("")
	s, err := readSeed(ctx, own)
	if err != nil {
		return m, err
	}
	inside, _ := filepath.Rel(op.Path, op.Dir) // Dir is below Path
	m = Manifest{Head: s.refs.Commit(), Files: p.Tree, Dir: filepath.ToSlash(inside), Name: s.config.Get("user.name"), Email: s.config.Get("user.email"), Sparse: op.Sparse}
	if !git.IsID(s.refs.Head) {
		m.Branch = s.refs.Head
	}
	if err := op.takeCommits(ctx, m.Head); err != nil || !m.Sparse {
		return m, err
	}
	skipped, err := op.skipped()
	missing, diffErr := op.missingFrom(ctx, m)
	m.Deleted = slices.DeleteFunc(missing, func(name string) bool { return skipped[name] })
	return m, cmp.Or(err, diffErr)
}

// missingFrom lists the files of a manifest's Head that its Files lack.
func (op *operation) missingFrom(ctx context.Context, m Manifest) ([]string, error) {
	changes, err := op.store.Diff(ctx, m.Head, m.Files)
	return git.Paths(slices.DeleteFunc(changes, func(c git.Change) bool { return !c.After.Absent() })), err
}

// Pack returns a git pack of objects that Manifest listed.
func (w Work) Pack(ctx context.Context, a Access, objects []string) ([]byte, error) {
	return operate(ctx, w, a, func(op *operation) ([]byte, error) {
		return op.store.Git().ReadingLines(objects).Output(ctx, "pack-objects", "--quiet", "--stdout")
	})
}

// Cache is the path of a bare repository that holds the objects which another machine has sent of one project.
type Cache string

// Add stores a pack that belongs to the manifest. Calls on one Cache must not overlap.
func (c Cache) Add(ctx context.Context, env []string, m Manifest, pack []byte) error {
	s := &objects.Store{Dir: string(c), Shallow: filepath.Join(string(c), "shallow"), Env: env}
	if err := s.Create(git.FormatOf(m.Files)); err != nil {
		return err
	}
	return s.Git().Reading(pack).Run(ctx, "index-pack", "--stdin")
}

// CreateFrom rebuilds a manifest's checkout at path, from the objects in a cache.
func (d *Depot) CreateFrom(ctx context.Context, a Access, id string, c Cache, m Manifest, path string) (Info, error) {
	if !git.IsID(m.Files) || m.Head != "" && !git.IsID(m.Head) || !filepath.IsLocal(m.Dir) || m.Branch != "" && !git.IsRefName(m.Branch) {
		return Info{}, git.ErrMalformed
	}
	fresh := state{Head: m.Head, Agreed: m.Files}
	s := seed{refs: git.Refs{Head: cmp.Or(m.Branch, m.Head, git.BranchPrefix+"main"), Tips: map[string]string{}}}
	if m.Head != "" {
		if fresh.Known, s.shallow = []string{m.Head}, m.Head+"\n"; m.Branch != "" {
			s.refs.Tips[m.Branch] = m.Head
		}
	}
	if m.Name != "" && m.Email != "" {
		s.config = git.Settings{{Key: "user.name", Value: m.Name}, {Key: "user.email", Value: m.Email}}
	}
	a.Hidden = nil // the cache is the worker's own
	return d.build(a, id, fresh, path, m.Dir, string(c), git.FormatOf(m.Files), func(op *operation) error {
		if err := cmp.Or(op.link(string(c), true), op.store.EndHistoryAt(fresh.Known...)); err != nil {
			return err
		}
		if m.Sparse {
			missing, err := op.missingFrom(ctx, m)
			if err != nil {
				return err
			}
			deleted := sets.Of(m.Deleted)
			s.skipped = slices.DeleteFunc(missing, func(name string) bool { return deleted[name] })
			// With a remote that promises them, git commits without the blobs that were left out.
			s.config = append(s.config, git.Setting{Key: "remote.origin.promisor", Value: "true"}, git.Setting{Key: "remote.origin.url", Value: os.DevNull})
		}
		return op.unpack(ctx, snapshot.Snapshot{Tree: m.Files}, s)
	})
}
