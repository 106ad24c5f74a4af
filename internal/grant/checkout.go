package grant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/store"
	"legate/internal/trust"
)

// Joined is the child in whose folder a new one is to work.
type Joined struct {
	*store.Child
	// Base is the commit at which its worktree began, if it has one.
	Base string
}

// planCheckout refuses choices of folder that contradict each other, and fills in what the rest imply, such as a worktree for Apply.
func (d *Draft) planCheckout() error {
	r := &d.Request
	r.From = strings.TrimSpace(r.From)
	r.Worktree = r.Worktree || r.Apply || r.From != ""
	switch {
	case r.Apply && r.From != "":
		return api.Errorf(api.InvalidInput, "work that starts from %s cannot be applied unseen to files that are elsewhere: drop --apply, and afterwards apply it with --branch", r.From)
	case r.Apply && r.Caller.Authority.Ceiling == api.ReadOnly:
		return api.Errorf(api.PermissionDenied, "applying changes writes your folder, which your ceiling of readonly forbids")
	case r.Joined == nil:
		return nil
	case r.Worktree || r.Cwd != "":
		return api.Errorf(api.InvalidInput, "a child in the folder of %s has no folder or worktree of its own: leave out cwd, worktree, from and apply", r.Joined.ID)
	}
	r.Cwd = r.Joined.Origin
	return nil
}

// narrowToJoined caps a child in another's folder at that one's permission.
func (d *Draft) narrowToJoined() error {
	r := &d.Request
	if r.Joined == nil {
		return nil
	}
	if asked, err := api.ParsePermission(r.Permission); err == nil && asked.Exceeds(r.Joined.Permission) {
		return api.Errorf(api.PermissionDenied, "a child in the folder of %s gets no more than that one's permission: ask for %s or less", r.Joined.ID, r.Joined.Permission)
	}
	r.Caller.Authority.Ceiling = r.Caller.Authority.Ceiling.AtMost(r.Joined.Permission)
	return nil
}

// setCheckout records what a child needs in a worktree: its own, another's or its parent's.
func (d *Draft) setCheckout() error {
	r := &d.Request
	remote := strings.TrimSpace(cmp.Or(r.On, d.role.On)) != ""
	switch chain := r.Caller.Chain; {
	case r.Guest != nil:
		d.Setup, d.Trusted = r.Guest.Setup, r.Guest.Trusted
	case r.Joined != nil && remote:
		return api.Errorf(api.InvalidInput, "a worker cannot reach the folder of %s on this machine: run the child here", r.Joined.ID)
	case r.Joined != nil:
		d.join(r.Joined)
	case len(chain) > 0 && len(chain[0].Trusted) > 0:
		d.Trusted = chain[0].Trusted
	case r.Worktree || remote:
		d.Trusted = trust.Tools(d.Origin, r.Env)
	}
	if r.Guest == nil && (r.Worktree || remote) && d.Permission != api.ReadOnly {
		d.Setup = strings.TrimSpace(d.Config.WorktreeSetup)
	}
	if r.Apply {
		d.Apply = &store.Apply{Bound: r.Caller.Bound(d.Origin)}
	}
	return nil
}

// join puts the child in another's folder, with no more reach than that one has.
func (d *Draft) join(other *Joined) {
	d.Dir, d.GitFolder, d.Trusted = other.Dir, other.GitFolder, other.Trusted
	d.Writable = slices.DeleteFunc(slices.Clone(d.Writable), func(path string) bool { return !files.Inside(path, other.Writable...) })
	if d.In = other.In; other.WorktreePath != "" {
		d.In = other.ID
	}
	told := "Another agent has worked in this folder. `git status` and `git diff HEAD` show what is not committed."
	if other.Base != "" {
		told = fmt.Sprintf("Another agent has worked in this checkout, which began at commit %s. "+
			"`git diff %[1]s` shows that work, committed or not, and `git status` its new files. "+
			"Both also show what the user had not committed.", other.Base)
	}
	d.Persona = strings.TrimSpace(d.Persona + "\n\n" + told)
}

// Bound returns the caller's folder that holds dir, outside which nothing may be
// written for it. It is empty for a caller without such a limit. Call LimitFolders first.
func (who *Caller) Bound(dir string) (bound string) {
	for _, folder := range who.Authority.Folders {
		if who.Authority.Ceiling != api.Full && files.Inside(dir, folder) && (bound == "" || files.Inside(bound, folder)) {
			bound = folder
		}
	}
	return bound
}
