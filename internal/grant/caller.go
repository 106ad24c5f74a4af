package grant

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/policy"
	"legate/internal/store"
)

// Caller is an api.Caller whose claims have been turned into an authority.
type Caller struct {
	api.Caller
	Authority policy.Authority
	// Chain is set when a child calls: that child's grant, then its ancestors'.
	Chain []*store.Grant
}

// NewCaller works out a caller's authority. A child that calls takes its
// owner, ceiling and folder from its grant, whatever it claims.
func NewCaller(claimed api.Caller, chain []*store.Grant, inHost bool) Caller {
	who := Caller{Caller: claimed, Chain: chain}
	who.Authority = policy.Authority{Child: who.Child, Owner: who.Owner, Ceiling: cmp.Or(who.Ceiling, api.Full)}
	if len(chain) == 0 {
		return who
	}
	self := chain[0]
	who.Owner, who.Roots, who.Host = self.Owner, nil, ""
	if inHost {
		who.Host = self.Host // no other child may reach out of its sandbox through the host
	}
	who.Authority.Ceiling = who.Authority.Ceiling.AtMost(self.Permission)
	who.Authority.Tools, who.Authority.Folders = self.Tools, []string{self.Dir}
	if dir, err := RealFolder(who.Dir); err != nil || !files.Inside(dir, self.Dir) {
		who.Dir = self.Dir
	}
	return who
}

// LimitFolders bounds a host to its roots, or else its own folder, and config's allow list.
func (who *Caller) LimitFolders(cfg *config.Config) {
	roots := who.Roots
	if who.Child != "" || len(roots) == 0 && who.Authority.Ceiling == api.Full {
		return
	}
	if len(roots) == 0 {
		roots = []string{who.Dir}
	}
	who.Authority.Folders = []string{}
	for _, folder := range slices.Concat(roots, cfg.AllowedFolders) {
		if dir, err := RealFolder(folder); err == nil {
			who.Authority.Folders = append(who.Authority.Folders, dir)
		}
	}
}

// Folder resolves a folder that the caller named, or else its own.
func (who *Caller) Folder(named string) (string, error) {
	if !filepath.IsAbs(named) && who.Dir != "" {
		named = who.Dir + string(filepath.Separator) + named // not Join, which would drop "link/.."
	}
	return RealFolder(named)
}

// Settings loads the config of a child's folder, given its ancestors from the
// parent up. A folder inside a worktree counts as the one that it is a copy of.
func Settings(paths config.Paths, ancestors []*store.Grant, dir string) (*config.Config, error) {
	for _, ancestor := range ancestors {
		if relative, err := filepath.Rel(ancestor.Dir, dir); err == nil && filepath.IsLocal(relative) {
			dir = filepath.Join(ancestor.Origin, relative)
		}
	}
	return config.Load(paths, dir)
}

// RealFolder returns an existing folder's path without links.
func RealFolder(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", api.Errorf(api.InvalidInput, "the folder %q is not an absolute path: give the child's cwd in full", path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", api.Errorf(api.InvalidInput, "the folder %s does not exist%s: create it, or name another", filepath.Clean(path), nearFolder(path))
	} else if err != nil {
		return "", api.Errorf(api.InvalidInput, "the folder %s cannot be used: %v", path, err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", api.Errorf(api.InvalidInput, "%s is not a folder: name the folder to work in", filepath.Clean(path))
	}
	return resolved, nil
}

func nearFolder(path string) string {
	entries, _ := os.ReadDir(filepath.Dir(filepath.Clean(path)))
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return api.Suggest(filepath.Base(path), names)
}
