package old

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/proc"
)

// git runs git in one folder.
type git struct {
	launch proc.Launcher
	dir    string
	// options go before the subcommand.
	options []string
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	output, err := g.feed(ctx, nil, args...)
	return string(output), err
}

// feed switches off each way in which a reading command runs a program that
// the repository names: a file monitor, a hook, a fetch of missing objects.
func (g git) feed(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	output, err := proc.Output(ctx, g.launch, proc.Command{
		Argv: slices.Concat([]string{"git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}, g.options, args),
		Dir:  g.dir,
		Env:  []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=" + allowedProtocol(args[0])},
	}, input)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, api.Errorf(api.InvalidInput, "a worktree needs git, which is not on PATH: install git")
	case errors.Is(err, proc.ErrTooMuchOutput):
		return nil, api.Errorf(api.LimitExceeded, "the changes in %s are larger than 256 MiB: delete or ignore the large files there, or copy them by hand", g.dir)
	case err != nil:
		return output, fmt.Errorf("%s in %s: %w", args[0], g.dir, err)
	}
	return output, nil
}

func allowedProtocol(subcommand string) string {
	if subcommand == "clone" {
		return "file"
	}
	return "none"
}

// paths runs a command that prints paths, each ended by NUL.
func (g git) paths(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.run(ctx, args...)
	return splitNUL(output), err
}

// files lists what is tracked or could be, as slash paths. A tracked file is
// listed even if it is gone, and a repository inside is listed file by file.
func (g git) files(ctx context.Context) ([]string, error) {
	entries, err := g.paths(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	return g.expand(ctx, entries)
}

// expand replaces each entry that is a repository by the files in it.
func (g git) expand(ctx context.Context, entries []string) ([]string, error) {
	files := make([]string, 0, len(entries))
	for _, entry := range entries {
		dir := filepath.Join(g.dir, entry)
		if !isRepository(dir) || dir == filepath.Clean(g.dir) {
			files = append(files, entry)
			continue
		}
		inner, err := git{launch: g.launch, dir: dir, options: []string{"--work-tree=."}}.files(ctx)
		if err != nil {
			return nil, err
		}
		for _, file := range inner {
			files = append(files, path.Join(entry, file))
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// isRepository does not follow a link, which git would not either.
func isRepository(dir string) bool {
	if !hasDotGit(dir) {
		return false
	}
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir()
}

func hasDotGit(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// writeSetting writes one of the small files that configure a repository.
func writeSetting(content []byte, path ...string) error {
	file := filepath.Join(path...)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600))
}
