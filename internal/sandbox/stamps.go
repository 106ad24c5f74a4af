package sandbox

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// maxStamps bounds the files that one comparison reads.
const maxStamps = 20_000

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
