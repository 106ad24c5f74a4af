package worktree

import (
	"context"
	"os"
	"path/filepath"

	"legate/internal/api"
	"legate/internal/files"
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
		if repo, ok := findRepository(hint, op.Env); ok && repo.has(ctx, op.Head) {
			found = hint
		}
	}
	switch {
	case found == "":
		return api.Errorf(api.InvalidInput, "%s, where child %s began, is gone: give the command inside the project's new folder. `diff` still shows the work", op.Source, op.id)
	case files.Resolve(found) != found:
		return api.Errorf(api.PermissionDenied, "the folder %s now leads to %s: put it back, or apply the patch from `diff` by hand", found, files.Resolve(found))
	case found == op.Source && stampOf(found).File == op.SourceID:
		return nil
	}
	if inside, err := filepath.Rel(op.Source, op.Dir); err == nil && op.inPlace() {
		op.Dir = filepath.Join(found, inside)
	}
	op.Source, op.SourceID = found, stampOf(found).File
	return op.save(synced)
}

// findFolder returns where the folder that was at path is now, or "". Another
// folder at path counts only if the first is not found.
func findFolder(path string, id fileID, hint string) string {
	if stampOf(path).File == id && exists(path) {
		return path
	}
	candidates := []string{hint}
	for _, name := range namesIn(filepath.Dir(path)) {
		candidates = append(candidates, filepath.Join(filepath.Dir(path), name))
	}
	for _, candidate := range candidates {
		if id != (fileID{}) && stampOf(candidate).File == id {
			return candidate
		}
	}
	if _, err := os.Stat(path); err == nil {
		return path
	}
	return ""
}

// source finds the user's repository.
func (op *operation) source(ctx context.Context) (repository, error) {
	if err := op.locate(ctx, ""); err != nil {
		return repository{}, err
	}
	repo, ok := findRepository(op.Source, op.Env)
	if !ok {
		return repo, api.Errorf(api.InvalidInput, "%s is not a git repository", op.Source)
	}
	return repo, nil
}
