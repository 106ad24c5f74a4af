package worktree

import (
	"context"
	"os"
	"path/filepath"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/files/record"
	"legate/internal/git"
)

// Locate returns the root of the user's repository. If that has moved, it looks
// beside its old place and at hint, the caller's folder, and records what it finds.
func (w Work) Locate(ctx context.Context, a Access, hint string) (string, error) {
	return operate(ctx, w, a, func(op *operation) (string, error) {
		err := op.locate(ctx, hint)
		return op.Source, err
	})
}

func (op *operation) locate(ctx context.Context, hint string) error {
	if op.Source == "" {
		return api.Errorf(api.InvalidInput, "the folder of child %s is on another machine: give the command there", op.id)
	}
	if hint != "" {
		hint = files.RepoRoot(files.Resolve(hint))
	}
	found := findFolder(op.Source, op.SourceID, hint)
	if found == "" && hint != "" && op.Head != "" && !op.inPlace() {
		// A move to another disk keeps only the history.
		if repo, ok := git.Find(hint, op.Env); ok && repo.Has(ctx, op.Head) {
			found = hint
		}
	}
	switch {
	case found == "":
		return api.Errorf(api.InvalidInput, "%s, where child %s began, is gone: give the command inside the project's new folder. `diff` still shows the work", op.Source, op.id)
	case files.Resolve(found) != found:
		return api.Errorf(api.PermissionDenied, "the folder %s now leads to %s: put it back, or apply the patch from `diff` by hand", found, files.Resolve(found))
	case found == op.Source && files.StampOf(found).File == op.SourceID:
		return nil
	}
	if inside, err := filepath.Rel(op.Source, op.Dir); err == nil && op.inPlace() {
		op.Dir = filepath.Join(found, inside)
	}
	op.Source, op.SourceID = found, files.StampOf(found).File
	return op.save(record.Synced)
}

// findFolder returns where the folder that was at path is now, or "". Another
// folder at path counts only if the first is not found.
func findFolder(path string, id files.ID, hint string) string {
	if files.StampOf(path).File == id && files.Exists(path) {
		return path
	}
	candidates := []string{hint}
	for _, name := range files.Names(filepath.Dir(path)) {
		candidates = append(candidates, filepath.Join(filepath.Dir(path), name))
	}
	for _, candidate := range candidates {
		if id != (files.ID{}) && files.StampOf(candidate).File == id {
			return candidate
		}
	}
	if _, err := os.Stat(path); err == nil {
		return path
	}
	return ""
}

// source finds the user's repository.
func (op *operation) source(ctx context.Context) (git.Repository, error) {
	if err := op.locate(ctx, ""); err != nil {
		return git.Repository{}, err
	}
	repo, ok := git.Find(op.Source, op.Env)
	if !ok {
		return repo, api.Errorf(api.InvalidInput, "%s is not a git repository", op.Source)
	}
	return repo, nil
}
