// Package old gives a child its own checkout, and finds a child's changes.
//
// A child can make git run any command in a repository that it may write. So
// git touches a child's files only through the confined launcher, and what it
// prints there is not trusted. On the caller's repository, which may be another
// child's, only commands run that execute nothing the repository names.
package old

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"legate/internal/api"
	"legate/internal/proc"
)

// Tree is a child's checkout: a repository of its own that borrows the objects
// of the caller's, so that committing needs no write outside it.
type Tree struct {
	// Source is the root of the caller's repository, and Path that of the checkout.
	Source string `json:"source"`
	Path   string `json:"path"`
	// Dir is the child's folder inside Path.
	Dir string `json:"dir"`
	// Base names the files as they were at the start, or at the last Apply.
	Base string `json:"base"`
	// Bound, when set, is the folder outside which Apply refuses to write.
	Bound string `json:"-"`
}

// Root returns the root of the repository that holds dir, or else dir. It runs no git.
func Root(dir string) string {
	for at := filepath.Clean(dir); ; at = filepath.Dir(at) {
		if hasDotGit(at) {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// Create makes a checkout at path, with the branches, the HEAD and the current
// files of the repository that holds dir; ignored files stay behind. The child
// must be able to write the folder that holds path, and must not be running yet.
func Create(ctx context.Context, dir, path string, caller proc.Launcher) (Tree, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Tree{}, err
	}
	source := Root(dir)
	if !hasDotGit(source) {
		return Tree{}, api.Errorf(api.InvalidInput, "a worktree needs a git repository, and %s is not in one: run `git init` there, or leave out the worktree", dir)
	}
	inside, err := filepath.Rel(source, dir)
	if err != nil {
		return Tree{}, err
	}
	t := Tree{Source: source, Path: path, Dir: filepath.Join(path, inside)}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Tree{}, err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return Tree{}, err
	}
	if t.Base, err = t.fill(ctx, caller); err != nil {
		_ = t.Remove()
		return Tree{}, err
	}
	return t, nil
}

func (t Tree) fill(ctx context.Context, caller proc.Launcher) (base string, err error) {
	source := git{launch: caller, dir: t.Source, options: []string{"--work-tree=."}}
	files, err := source.files(ctx)
	if err != nil {
		return "", err
	}
	if files, err = copyFiles(ctx, t.Source, t.Path, files); err != nil {
		return "", err
	}
	if err := os.MkdirAll(t.Dir, 0o777); err != nil {
		return "", err
	}
	if err := t.cloneForChild(ctx, source); err != nil {
		return "", err
	}
	if base, err = t.openLedger(ctx, caller, files); err != nil {
		return "", err
	}
	return base, t.copyExcludes(ctx, source)
}

// copyExcludes keeps ignored what the caller ignores outside any .gitignore.
func (t Tree) copyExcludes(ctx context.Context, source git) error {
	path, err := source.run(ctx, "rev-parse", "--git-path", "info/exclude")
	if path = strings.TrimSuffix(path, "\n"); !filepath.IsAbs(path) {
		path = filepath.Join(t.Source, path)
	}
	if info, statErr := os.Lstat(path); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return err
	}
	patterns, err := os.ReadFile(path)
	return cmp.Or(err, writeSetting(patterns, t.Path, ".git", "info", "exclude"), writeSetting(patterns, t.ledgerPath(), "info", "exclude"))
}

// cloneForChild gives the checkout a repository that looks like the caller's,
// down to who commits, but has no remote, hook or other setting of it.
func (t Tree) cloneForChild(ctx context.Context, source git) error {
	clone := []string{"clone", "--quiet", "--shared", "--mirror", "--template=", "--origin=origin"}
	settings, _ := source.paths(ctx, "config", "-z", "--get-regexp", `^(user\.(name|email)|core\.(autocrlf|eol))$`) // fails if none is set
	for _, setting := range settings {
		clone = append(clone, "--config", strings.Replace(setting, "\n", "=", 1))
	}
	own := git{launch: source.launch, dir: t.Path}
	if _, err := own.run(ctx, append(clone, "--", t.Source, ".git")...); err != nil {
		return err
	}
	steps := [][]string{
		{"config", "core.bare", "false"},
		{"config", "--remove-section", "remote.origin"},
		{"reset", "--quiet"},
	}
	for _, step := range steps {
		if _, err := own.run(ctx, step...); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes the checkout, with whatever was not applied.
func (t Tree) Remove() error {
	if t.Path == "" {
		return nil
	}
	return errors.Join(RemoveAll(t.Path), RemoveAll(t.ledgerPath()))
}
