package worktree

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// These bound the snapshots of a child in place. Of a file past them only the stamp is kept.
const (
	maxFile = 16 << 20
	// maxNewFiles and maxNewBytes are for the untracked files that one snapshot adds.
	maxNewFiles = 20_000
	maxNewBytes = 256 << 20
	// maxPlainListing ends the search of a huge folder early.
	maxPlainListing = maxNewFiles * 256
	// Ignored files, such as .env, are saved only if they are few and small.
	maxIgnoredFile  = 1 << 20
	maxIgnoredFiles = 200
)

// plainExcludes stand in for a .gitignore outside a repository.
const plainExcludes = "node_modules/\n.venv/\n__pycache__/\n"

// bound moves the largest untracked files from added to unsaved, until the rest are within the limits.
func (f folder) bound(ctx context.Context, first bool, added, unsaved map[string]stamp) error {
	var total int64
	for _, file := range added {
		total += file.Size
	}
	if total <= maxNewBytes && len(added) <= maxNewFiles {
		return nil
	}
	untracked := maps.Clone(added)
	if f.repo != nil {
		tracked, err := f.repo.list(ctx, "ls-files", "-z", "--cached")
		if err != nil && exitCode(err) != gitRefused {
			return err
		}
		for _, name := range tracked {
			delete(untracked, name)
		}
	} else if first {
		return errTooLarge
	}
	total = 0
	for i, name := range slices.SortedFunc(maps.Keys(untracked), func(a, b string) int {
		return cmp.Or(cmp.Compare(added[a].Size, added[b].Size), cmp.Compare(a, b))
	}) {
		if total += added[name].Size; total > maxNewBytes || i >= maxNewFiles {
			unsaved[name] = added[name]
			delete(added, name)
		}
	}
	return nil
}
