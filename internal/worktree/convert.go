package worktree

import (
	"bytes"
	"context"
	"slices"

	"legate/internal/api"
	"legate/internal/git"
)

// converter turns a file as it is on disk into the form in which git stores
// it, and back: line ends, encodings and filters. The child's git does the work, confined.
type converter struct {
	*operation
	repo       git.Repository
	attributes map[string]map[string]string
	config     git.Settings
	stored     map[git.Change]git.Version
}

func (op *operation) converter() *converter {
	repo, _ := op.own("")
	return &converter{operation: op, repo: repo, attributes: map[string]map[string]string{}, stored: map[git.Change]git.Version{}}
}

// prepare reads the attributes of many paths at once.
func (c *converter) prepare(ctx context.Context, paths []string) (err error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return c.attributes[name] != nil })
	if len(paths) == 0 {
		return nil
	}
	if c.config == nil {
		if c.config, err = c.repo.Settings(ctx); err != nil {
			return err
		}
	}
	found, err := c.repo.Attributes(ctx, paths)
	if git.ExitCode(err) == git.Refused {
		return api.Errorf(api.InvalidInput, "the git repository in %s is broken, so no commit can be made from it: a plain apply still works (%v)", c.repo.Dir, err)
	}
	for name, attributes := range found {
		c.attributes[name] = attributes
	}
	return err
}

func (c *converter) rewrites(name string) bool {
	attributes := c.attributes[name]
	return attributes["filter"] != "" || attributes["ident"] != "" || attributes["working-tree-encoding"] != ""
}

// toStored takes committed, the path's version in the commit that the file began from.
func (c *converter) toStored(ctx context.Context, name string, v, committed git.Version) (git.Version, error) {
	key := git.Change{Path: name, Before: v}
	if !v.IsFile() || v.ID == committed.ID {
		return v, nil
	} else if known, ok := c.stored[key]; ok {
		return known, nil
	}
	if err := c.prepare(ctx, []string{name}); err != nil {
		return v, err
	}
	if !c.rewrites(name) && !c.normalizes(name, v, committed) {
		return v, nil
	}
	content, err := c.store.Read(v.ID)
	if err != nil {
		return v, err
	}
	id, err := c.repo.Reading(content).Set("core.safecrlf", "false").ID(ctx, "hash-object", "-w", "--stdin", "--path="+name)
	if err == nil && id != v.ID {
		v.ID, err = c.fetch(ctx, "blob", id)
	}
	c.stored[key] = v
	return v, err
}

// normalizes reports whether git may turn a file's CRLF into LF. Unless told
// that it is text, git spares a file that was committed with CRLF.
func (c *converter) normalizes(name string, v, committed git.Version) bool {
	hasCRLF := func(id string) bool {
		text, _, _ := c.store.Text(id) // a failure shows when the file is read for the commit
		return bytes.Contains(text, []byte("\r\n"))
	}
	text, automatic := c.attributes[name]["text"], c.config.IsTrue("core.autocrlf") || c.config.Get("core.autocrlf") == "input"
	if text == "" && c.attributes[name]["eol"] != "" {
		text = "set"
	}
	return text != "unset" && (text != "" || automatic) && hasCRLF(v.ID) && (text == "set" || !committed.IsFile() || !hasCRLF(committed.ID))
}

func (c *converter) toDisk(ctx context.Context, name string, v git.Version) (_ git.Version, err error) {
	if !v.IsFile() {
		return v, nil
	}
	if err := c.prepare(ctx, []string{name}); err != nil {
		return v, err
	}
	mayAddCR := c.attributes[name]["eol"] == "crlf" || c.config.IsTrue("core.autocrlf") || c.config.Get("core.eol") == "crlf"
	if c.rewrites(name) || mayAddCR || !c.store.Has(v.ID) {
		v.ID, err = c.fetch(ctx, "--filters", "--path="+name, v.ID)
	}
	return v, err
}

// fetch stores what `git cat-file` prints in the child's repository.
func (c *converter) fetch(ctx context.Context, args ...string) (string, error) {
	content, err := c.repo.With(git.MayFetch).Output(ctx, append([]string{"cat-file"}, args...)...)
	if err != nil {
		return "", err
	}
	return c.store.AddBytes("blob", content)
}
