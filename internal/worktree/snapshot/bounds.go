package snapshot

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"legate/internal/files"
	"legate/internal/git"
)

// These bound the snapshots of a child in place. Of a file past them only the stamp is kept.
const (
	MaxFile = 16 << 20
	// maxNewFiles and MaxNewBytes are for the untracked files that one snapshot adds.
	maxNewFiles = 20_000
	MaxNewBytes = 256 << 20
	// maxPlainListing ends the search of a huge folder early.
	maxPlainListing = maxNewFiles * 256
	// Ignored files, such as .env, are saved only if they are few and small.
	maxIgnoredFile  = 1 << 20
	maxIgnoredFiles = 200
)

// PlainExcludes stand in for a .gitignore outside a repository.
const PlainExcludes = "node_modules/\n.venv/\n__pycache__/\n"

// bound moves the largest untracked files from added to unsaved, until the rest are within the limits.
func (f Folder) bound(ctx context.Context, first bool, added, unsaved map[string]files.Stamp) error {
	var total int64
	for _, file := range added {
		total += file.Size
	}
	if total <= MaxNewBytes && len(added) <= maxNewFiles {
		return nil
	}
	untracked := maps.Clone(added)
	if f.Repo != nil {
		tracked, err := f.Repo.List(ctx, "ls-files", "-z", "--cached")
		if err != nil && git.ExitCode(err) != git.Refused {
			return err
		}
		for _, name := range tracked {
			delete(untracked, name)
		}
	} else if first {
		return ErrTooLarge
	}
	total = 0
	for i, name := range slices.SortedFunc(maps.Keys(untracked), func(a, b string) int {
		return cmp.Or(cmp.Compare(added[a].Size, added[b].Size), cmp.Compare(a, b))
	}) {
		if total += added[name].Size; total > MaxNewBytes || i >= maxNewFiles {
			unsaved[name] = added[name]
			delete(added, name)
		}
	}
	return nil
}

// ErrTooLarge refuses the first bounded snapshot of a folder that is no repository.
var ErrTooLarge = errors.New("the folder is no git repository, and holds more than 20,000 files or 256 MiB")
