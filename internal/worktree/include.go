package worktree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"legate/internal/files"
)

// includeFile names, in the syntax of .gitignore, the ignored files that a checkout gets a copy of.
const includeFile = ".worktreeinclude"

// include copies those files. They are no part of any snapshot, patch or commit.
func (op *operation) include(ctx context.Context, repo repository) error {
	if !exists(filepath.Join(op.Source, includeFile)) {
		return nil
	}
	named, err := repo.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeFile)
	if err != nil || len(named) == 0 {
		return err
	}
	ignored, err := repo.ignoredAmong(ctx, named)
	if err != nil {
		return err
	}
	from, err := openDisk(op.Source, op.store)
	if err != nil {
		return err
	}
	defer from.close()
	to, err := openDisk(op.Path, op.store)
	if err != nil {
		return err
	}
	defer to.close()
	for _, name := range ignored {
		info, err := from.root.Lstat(name)
		if err != nil || modeOf(info.Mode()) == "" || !isPlainPath(name) || op.hides(filepath.Join(op.Source, name)) ||
			to.blocker(name) != "" || exists(filepath.Join(op.Path, name)) {
			continue
		}
		if err := cmp.Or(ctx.Err(), to.root.MkdirAll(path.Dir(name), 0o777), copyFile(from.root, to.root, name, info.Mode())); err != nil {
			return err
		}
		op.Included = append(op.Included, name)
	}
	return nil
}

// hides reports whether the child may not read a file of its project. A hidden
// folder that holds the whole project, as legate's state holds a checkout, does not count.
func (op *operation) hides(file string) bool {
	return slices.ContainsFunc(op.Hidden, func(hidden string) bool {
		return files.Inside(files.Resolve(file), hidden) && !files.Inside(op.Source, hidden)
	})
}

// ignoredAmong returns those of the paths that the repository ignores.
func (r repository) ignoredAmong(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ignored, err := r.readingPaths(paths).list(ctx, "check-ignore", "-z", "--stdin")
	if exitCode(err) == 1 {
		return nil, nil
	}
	return ignored, err
}

func copyFile(from, to *os.Root, name string, kind os.FileMode) error {
	if modeOf(kind) == symlink {
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	}
	reader, err := from.OpenFile(name, os.O_RDONLY|openFlags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	writer, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, kind.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(writer, reader)
	return errors.Join(err, writer.Close())
}
