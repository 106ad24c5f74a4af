package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// revertRefs adds to a journal the changes that put refs back, and those that
// make the index follow. The notes say which refs stay, and why.
func (op *operation) revertRefs(ctx context.Context, layers []step, j *journal) (restaged []entryChange, notes []string, err error) {
	moved := slices.ContainsFunc(layers, func(l step) bool { return len(l.Refs) > 0 })
	repo, ok := findRepository(op.Source, op.Env)
	var now refs
	if ok {
		now, err = repo.refs(ctx)
	}
	if !ok || exitCode(err) != 0 {
		if moved {
			notes = append(notes, "no branch was restored, since the git repository is gone or broken")
		}
		return nil, notes, nil
	}
	if err == nil && moved {
		err = op.link(repo.common, true)
	}
	if err != nil {
		return nil, nil, err
	}
	next := now
	next.Tips = maps.Clone(now.Tips)
	for _, layer := range layers {
		for _, c := range layer.Refs {
			if next.at(c.Name) == c.Old && c.Name != stashRef || c.Name == stashRef && (c.Old == "" || now.hasStash(c.Old)) {
				continue
			}
			if reason := op.whyItStays(ctx, repo, now, next, c, layer.Foreign[c.Name]); reason != "" {
				notes = append(notes, fmt.Sprintf("%s stays as it is, since %s (it was at %s)", describeRef(c.Name), reason, describeRef(cmp.Or(c.Old, "no commit"))))
				continue
			}
			switch c.Name {
			case stashRef:
				j.Refs = append(j.Refs, c.reversed())
			case headRef:
				next.Head = c.Old
			default:
				next.Tips[c.Name] = c.Old
			}
		}
	}
	for _, name := range append(keysOf(next.Tips), headRef) {
		if next.at(name) != now.at(name) {
			j.Refs = append(j.Refs, RefChange{name, now.at(name), next.at(name)})
		}
	}
	if name := repo.unfinished(); name != "" && slices.ContainsFunc(layers, func(l step) bool { return l.Began == name }) {
		notes = append(notes, fmt.Sprintf("the git %s that the child began is still under way: `git %[1]s --quit` ends it", name))
	}
	restaged, more, err := op.revertIndex(ctx, repo, now.commit(), next.commit(), layers, j)
	return restaged, append(notes, more...), err
}

// whyItStays returns "" if a ref can be put back, and then has made sure that the repository has its objects.
func (op *operation) whyItStays(ctx context.Context, repo repository, now, next refs, c RefChange, foreign bool) string {
	switch {
	case c.Name != stashRef && next.at(c.Name) != c.New:
		return "it has changed again"
	case now.Elsewhere[c.Name] || c.Name == headRef && now.Elsewhere[c.Old]:
		return "another worktree has the branch checked out"
	case foreign:
		return "it moved over commits that are not the child's own"
	case c.Name != headRef && c.New != "" && isPushed(ctx, repo, now, c):
		return "its new commits have been pushed"
	case isObjectID(c.Old) && op.deliver(ctx, repo, now, c.Old) != nil && !repo.has(ctx, c.Old):
		return "its commits are gone"
	}
	return ""
}

// isPushed reports whether a remote has any of the commits that a ref gained.
func isPushed(ctx context.Context, repo repository, now refs, c RefChange) bool {
	gained := append(excluding(c.Old), c.New)
	local := slices.Clone(gained)
	for name, id := range now.Tips {
		if strings.HasPrefix(name, remotePrefix) {
			local = append(local, "^"+id)
		}
	}
	all, err := repo.readingLines(gained).line(ctx, "rev-list", "--count", "--ignore-missing", "--stdin")
	unpushed, unpushedErr := repo.readingLines(local).line(ctx, "rev-list", "--count", "--ignore-missing", "--stdin")
	return err != nil || unpushedErr != nil || all != unpushed
}

// deliver copies to the user's repository the objects of a commit that its refs do not reach.
func (op *operation) deliver(ctx context.Context, repo repository, now refs, commit string) error {
	pack, err := op.store.git().readingLines(append(excluding(now.all()...), commit)).output(ctx, "pack-objects", "--quiet", "--revs", "--stdout")
	if err != nil || isEmptyPack(pack) {
		return err
	}
	return repo.reading(pack).run(context.WithoutCancel(ctx), "index-pack", "--stdin")
}
