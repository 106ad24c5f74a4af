package old

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"legate/internal/proc"
)

// maxWalked bounds the search of a folder that git cannot list.
const maxWalked = 200_000

// ChangedSince lists the files below dir that were written, moved or deleted
// since a time, as sorted slash paths from dir. It goes by the files' times, so
// it needs no snapshot, and cannot tell who changed them. In a repository it
// leaves out what git ignores; elsewhere it cannot see deletions.
func ChangedSince(ctx context.Context, dir string, since time.Time, confined proc.Launcher) ([]string, error) {
	files := knownToGit(ctx, dir, since, confined)
	var err error
	if len(files) == 0 {
		files, err = walk(ctx, dir)
	}
	files = slices.DeleteFunc(files, func(name string) bool { return !isPlainPath(name) || !changedSince(dir, name, since) })
	slices.Sort(files)
	return slices.Compact(files), err
}

// knownToGit returns nothing where git or a repository is missing or broken.
func knownToGit(ctx context.Context, dir string, since time.Time, confined proc.Launcher) []string {
	root := Root(dir)
	if !hasDotGit(root) {
		return nil
	}
	g := git{launch: confined, dir: dir}
	files, err := g.files(ctx)
	if err != nil {
		return nil
	}
	if at, _, err := changeTime(filepath.Join(root, ".git", "index")); err != nil || !at.Before(since) {
		// A deletion that was staged or committed has left the index.
		then := fmt.Sprintf("HEAD@{%d}", since.Unix()-1)
		gone, _ := g.paths(ctx, "diff-index", "--cached", "-z", "--name-only", "--relative", "--diff-filter=D", then, "--")
		files = append(files, gone...)
	}
	return files
}

func walk(ctx context.Context, dir string) (files []string, err error) {
	seen := 0
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case err != nil: // an unreadable folder hides no other
		case seen > maxWalked:
			return fmt.Errorf("%s holds more than %d files and is no git repository", dir, maxWalked)
		case !entry.IsDir():
			name, _ := filepath.Rel(dir, path)
			files = append(files, filepath.ToSlash(name))
		case path != dir && slices.Contains([]string{".git", "node_modules", ".venv", "__pycache__"}, entry.Name()):
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return files, err
}

// changedSince judges a file that is gone by the nearest folder that is left.
func changedSince(dir, name string, since time.Time) bool {
	at, folder, err := changeTime(filepath.Join(dir, name))
	if folder {
		return false
	}
	for err != nil && name != "." {
		name = filepath.Dir(name)
		at, _, err = changeTime(filepath.Join(dir, name))
	}
	return err == nil && !at.Before(since)
}
