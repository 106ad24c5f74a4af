package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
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

// commitStamp changes with each commit in the child's repository.
func (c *Confined) commitStamp() string {
	if c.request.Permission != api.Workspace || c.request.GitFolder == "" {
		return ""
	}
	return stamp(filepath.Join(ownGitFolder(c.request.Dir), "COMMIT_EDITMSG"))
}

// ownGitFolder returns the one that holds the HEAD of dir's checkout.
func ownGitFolder(dir string) string {
	dotGit := filepath.Join(files.RepoRoot(dir), ".git")
	if target := readPointer(dotGit, "gitdir:"); target != "" {
		return target
	}
	return dotGit
}

// unsignedNotices says so if the child has committed in a repository that signs.
func (t *Turn) unsignedNotices() []api.Notice {
	c := t.process
	if signs(c.request) || t.commitStamp == c.commitStamp() {
		return nil
	}
	// The sandbox's own setting comes last, so it is left out by its scope.
	listed, _ := c.git("", "config", "--show-scope", "--get-regexp", `^(commit\.gpgsign|gpg\.format)$`)
	signing, service := false, api.ServiceGPG
	for line := range strings.Lines(strings.ToLower(listed)) {
		switch fields := append(strings.Fields(line), "true"); {
		case len(fields) < 3 || fields[0] == "command":
		case fields[1] == "commit.gpgsign":
			signing = fields[2] == "true" || fields[2] == "yes" || fields[2] == "on" || fields[2] == "1"
		case fields[2] == "ssh":
			service = api.ServiceSSHAgent
		}
	}
	if !signing {
		return nil
	}
	return []api.Notice{api.Noticef(api.NoticeBlocked, "the child's commits are not signed, since the sandbox hides your keys. To have a new child sign, %s", allowRemedy(service))}
}

// head is where a checkout stood: its commit, and its branch or else "HEAD".
type head struct{ commit, branch string }

// partial reports whether the child can move the HEAD of a checkout of which it can write only a part.
func (c *Confined) partial() bool {
	r := c.request
	return r.Permission == api.Workspace && r.GitFolder != "" && c.Writes(r.GitFolder) && !c.Writes(files.RepoRoot(r.Dir))
}

func (c *Confined) head() (h head) {
	output, _ := c.git("", "rev-parse", "HEAD", "--abbrev-ref", "HEAD") // empty before the first commit
	h.commit, h.branch, _ = strings.Cut(output, "\n")
	return h
}

// mendCheckout looks for files that git should have changed when the child moved
// HEAD, and could not write. It takes back a switch of branches that left any.
func (t *Turn) mendCheckout() []api.Notice {
	c, before := t.process, t.head
	if before.branch == "" {
		return nil
	}
	now := c.head()
	if now.branch == "" || now.commit == before.commit {
		return nil
	}
	root := files.RepoRoot(c.request.Dir)
	stale := c.unwritten(before.commit, now.commit)
	if len(stale) == 0 {
		return nil
	}
	remedy := "To let a new child do that, use --writable " + root
	if now.branch != before.branch && t.switchBack(stale) {
		return []api.Notice{api.Noticef(api.NoticeBlocked, "the child switched to %s but could not write %s, so the checkout was put back on %s. Any commits that it made are at %.12s. %s",
			now.branch, some(stale), before.branch, now.commit, remedy)}
	}
	return []api.Notice{api.Noticef(api.NoticeBlocked, "the child moved HEAD from %.12s to %.12s but could not write %s. To bring those up to date, run `git diff --binary %.12[1]s %.12[2]s -- . ':!%[4]s' | git apply` in %[5]s. %[6]s",
		before.commit, now.commit, some(stale), strings.ReplaceAll(strings.TrimPrefix(c.request.Dir, asFolder(root)), "'", `'\''`), root, remedy)}
}

// unwritten lists the files that differ between two commits, that the child cannot
// write, and that are still exactly as in the first. Any other was changed by the user.
func (c *Confined) unwritten(from, to string) []string {
	root, index := files.RepoRoot(c.request.Dir), filepath.Join(c.request.Work, "earlier.index")
	defer func() { _ = os.Remove(index) }()
	earlier := []string{"GIT_INDEX_FILE=" + index}
	moved, _ := c.git("", "diff", "--name-status", "--no-renames", "--ignore-submodules", "-z", from, to, "--")
	if _, err := c.gitWith(earlier, "", "read-tree", from); err != nil {
		return nil
	}
	listed, err := c.gitWith(earlier, "", "diff", "--name-only", "-z")
	if err != nil {
		return nil
	}
	edited := map[string]bool{}
	for name := range strings.SplitSeq(listed, "\x00") {
		edited[name] = true
	}
	var stale []string
	for change := range slices.Chunk(strings.Split(moved, "\x00"), 2) {
		name := change[len(change)-1]
		if path := filepath.Join(root, name); name != "" && !c.Writes(path) && !edited[name] && (change[0] != "A" || !exists(path)) {
			stale = append(stale, name)
		}
	}
	return stale
}

// switchBack returns to the turn's first branch. Git refuses if that would lose a change.
func (t *Turn) switchBack(stale []string) bool {
	c, target := t.process, []string{t.head.branch}
	if t.head.branch == "HEAD" {
		target = []string{"--detach", t.head.commit}
	}
	// Once the index agrees with the files that were not written, git leaves them alone.
	reset := func(commit string) error {
		_, err := c.git(strings.Join(stale, "\x00"), "reset", "--quiet", commit, "--pathspec-from-file=-", "--pathspec-file-nul")
		return err
	}
	if reset(t.head.commit) != nil {
		return false
	}
	if _, err := c.git("", append([]string{"switch", "--quiet"}, target...)...); err != nil {
		_ = reset("HEAD")
		return false
	}
	return true
}
