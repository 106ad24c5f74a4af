package sandbox

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"legate/internal/config"
	"legate/internal/files"
)

// repository locates the git folders of a child's folder, without running git.
type repository struct {
	// common holds the objects, refs, config and hooks.
	common string
	// pointers are the files that lead git there from a linked worktree or a submodule.
	pointers []string
}

// GitFolder returns the one that holds the objects and refs of dir's repository, if it has one.
func GitFolder(dir string, paths config.Paths) string {
	return findRepository(resolver{}, dir, paths).common
}

// findRepository returns the zero value outside a repository. A child can write
// a .git file that points anywhere, so one counts only if the other end agrees.
func findRepository(seen resolver, dir string, paths config.Paths) repository {
	state := seen.resolve(paths.State)
	for dir = seen.resolve(dir); dir != state && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dotGit := filepath.Join(dir, ".git")
		info, err := os.Lstat(dotGit)
		switch {
		case err != nil, insideGitFolder(dir):
			continue
		case info.IsDir():
			return repository{common: dotGit}
		}
		target := readPointer(dotGit, "gitdir:")
		if common := filepath.Dir(filepath.Dir(target)); isLinkedWorktree(target, dotGit) {
			return repository{common, []string{dotGit, filepath.Join(target, "commondir"), filepath.Join(target, "config.worktree")}}
		}
		if outer := findRepository(seen, filepath.Dir(dir), paths); outer.common != "" && files.Inside(target, outer.common) {
			return repository{target, []string{dotGit}} // a submodule
		}
		break
	}
	return repository{}
}

// insideGitFolder is where a .git can only be a child's, put there to draw the guards away.
func insideGitFolder(dir string) bool {
	return strings.Contains(asFolder(dir), separator+".git"+separator)
}

func isLinkedWorktree(gitDir, dotGit string) bool {
	if filepath.Base(filepath.Dir(gitDir)) != "worktrees" {
		return false
	}
	_, err := os.Stat(filepath.Join(gitDir, "..", "..", "HEAD"))
	return err == nil && readPointer(filepath.Join(gitDir, "gitdir"), "") == dotGit
}

// readSmall returns the start of a regular file, or "". A child may have put anything there.
func readSmall(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, 4096))
	return string(text)
}

// readPointer returns the resolved path that a small regular file holds, or "".
func readPointer(path, prefix string) string {
	target := parsePointer(readSmall(path), prefix, filepath.Dir(path))
	if target == "" {
		return ""
	}
	return files.Resolve(target)
}

func parsePointer(text, prefix, dir string) string {
	target, ok := strings.CutPrefix(text, prefix)
	if target = strings.TrimSpace(target); !ok || target == "" {
		return ""
	}
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(dir, target)
}

// guarded lists the files through which git would later run a command.
func (r repository) guarded() []string {
	if r.common == "" {
		return nil
	}
	paths := r.pointers
	for _, dir := range append(submodules(r.common), r.common) {
		for _, name := range []string{"config", "config.worktree", "commondir"} { // the last leads git to another config
			paths = append(paths, filepath.Join(dir, name))
		}
		paths = append(paths, asFolder(filepath.Join(dir, "hooks")))
	}
	return paths
}

// submodules lists the git folders below one, at any depth. A submodule's name
// is usually its path, so modules/ also holds plain folders.
func submodules(gitDir string) []string {
	var found []string
	_ = filepath.WalkDir(filepath.Join(gitDir, "modules"), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
		case isGitDir(path):
			found = append(found, path)
		case slices.Contains([]string{"objects", "refs", "logs"}, entry.Name()) && slices.Contains(found, filepath.Dir(path)):
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// isGitDir goes by the config file. Since that is guarded, a child cannot
// remove it to hide the folder from its next start.
func isGitDir(path string) bool {
	info, err := os.Stat(filepath.Join(path, "config"))
	return err == nil && !info.IsDir()
}
