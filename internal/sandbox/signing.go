package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
)

// signs reports whether the child can reach a signing key.
func signs(r Request) bool {
	return slices.Contains(r.Allow, api.ServiceGPG) || slices.Contains(r.Allow, api.ServiceSSHAgent)
}

// commitStamp changes with each commit in the child's repository.
func (c *Confined) commitStamp() string {
	if c.request.Permission != api.Workspace || c.request.GitFolder == "" {
		return ""
	}
	return stamp(filepath.Join(ownGitFolder(c.request.Dir), "COMMIT_EDITMSG"))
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
