package worktree

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"legate/internal/api"
)

// commit is a parsed commit object.
type commit struct {
	id, tree string
	parents  []string
	// author is "Name <address> seconds zone".
	author, encoding, message string
}

func (s *store) commit(id string) (commit, error) {
	data, err := s.read(id)
	c := commit{id: id}
	headers, message, _ := strings.Cut(string(data), "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.tree = value
		case "parent":
			c.parents = append(c.parents, value)
		case "author":
			c.author = value
		case "encoding":
			c.encoding = value
		}
	}
	c.message = message
	return c, err
}

// record commits a tree on the tip, with the messages of the folded commits. It drops an empty commit.
func (r *replay) record(ctx context.Context, tree string) (err error) {
	first, messages := r.folded[0], []string{}
	var parents []string
	if r.tip != "" {
		parents = append(parents, r.tip)
	}
	for _, c := range r.folded {
		messages = append(messages, strings.TrimRight(c.message, "\n")+"\n")
		// A merge stays one if it brought in only the user's history, which holds no draft.
		for _, merged := range c.parents[min(1, len(c.parents)):] {
			if !r.store.contains(ctx, r.tip, merged) && r.isUsers(ctx, merged) {
				parents = append(parents, merged)
			}
		}
	}
	unchanged := len(r.folded) == 1 && first.tree == tree && slices.Equal(first.parents, parents)
	if r.folded = nil; tree == r.tipTree && len(parents) < 2 {
		return nil
	}
	id := first.id
	if !unchanged || r.signs() && !r.isUsers(ctx, id) {
		if id, err = r.newCommit(ctx, tree, parents, first, strings.Join(messages, "\n")); err != nil {
			return err
		}
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(first.message), "\n")
	r.tip, r.tipTree, r.made = id, tree, append(r.made, Commit{id, subject})
	return nil
}

// isUsers reports whether a commit was in the user's history when the child began, or at a sync.
func (r *replay) isUsers(ctx context.Context, id string) bool {
	if r.inPlace() {
		return !r.ownCommits[id]
	}
	others, err := r.store.git().readingLines(append(excluding(r.Known...), id)).ids(ctx, "rev-list", "--stdin", "--max-count=1")
	return err == nil && len(others) == 0
}

func (r *replay) signs() bool { return r.options.Sign && r.user.config.isTrue("commit.gpgsign") }

// newCommit commits as the user, and keeps the author of original if it has one.
func (r *replay) newCommit(ctx context.Context, tree string, parents []string, original commit, message string) (string, error) {
	g := r.store.git().reading([]byte(message))
	for _, s := range r.user.config {
		// Any scope may say who signs. A program is taken only from one that no child can write.
		section, _, _ := strings.Cut(s.key, ".")
		isProgram := section == "gpg" && s.key != "gpg.format"
		if slices.Contains([]string{"user", "author", "committer", "gpg"}, section) && (!isProgram || s.scope == "global" || s.scope == "system") {
			g = g.set(s.key, s.value)
		}
	}
	name, rest, _ := strings.Cut(original.author, " <")
	if address, date, ok := strings.Cut(rest, "> "); ok && name != "" {
		g = g.with("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+address, "GIT_AUTHOR_DATE=@"+date)
	}
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if r.signs() {
		args = append(args, "--gpg-sign")
	}
	id, err := g.set("i18n.commitEncoding", cmp.Or(original.encoding, "UTF-8")).id(ctx, args...)
	switch {
	case exitCode(err) == 0:
		return id, err
	case r.user.config.get("user.email") == "" || r.user.config.get("user.name") == "":
		return "", api.Errorf(api.InvalidInput, "no commit was made, since git does not know who you are: set user.name and user.email with `git config`")
	case r.signs():
		return "", api.Errorf(api.InvalidInput, "no commit was made, since signing failed: check that `git commit` works in this shell, with the program of your global config (%v)", err)
	}
	return "", err
}
