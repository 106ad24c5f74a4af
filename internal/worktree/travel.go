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
	repo, ok := findRepository(files.RepoRoot(files.Resolve(dir)), env)
	if !ok {
		return 0, api.Errorf(api.InvalidInput, "a folder travels to a worker as a git repository, and %s is not in one: run `git init` there, or run the child on this machine", dir)
	}
	if err := d.checkRoot(repo.dir); err != nil {
		return 0, err
	}
	entries, err := repo.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for _, name := range entries {
		file := stampOf(filepath.Join(repo.dir, name))
		if !file.Mode.IsDir() {
			size += file.Size
		} else if _, inner := findRepository(filepath.Join(repo.dir, name), env); inner && isPlainPath(strings.TrimSuffix(name, "/")) {
			more, _ := d.Weigh(ctx, env, filepath.Join(repo.dir, name)) // a broken one fails when it is packed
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
		if objects, err = op.store.git().readingLines(tips).ids(ctx, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin", "--no-walk"); err != nil {
			return nil, err
		}
		op.Agreed, op.ParcelRefs = m.Files, map[string]string{headRef: m.Head}
		return objects, op.save(synced)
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
	m = Manifest{Head: s.refs.commit(), Files: p.Tree, Dir: filepath.ToSlash(inside), Name: s.config.get("user.name"), Email: s.config.get("user.email"), Sparse: op.Sparse}
	if !isObjectID(s.refs.Head) {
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
	changes, err := op.store.diff(ctx, m.Head, m.Files)
	return pathsOf(slices.DeleteFunc(changes, func(c change) bool { return !c.After.absent() })), err
}

// Pack returns a git pack of objects that Manifest listed.
func (w Work) Pack(ctx context.Context, a Access, objects []string) ([]byte, error) {
	return operate(ctx, w, a, func(op *operation) ([]byte, error) {
		return op.store.git().readingLines(objects).output(ctx, "pack-objects", "--quiet", "--stdout")
	})
}

// Cache is the path of a bare repository that holds the objects which another machine has sent of one project.
type Cache string

// Add stores a pack that belongs to the manifest. Calls on one Cache must not overlap.
func (c Cache) Add(ctx context.Context, env []string, m Manifest, pack []byte) error {
	s := &store{dir: string(c), shallow: filepath.Join(string(c), "shallow"), env: env}
	if err := s.create(formatOf(m.Files)); err != nil {
		return err
	}
	return s.git().reading(pack).run(ctx, "index-pack", "--stdin")
}

// CreateFrom rebuilds a manifest's checkout at path, from the objects in a cache.
func (d *Depot) CreateFrom(ctx context.Context, a Access, id string, c Cache, m Manifest, path string) (Info, error) {
	if !isObjectID(m.Files) || m.Head != "" && !isObjectID(m.Head) || !filepath.IsLocal(m.Dir) || m.Branch != "" && !isRefName(m.Branch) {
		return Info{}, errMalformed
	}
	fresh := state{Head: m.Head, Agreed: m.Files}
	s := seed{refs: refs{Head: cmp.Or(m.Branch, m.Head, branchPrefix+"main"), Tips: map[string]string{}}}
	if m.Head != "" {
		if fresh.Known, s.shallow = []string{m.Head}, m.Head+"\n"; m.Branch != "" {
			s.refs.Tips[m.Branch] = m.Head
		}
	}
	if m.Name != "" && m.Email != "" {
		s.config = settings{{key: "user.name", value: m.Name}, {key: "user.email", value: m.Email}}
	}
	a.Hidden = nil // the cache is the worker's own
	return d.build(a, id, fresh, path, m.Dir, string(c), formatOf(m.Files), func(op *operation) error {
		if err := cmp.Or(op.link(string(c), true), op.endHistoryAt(fresh.Known...)); err != nil {
			return err
		}
		if m.Sparse {
			missing, err := op.missingFrom(ctx, m)
			if err != nil {
				return err
			}
			deleted := setOf(m.Deleted)
			s.skipped = slices.DeleteFunc(missing, func(name string) bool { return deleted[name] })
			// With a remote that promises them, git commits without the blobs that were left out.
			s.config = append(s.config, setting{key: "remote.origin.promisor", value: "true"}, setting{key: "remote.origin.url", value: os.DevNull})
		}
		return op.unpack(ctx, snapshot{Tree: m.Files}, s)
	})
}

// isRefName keeps out what could not stand on a line of its own in git's files. Git checks the rest.
func isRefName(name string) bool {
	return strings.HasPrefix(name, "refs/") && !strings.Contains(name, "..") && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' })
}
