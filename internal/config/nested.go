package config

import (
	"os"
	"path/filepath"
	"strings"
)

// A sandbox shows a child only the folders that exist at its start. So the
// folders of a tree's descendants lie inside its root's records, which the whole
// tree can read, and a link in the state's "nested" folder names each one's root.
const descendantsFolder = "descendants"

func (p Paths) rootLink(child string) string { return filepath.Join(p.State, "nested", child) }

// Nest makes Work and Records give folders below the root's. Call it before either exists.
func (p Paths) Nest(child, root string) error {
	if err := os.MkdirAll(filepath.Dir(p.rootLink(child)), 0o700); err != nil {
		return err
	}
	return os.Symlink(root, p.rootLink(child))
}

// Unnest forgets a child whose folders have been removed.
func (p Paths) Unnest(child string) error { return os.RemoveAll(p.rootLink(child)) }

// base returns the folder that holds a child's work/ and records/.
func (p Paths) base(child string) string {
	if root, err := os.Readlink(p.rootLink(child)); err == nil {
		return filepath.Join(p.State, "records", root, descendantsFolder)
	}
	return p.State
}

// InWorkFolder reports whether a path lies in some child's work folder, in the given state
// folder. A readonly child's worktree counts too, although it is kept with the records.
func InWorkFolder(state, path string) bool {
	relative, err := filepath.Rel(state, path)
	names := strings.Split(filepath.ToSlash(relative), "/")
	if len(names) > 3 && names[0] == "records" && names[2] == descendantsFolder {
		names = names[3:]
	}
	return err == nil && (len(names) > 1 && names[0] == "work" || len(names) > 2 && names[0] == "records" && names[2] == "tree") && !strings.HasPrefix(names[1], ".")
}

// AgentFolders holds the folders that a child sees in place of its agent's own.
// No sandbox shows it whole, since an agent may write its key there.
func (p Paths) AgentFolders(child string) string {
	return filepath.Join(p.State, "work", ".agents", child)
}
