package git

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/files"
)

// Repository is the user's repository, or a child's.
type Repository struct {
	Runner
	// common differs from GitDir in a linked worktree.
	GitDir, Common string
}

// Find returns the repository whose root is given. It runs no git.
func Find(root string, env []string) (Repository, bool) {
	gitDir := filepath.Join(root, ".git")
	if pointer, ok := strings.CutPrefix(files.Text(gitDir), "gitdir: "); ok {
		gitDir = files.Absolute(root, strings.TrimRight(pointer, "\r\n"))
	}
	return Repository{
		Runner: Runner{Dir: root, Base: env}.With("GIT_DIR="+gitDir, "GIT_WORK_TREE="+root),
		GitDir: gitDir,
		Common: files.Absolute(gitDir, strings.TrimRight(files.Text(gitDir, "commondir"), "\r\n")),
	}, files.Exists(filepath.Join(gitDir, "HEAD"))
}

// Has reports whether the repository has an object. It fetches nothing.
func (r Repository) Has(ctx context.Context, id string) bool {
	return r.Run(ctx, "cat-file", "-e", id) == nil
}

// Commit resolves a revision, and returns "" if it names no commit.
func (r Repository) Commit(ctx context.Context, revision string) (string, error) {
	id, err := r.ID(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	if ExitCode(err) == 1 {
		return "", nil
	}
	return id, err
}

// Index is what an index says beyond its files.
type Index struct {
	// Skipped are the paths that git does not look for on disk, as outside a sparse checkout.
	Skipped, Submodules []string
}

// ReadIndex lists the skipped paths and the submodules.
func (r Repository) ReadIndex(ctx context.Context) (index Index, err error) {
	entries, err := r.List(ctx, "ls-files", "-z", "-t", "--stage")
	for _, entry := range entries {
		header, path, _ := strings.Cut(entry, "\t")
		switch {
		case strings.HasPrefix(header, "S") && IsPlainPath(path):
			index.Skipped = append(index.Skipped, path)
		case strings.Contains(header, " "+string(Submodule)+" ") && IsPlainPath(path):
			index.Submodules = append(index.Submodules, path)
		}
	}
	return index, err
}

// Unfinished names the git operation that is under way, or is "".
func (r Repository) Unfinished() string {
	for file, name := range map[string]string{"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"} {
		if files.Exists(filepath.Join(r.GitDir, file)) {
			return name
		}
	}
	return ""
}

// Attributes maps each path to those of its attributes that convert it. "text" may also be "unset".
func (r Repository) Attributes(ctx context.Context, paths []string) (map[string]map[string]string, error) {
	found := map[string]map[string]string{}
	if len(paths) == 0 {
		return found, nil
	}
	output, err := r.ReadingPaths(paths).Output(ctx, "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding", "text", "eol")
	for _, name := range paths {
		found[name] = map[string]string{}
	}
	for fields := range slices.Chunk(bytes.Split(output, []byte{0}), 3) {
		if len(fields) < 3 || found[string(fields[0])] == nil {
			continue
		}
		if key, value := string(fields[1]), string(fields[2]); value != "unspecified" && (value != "unset" || key == "text") {
			found[string(fields[0])][key] = value
		}
	}
	return found, err
}

// IgnoredAmong returns those of the paths that the repository ignores.
func (r Repository) IgnoredAmong(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ignored, err := r.ReadingPaths(paths).List(ctx, "check-ignore", "-z", "--stdin")
	if ExitCode(err) == 1 {
		return nil, nil
	}
	return ignored, err
}
