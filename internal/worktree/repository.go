package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/proc"
)

// repository is the user's repository, or a child's.
type repository struct {
	git
	// common differs from gitDir in a linked worktree.
	gitDir, common string
}

// findRepository returns the repository whose root is given. It runs no git.
func findRepository(root string, env []string) (repository, bool) {
	gitDir := filepath.Join(root, ".git")
	if pointer, ok := strings.CutPrefix(readFile(gitDir), "gitdir: "); ok {
		gitDir = absolute(root, strings.TrimRight(pointer, "\r\n"))
	}
	return repository{
		git:    git{dir: root, base: env}.with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+root),
		gitDir: gitDir,
		common: absolute(gitDir, strings.TrimRight(readFile(gitDir, "commondir"), "\r\n")),
	}, exists(filepath.Join(gitDir, "HEAD"))
}

// own returns the child's repository, or one in a folder below it, in which git
// runs confined. The child may have deleted it.
func (op *operation) own(folder string) (repository, bool) {
	repo, ok := findRepository(filepath.Join(op.root(), folder), op.Env)
	if repo.launch = op.Confined; repo.launch == nil {
		repo.launch = func(proc.Command) (proc.Process, error) { return nil, os.ErrPermission }
	}
	return repo, ok
}

func (r repository) has(ctx context.Context, id string) bool {
	return r.run(ctx, "cat-file", "-e", id) == nil
}

// commit resolves a revision, and returns "" if it names no commit.
func (r repository) commit(ctx context.Context, revision string) (string, error) {
	id, err := r.id(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	if exitCode(err) == 1 {
		return "", nil
	}
	return id, err
}

// indexed is what an index says beyond its files.
type indexed struct {
	// skipped are the paths that git does not look for on disk, as outside a sparse checkout.
	skipped, submodules []string
}

func (r repository) readIndex(ctx context.Context) (index indexed, err error) {
	entries, err := r.list(ctx, "ls-files", "-z", "-t", "--stage")
	for _, entry := range entries {
		header, path, _ := strings.Cut(entry, "\t")
		switch {
		case strings.HasPrefix(header, "S") && isPlainPath(path):
			index.skipped = append(index.skipped, path)
		case strings.Contains(header, " "+string(submodule)+" ") && isPlainPath(path):
			index.submodules = append(index.submodules, path)
		}
	}
	return index, err
}

// settings are a repository's config from every scope. The last of a key wins.
type settings []setting

type setting struct{ scope, key, value string }

func (r repository) settings(ctx context.Context) (all settings, err error) {
	items, err := r.list(ctx, "config", "-z", "--list", "--show-scope")
	for pair := range slices.Chunk(items, 2) {
		key, value, hasValue := strings.Cut(pair[len(pair)-1], "\n")
		if !hasValue {
			value = "true"
		}
		all = append(all, setting{pair[0], key, value})
	}
	return all, err
}

// get takes a key in lower case.
func (all settings) get(key string) string {
	for _, s := range slices.Backward(all) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

func (all settings) isTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(all.get(key)))
}

// names lists the subsections of a section, such as the names of the filters.
func (all settings) names(section string) (names []string) {
	for _, s := range all {
		if rest, ok := strings.CutPrefix(s.key, section+"."); ok && strings.Contains(rest, ".") {
			names = append(names, rest[:strings.LastIndexByte(rest, '.')])
		}
	}
	return sorted(names)
}

func (all settings) format() string {
	if all.get("extensions.objectformat") == "sha256" {
		return "sha256"
	}
	return "sha1"
}

// excludes returns the ignore patterns that stand in no .gitignore.
func (r repository) excludes(config settings) string {
	home := cmp.Or(proc.Getenv(r.base, "HOME"), proc.Getenv(r.base, "USERPROFILE"))
	global := cmp.Or(config.get("core.excludesfile"), filepath.Join(cmp.Or(proc.Getenv(r.base, "XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore"))
	if rest, ok := strings.CutPrefix(global, "~/"); ok {
		global = filepath.Join(home, rest)
	}
	global, _ = filepath.EvalSymlinks(absolute(r.dir, global))
	const mark = "\xef\xbb\xbf" // git skips it only at the start of a file
	return strings.TrimPrefix(readFile(global), mark) + "\n" + strings.TrimPrefix(readFile(r.common, "info", "exclude"), mark) + "\n"
}

// withoutFilters is for commands that write the index, which may run a file's clean filter.
func (r repository) withoutFilters(ctx context.Context) (git, error) {
	config, err := r.settings(ctx)
	g := r.git
	for _, name := range config.names("filter") {
		for key, value := range map[string]string{"clean": "", "smudge": "", "process": "", "required": "false"} {
			g = g.set("filter."+name+"."+key, value)
		}
	}
	return g, err
}

// unfinished names the git operation that is under way, or is "".
func (r repository) unfinished() string {
	for file, name := range map[string]string{"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"} {
		if exists(filepath.Join(r.gitDir, file)) {
			return name
		}
	}
	return ""
}
