package sandbox

import (
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
)

// Instructions tells the child what it may do, so that it does not fight the
// sandbox. It is empty if the policy does not confine.
func (p Policy) Instructions() string {
	r := p.request
	if !p.Confines() {
		return ""
	}
	places := "only $TMPDIR"
	if r.Permission == api.Workspace {
		places = "only " + strings.Join(slices.Concat([]string{"your working folder"}, r.Extra, r.Opened), ", ") + ", git's objects and refs, build caches and $TMPDIR"
	}
	text := "You run in a sandbox, and may write " + places + "."
	if r.Mechanism == api.ByBubblewrap {
		if kind := systemTempFor(r); kind == overlaidTemp {
			text += " What you write elsewhere in /tmp is private, and may be gone by the next turn."
		} else if kind == replacedTemp {
			text += " /tmp is private: the user's files there are not visible."
		}
	}
	if root := files.RepoRoot(r.Dir); r.Permission == api.Workspace && root != r.Dir && r.GitFolder != "" && !files.Inside(root, slices.Concat(r.Extra, r.Opened)...) {
		text += " The rest of the repository is read-only, so commit but do not switch branches, merge, pull, stash or reset."
	}
	inFolder := func(path string) bool { return path != r.Dir && files.Inside(path, r.Dir) }
	if hidden := slices.DeleteFunc(resolveAll(r.Hidden), func(path string) bool { return !inFolder(path) }); len(hidden) > 0 {
		text += " Git may show " + some(hidden) + " as changed, because it is hidden from you: never stage that."
	}
	text += "\nThe user's credentials and local services, such as Docker and SSH, are out of reach"
	if len(r.Allow) > 0 {
		text += ", apart from " + strings.Join(r.Allow, ", ")
	}
	if r.Network != nil {
		text += ". The network reaches only " + strings.Join(append(slices.Clone(r.Network), "your model"), ", ")
	}
	return text + ". If that stops you, do not work around it: say what you need."
}
