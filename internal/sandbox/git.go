package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"legate/internal/files"
	"legate/internal/proc"
)

// gitTimeout bounds what a turn's end asks of git.
const gitTimeout = 30 * time.Second

// git runs in the child's own sandbox, at the root of its repository, and returns the trimmed output.
func (c *Confined) git(input string, args ...string) (string, error) {
	return c.gitWith(nil, input, args...)
}

func (c *Confined) gitWith(variables []string, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	r := c.request
	r.Agent = Agent{}
	env := []string{"PATH=" + r.getenv("PATH"), "HOME=" + r.home(), "XDG_CONFIG_HOME=" + r.getenv("XDG_CONFIG_HOME"), "GIT_LITERAL_PATHSPECS=1"}
	if global := r.getenv("GIT_CONFIG_GLOBAL"); global != "" {
		env = append(env, "GIT_CONFIG_GLOBAL="+global)
	}
	command := proc.Command{Argv: append([]string{"git", "-c", "core.hooksPath=" + os.DevNull}, args...), Dir: files.RepoRoot(r.Dir), Env: append(env, variables...)}
	output, err := proc.Output(ctx, Policy{r}.Start, command, []byte(input))
	return strings.TrimSpace(string(output)), err
}

// ownGitFolder returns the one that holds the HEAD of dir's checkout.
func ownGitFolder(dir string) string {
	dotGit := filepath.Join(files.RepoRoot(dir), ".git")
	if target := readPointer(dotGit, "gitdir:"); target != "" {
		return target
	}
	return dotGit
}
