package sandbox

import (
	"path/filepath"
	"slices"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
)

// grants lists what a child below api.Full may write, caches aside.
func grants(r Request) ([]string, error) {
	paths := append([]string{asFolder(r.Work)}, r.Agent.Writable...)
	// A worktree lies in Work. Granting it again would follow the child's own links.
	if r.Permission == api.Workspace && !files.Inside(r.Dir, r.Work) {
		if target := r.seen.resolve(r.Dir); target != filepath.Clean(r.Dir) {
			return nil, api.Errorf(api.PermissionDenied, "the child's folder %s is now a link to %s: put the folder back, or start a new child there", r.Dir, target)
		}
		paths = append(paths, r.Dir)
		if r.GitFolder != "" && r.GitFolder == findRepository(r.seen, r.Dir, r.Paths).common {
			paths = append(paths, r.GitFolder)
		}
	}
	if r.Permission == api.Workspace {
		for _, path := range r.Opened {
			if target := r.seen.resolve(path); target != filepath.Clean(path) {
				return nil, api.Errorf(api.PermissionDenied, "the writable path %s is now a link to %s: put it back, or start a new child", path, target)
			}
		}
		paths = slices.Concat(paths, r.Extra, r.Opened)
	}
	own := ownFiles(r)
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return nil, api.Errorf(api.InvalidInput, "the writable path %q must be absolute, or start with ~", path)
		}
		if exposed := own.exposedBy(path); exposed != "" {
			return nil, api.Errorf(api.PermissionDenied,
				"a %s child may not write %s, since it could then change legate's own %s and lift its limits: use a narrower folder or another permission, or move LEGATE_HOME",
				r.Permission, filepath.Clean(path), exposed)
		}
	}
	return paths, nil
}

// legateFiles are the paths whose writer has the user's authority.
type legateFiles struct {
	// paths has each as named and as resolved, since either may be a link.
	paths []string
	state string
	seen  resolver
}

func ownFiles(r Request) legateFiles {
	own, p := legateFiles{seen: r.seen}, r.Paths
	own.state = own.seen.resolve(p.State)
	for _, path := range []string{p.File(), filepath.Join(p.Config, "roles"), filepath.Join(p.Config, "skills"), p.State} {
		if filepath.IsAbs(path) {
			own.paths = append(own.paths, own.seen.resolve(path), own.seen.resolveFolderOf(path), path)
		}
	}
	return own
}

// exposedBy returns a path of legate's that writing to the given one could change, or "".
func (own legateFiles) exposedBy(path string) string {
	path = own.seen.resolve(path)
	if config.InWorkFolder(own.state, path) {
		return ""
	}
	for _, protected := range own.paths {
		if files.Inside(protected, path) || files.Inside(path, protected) {
			return protected
		}
	}
	return ""
}

// outermost drops each path that is named below another. The other covers it,
// and if it is a link to somewhere else, the child may have made that link.
func outermost(seen resolver, paths []string) []string {
	roots := seen.resolveAll(paths)
	for _, path := range paths {
		roots = append(roots, filepath.Clean(path))
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return files.Inside(filepath.Dir(filepath.Clean(path)), roots...)
	})
}
