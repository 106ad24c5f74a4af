package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"legate/internal/git"
	"legate/internal/git/objects"
	"legate/internal/sets"
)

// revertRefs adds to a journal the changes that put refs back, and those that
// make the index follow. The notes say which refs stay, and why.
func (op *operation) revertRefs(ctx context.Context, layers []step, j *journal) (restaged []entryChange, notes []string, err error) {
	moved := slices.ContainsFunc(layers, func(l step) bool { return len(l.Refs) > 0 })
	repo, ok := git.Find(op.Source, op.Env)
	var now git.Refs
	if ok {
		now, err = repo.Refs(ctx)
	}
	if !ok || git.ExitCode(err) != 0 {
		if moved {
			notes = append(notes, "no branch was restored, since the git repository is gone or broken")
		}
		return nil, notes, nil
	}
	if err == nil && moved {
		err = op.link(repo.Common, true)
	}
	if err != nil {
		return nil, nil, err
	}
	next := now
	next.Tips = maps.Clone(now.Tips)
	for _, layer := range layers {
		for _, c := range layer.Refs {
			if next.At(c.Name) == c.Old && c.Name != git.StashRef || c.Name == git.StashRef && (c.Old == "" || now.HasStash(c.Old)) {
				continue
			}
			if reason := op.whyItStays(ctx, repo, now, next, c, layer.Foreign[c.Name]); reason != "" {
				notes = append(notes, fmt.Sprintf("%s stays as it is, since %s (it was at %s)", git.Describe(c.Name), reason, git.Describe(cmp.Or(c.Old, "no commit"))))
				continue
			}
			switch c.Name {
			case git.StashRef:
				j.Refs = append(j.Refs, c.Reversed())
			case git.Head:
				next.Head = c.Old
			default:
				next.Tips[c.Name] = c.Old
			}
		}
	}
	for _, name := range append(sets.Keys(next.Tips), git.Head) {
		if next.At(name) != now.At(name) {
			j.Refs = append(j.Refs, git.RefChange{Name: name, Old: now.At(name), New: next.At(name)})
		}
	}
	if name := repo.Unfinished(); name != "" && slices.ContainsFunc(layers, func(l step) bool { return l.Began == name }) {
		notes = append(notes, fmt.Sprintf("the git %s that the child began is still under way: `git %[1]s --quit` ends it", name))
	}
	restaged, more, err := op.revertIndex(ctx, repo, now.Commit(), next.Commit(), layers, j)
	return restaged, append(notes, more...), err
}

// whyItStays returns "" if a ref can be put back, and then has made sure that the repository has its objects.
func (op *operation) whyItStays(ctx context.Context, repo git.Repository, now, next git.Refs, c git.RefChange, foreign bool) string {
	switch {
	case c.Name != git.StashRef && next.At(c.Name) != c.New:
		return "it has changed again"
	case now.Elsewhere[c.Name] || c.Name == git.Head && now.Elsewhere[c.Old]:
		return "another worktree has the branch checked out"
	case foreign:
		return "it moved over commits that are not the child's own"
	case c.Name != git.Head && c.New != "" && isPushed(ctx, repo, now, c):
		return "its new commits have been pushed"
	case git.IsID(c.Old) && op.deliver(ctx, repo, now, c.Old) != nil && !repo.Has(ctx, c.Old):
		return "its commits are gone"
	}
	return ""
}

// isPushed reports whether a remote has any of the commits that a ref gained.
func isPushed(ctx context.Context, repo git.Repository, now git.Refs, c git.RefChange) bool {
	gained := append(git.Excluding(c.Old), c.New)
	local := slices.Clone(gained)
	for name, id := range now.Tips {
		if strings.HasPrefix(name, git.RemotePrefix) {
			local = append(local, "^"+id)
		}
	}
	all, err := repo.ReadingLines(gained).Line(ctx, "rev-list", "--count", "--ignore-missing", "--stdin")
	unpushed, unpushedErr := repo.ReadingLines(local).Line(ctx, "rev-list", "--count", "--ignore-missing", "--stdin")
	return err != nil || unpushedErr != nil || all != unpushed
}

// deliver copies to the user's repository the objects of a commit that its refs do not reach.
func (op *operation) deliver(ctx context.Context, repo git.Repository, now git.Refs, commit string) error {
	pack, err := op.store.Git().ReadingLines(append(git.Excluding(now.All()...), commit)).Output(ctx, "pack-objects", "--quiet", "--revs", "--stdout")
	if err != nil || objects.IsEmptyPack(pack) {
		return err
	}
	return repo.Reading(pack).Run(context.WithoutCancel(ctx), "index-pack", "--stdin")
}
