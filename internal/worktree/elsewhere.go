package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"legate/internal/files"
	"legate/internal/git"
	"legate/internal/sets"
)

// elsewhere searches the child's repository, and those inside it, for work that is not in its files.
func (op *operation) elsewhere(ctx context.Context, p progress) ([]string, error) {
	delivered := sets.Sorted(op.Known, op.Landed)
	if repo, ok := git.Find(op.Source, op.Env); ok && op.Source != "" {
		if theirs, err := repo.Refs(ctx); err == nil { // the user may have fetched it
			delivered = sets.Sorted(delivered, theirs.All())
		}
	}
	folders := append([]string{""}, sets.Sorted(op.Submodules, p.Inner)...)
	found := make([][]string, len(folders))
	var searches errgroup.Group
	searches.SetLimit(4)
	look := files.NewLooker(op.Path)
	for i, folder := range folders {
		if repo, ok := op.own(folder); ok && (folder == "" || look.Stamp(folder).Mode.IsDir()) {
			searches.Go(func() (err error) {
				if found[i], err = hiddenWork(ctx, repo, delivered, folder != ""); folder != "" {
					for j := range found[i] {
						found[i][j] += " in " + folder
					}
				}
				return err
			})
		}
	}
	err := searches.Wait()
	if authored := op.authoredOnly(p); len(authored) > 0 {
		found = append(found, []string{"what the child wrote in " + listed(authored) + ", which git ignores"})
	}
	return slices.Concat(found...), err
}

// hiddenWork describes what a repository holds beyond its files and the
// delivered commits. The commits of an inner repository are never delivered with its files.
func hiddenWork(ctx context.Context, r git.Repository, delivered []string, inner bool) (places []string, err error) {
	all, err := r.Refs(ctx)
	if err != nil {
		return nil, err
	}
	head, known := all.Commit(), sets.Of(delivered)
	for name, id := range all.Tips {
		if strings.HasPrefix(name, git.RemotePrefix) {
			delivered, known[id] = append(slices.Clip(delivered), id), true
		}
	}
	newIn := func(tip string, others ...string) ([]string, error) {
		if tip == "" || known[tip] {
			return nil, nil
		}
		return r.ReadingLines(slices.Concat([]string{tip}, git.Excluding(delivered...), git.Excluding(others...))).IDs(ctx, "rev-list", "--ignore-missing", "--stdin")
	}
	for _, name := range sets.Keys(all.Tips) {
		if all.Tips[name] == head {
			continue
		}
		commits, err := newIn(all.Tips[name], head)
		if err != nil {
			return nil, err
		}
		if len(commits) > 0 {
			places = append(places, fmt.Sprintf("%s (%s)", git.Describe(name), git.Short(all.Tips[name])))
		}
	}
	for _, stash := range all.Stashes {
		places = append(places, fmt.Sprintf("stash %q (%s)", stash.Subject, git.Short(stash.ID)))
	}
	commits, err := newIn(head)
	if err != nil {
		return nil, err
	}
	if inner && len(commits) > 0 {
		places, commits = append(places, fmt.Sprintf("the commits up to %s", git.Short(head))), nil
	}
	versions, err := superseded(ctx, r, head, commits)
	if err != nil {
		return nil, err
	}
	trees, err := otherWorktrees(ctx, r, func(tip string) ([]string, error) {
		return newIn(tip, append(slices.Collect(maps.Values(all.Tips)), head)...)
	})
	return slices.Concat(places, versions, trees), err
}

// superseded describes staged or newly committed versions that the files on disk no longer have.
func superseded(ctx context.Context, r git.Repository, head string, commits []string) (places []string, err error) {
	var staged, committed []string
	if head == "" {
		staged, err = r.List(ctx, "ls-files", "-z", "--cached")
	} else {
		staged, err = r.List(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=d", head, "--")
	}
	if err == nil && len(commits) > 0 {
		committed, err = r.ReadingLines(commits).List(ctx, "diff-tree", "--stdin", "-r", "-z", "--root", "--name-only", "--no-commit-id", "--diff-filter=d")
	}
	if err != nil || len(staged)+len(committed) == 0 {
		return nil, err
	}
	differing, err := r.List(ctx, "diff", "-z", "--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules")
	edited, isStaged := sets.Of(differing), sets.Of(staged)
	if staged = slices.DeleteFunc(staged, func(name string) bool { return !edited[name] }); len(staged) > 0 {
		places = append(places, "the staged version of "+listed(staged))
	}
	if committed = slices.DeleteFunc(sets.Sorted(committed), func(name string) bool { return !edited[name] && !isStaged[name] }); len(committed) > 0 {
		places = append(places, fmt.Sprintf("the version of %s in commit %s", listed(committed), git.Short(head)))
	}
	return places, err
}

// otherWorktrees describes those that the child added with `git worktree add`, if they hold work.
func otherWorktrees(ctx context.Context, r git.Repository, newIn func(tip string) ([]string, error)) (places []string, err error) {
	for _, name := range files.Names(filepath.Join(r.GitDir, "worktrees")) {
		root := filepath.Dir(strings.TrimSpace(files.Text(r.GitDir, "worktrees", name, "gitdir")))
		other, ok := git.Find(root, r.Base)
		if other.Launch = r.Launch; !ok || !filepath.IsAbs(root) {
			continue
		}
		status, err := other.Output(ctx, "status", "--porcelain")
		head, headErr := other.Commit(ctx, git.Head)
		commits, commitsErr := newIn(head)
		if cmp.Or(err, headErr, commitsErr) != nil || len(status)+len(commits) > 0 {
			places = append(places, "the git worktree "+root)
		}
	}
	return places, ctx.Err()
}

// authoredOnly lists the ignored files that the child wrote, and of which the user has no copy.
func (op *operation) authoredOnly(p progress) []string {
	look := files.NewLooker(op.Path)
	return slices.DeleteFunc(slices.Clone(op.Authored), func(name string) bool {
		tracked, _ := op.store.Lookup(p.Tree, name) // the child may since have added it
		return !tracked.Absent() || look.Stamp(name).Missing() || op.userHas(name)
	})
}
