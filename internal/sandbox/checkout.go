package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
)

// head is where a checkout stood: its commit, and its branch or else "HEAD".
type head struct{ commit, branch string }

// partial reports whether the child can move the HEAD of a checkout of which it can write only a part.
func (c *Confined) partial() bool {
	r := c.request
	return r.Permission == api.Workspace && r.GitFolder != "" && c.Writes(r.GitFolder) && !c.Writes(files.RepoRoot(r.Dir))
}

func (c *Confined) wholeCheckoutRemedy() string {
	return "use --writable " + files.RepoRoot(c.request.Dir)
}

// looseRef returns the commit of a ref that has a file of its own, or "".
func (c *Confined) looseRef(name string) string {
	id := strings.TrimSpace(readSmall(filepath.Join(c.request.GitFolder, name)))
	if strings.Trim(id, "0123456789abcdef") != "" {
		return ""
	}
	return id
}

// head asks git only if the files do not say, since that takes a sandbox.
func (c *Confined) head() (h head) {
	h.branch, _ = strings.CutPrefix(strings.TrimSpace(readSmall(filepath.Join(ownGitFolder(c.request.Dir), "HEAD"))), "ref: refs/heads/")
	if h.commit = c.looseRef("refs/heads/" + h.branch); h.commit != "" {
		return h
	}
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
	remedy := "To let a new child do that, " + c.wholeCheckoutRemedy()
	if now.branch != before.branch && t.switchBack(stale) {
		return []api.Notice{api.Noticef(api.NoticeBlocked, "the child switched to %s but could not write %s, so the checkout was put back on %s. Any commits that it made are at %.12s. %s",
			now.branch, some(stale), before.branch, now.commit, remedy)}
	}
	return []api.Notice{api.Noticef(api.NoticeBlocked, "the child moved HEAD from %.12s to %.12s but could not write %s. To bring those up to date, run `git diff --binary %.12[1]s %.12[2]s -- . ':!%[4]s' | git apply` in %[5]s. %[6]s",
		before.commit, now.commit, some(stale), strings.ReplaceAll(strings.TrimPrefix(c.request.Dir, asFolder(root)), "'", `'\''`), root, remedy)}
}

// mendStash looks for a stash that took the changes out of the child's folder and
// left those outside, after which `git stash pop` refuses. It puts them back.
func (t *Turn) mendStash() []api.Notice {
	c := t.process
	stash := c.looseRef("refs/stash")
	if t.head.branch == "" || stash == "" || stash == t.stash {
		return nil
	}
	stale := c.unwritten(stash, stash+"^")
	if len(stale) == 0 {
		return nil
	}
	patch := filepath.Join(c.request.Work, "stash.patch")
	defer func() { _ = os.Remove(patch) }()
	_, err := c.git("", "diff-tree", "--patch", "--binary", "--output="+patch, stash+"^", stash, "--", c.request.Dir)
	if err == nil && readSmall(patch) != "" {
		_, err = c.git("", "apply", "--whitespace=nowarn", patch)
	}
	outcome := "so what it took out of the child's folder was put back"
	if err != nil {
		outcome = "so it emptied only the child's folder, which has changed since"
	}
	return []api.Notice{api.Noticef(api.NoticeBlocked, "the child's `git stash` could not write %s, %s. The stash %.12s has it all. To let a new child stash, %s",
		some(stale), outcome, stash, c.wholeCheckoutRemedy())}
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
