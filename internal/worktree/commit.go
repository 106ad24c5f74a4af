package worktree

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/git"
	"legate/internal/git/objects"
)

// record commits a tree on the tip, with the messages of the folded commits. It drops an empty commit.
func (r *replay) record(ctx context.Context, tree string) (err error) {
	first, messages := r.folded[0], []string{}
	var parents []string
	if r.tip != "" {
		parents = append(parents, r.tip)
	}
	for _, c := range r.folded {
		messages = append(messages, strings.TrimRight(c.Message, "\n")+"\n")
		// A merge stays one if it brought in only the user's history, which holds no draft.
		for _, merged := range c.Parents[min(1, len(c.Parents)):] {
			if !r.store.Contains(ctx, r.tip, merged) && r.isUsers(ctx, merged) {
				parents = append(parents, merged)
			}
		}
	}
	unchanged := len(r.folded) == 1 && first.Tree == tree && slices.Equal(first.Parents, parents)
	if r.folded = nil; tree == r.tipTree && len(parents) < 2 {
		return nil
	}
	id := first.ID
	if !unchanged || r.signs() && !r.isUsers(ctx, id) {
		if id, err = r.newCommit(ctx, tree, parents, first, strings.Join(messages, "\n")); err != nil {
			return err
		}
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(first.Message), "\n")
	r.tip, r.tipTree, r.made = id, tree, append(r.made, git.Commit{ID: id, Subject: subject})
	return nil
}

// isUsers reports whether a commit was in the user's history when the child began, or at a sync.
func (r *replay) isUsers(ctx context.Context, id string) bool {
	if r.inPlace() {
		return !r.ownCommits[id]
	}
	others, err := r.store.Git().ReadingLines(append(git.Excluding(r.Known...), id)).IDs(ctx, "rev-list", "--stdin", "--max-count=1")
	return err == nil && len(others) == 0
}

func (r *replay) signs() bool { return r.options.Sign && r.user.config.IsTrue("commit.gpgsign") }

// newCommit commits as the user, and keeps the author of original if it has one.
func (r *replay) newCommit(ctx context.Context, tree string, parents []string, original objects.Commit, message string) (string, error) {
	g := r.store.Git().Reading([]byte(message))
	for _, s := range r.user.config {
		// Any scope may say who signs. A program is taken only from one that no child can write.
		section, _, _ := strings.Cut(s.Key, ".")
		isProgram := section == "gpg" && s.Key != "gpg.format"
		if slices.Contains([]string{"user", "author", "committer", "gpg"}, section) && (!isProgram || s.Scope == "global" || s.Scope == "system") {
			g = g.Set(s.Key, s.Value)
		}
	}
	name, rest, _ := strings.Cut(original.Author, " <")
	if address, date, ok := strings.Cut(rest, "> "); ok && name != "" {
		g = g.With("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+address, "GIT_AUTHOR_DATE=@"+date)
	}
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if r.signs() {
		args = append(args, "--gpg-sign")
	}
	id, err := g.Set("i18n.commitEncoding", cmp.Or(original.Encoding, "UTF-8")).ID(ctx, args...)
	switch {
	case git.ExitCode(err) == 0:
		return id, err
	case r.user.config.Get("user.email") == "" || r.user.config.Get("user.name") == "":
		return "", api.Errorf(api.InvalidInput, "no commit was made, since git does not know who you are: set user.name and user.email with `git config`")
	case r.signs():
		return "", api.Errorf(api.InvalidInput, "no commit was made, since signing failed: check that `git commit` works in this shell, with the program of your global config (%v)", err)
	}
	return "", err
}
