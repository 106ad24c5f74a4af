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
	"legate/internal/git"
	"legate/internal/worktree/disk"
)

// includeFile names, in the syntax of .gitignore, the ignored files that a checkout gets a copy of.
const includeFile = ".worktreeinclude"

// include copies those files. They are no part of any snapshot, patch or commit.
func (op *operation) include(ctx context.Context, repo git.Repository) error {
	if !files.Exists(filepath.Join(op.Source, includeFile)) {
		return nil
	}
	named, err := repo.List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeFile)
	if err != nil || len(named) == 0 {
		return err
	}
	ignored, err := repo.IgnoredAmong(ctx, named)
	if err != nil {
		return err
	}
	from, err := disk.Open(op.Source, op.store)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := disk.Open(op.Path, op.store)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, name := range ignored {
		info, err := from.Root.Lstat(name)
		if err != nil || git.ModeOf(info.Mode()) == "" || !git.IsPlainPath(name) || op.hides(filepath.Join(op.Source, name)) ||
			to.Blocker(name) != "" || files.Exists(filepath.Join(op.Path, name)) {
			continue
		}
		if err := cmp.Or(ctx.Err(), to.Root.MkdirAll(path.Dir(name), 0o777), copyFile(from.Root, to.Root, name, info.Mode())); err != nil {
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

func copyFile(from, to *os.Root, name string, kind os.FileMode) error {
	if git.ModeOf(kind) == git.Symlink {
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	}
	reader, err := from.OpenFile(name, os.O_RDONLY|files.OpenFlags, 0)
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
