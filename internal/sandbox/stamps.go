package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/files"
)

// maxStamps bounds the files that one comparison reads.
const maxStamps = 20_000

// isLoadable reports whether an agent might run or obey a file in its folder. JSON
// is left out: agents rewrite caches in it all day, and their settings are known by name.
func isLoadable(path string) bool {
	return slices.Contains([]string{".md", ".toml", ".yaml", ".yml", ".sh", ".py", ".js", ".mjs", ".cjs", ".ts"}, filepath.Ext(path))
}

// unheld lists the paths that the child should not change, and now can.
func (c *Confined) unheld() []string {
	paths := slices.Clone(c.layout.Unheld)
	if c.request.Agent.Folder == "" {
		return paths
	}
	folder := files.Resolve(c.request.Agent.Folder)
	entries, _ := os.ReadDir(folder) // it is missing before the agent's first run
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); isLoadable(path) && c.layout.writes(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// stamps describes each file at or below the paths.
func stamps(paths []string) map[string]string {
	found := map[string]string{}
	for _, root := range paths {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case len(found) >= maxStamps && path != root:
				return fs.SkipAll
			case err != nil:
			case !entry.IsDir():
				found[path] = stamp(path)
			case path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
				return fs.SkipDir // an agent's own downloads
			}
			return nil
		})
	}
	return found
}

// changedSince lists the files at or below the paths that differ from the earlier stamps.
func changedSince(before map[string]string, paths []string) []string {
	now := stamps(paths)
	return slices.DeleteFunc(sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now))),
		func(path string) bool { return before[path] == now[path] })
}
