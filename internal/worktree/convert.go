package worktree

import (
	"bytes"
	"context"
	"slices"

	"legate/internal/api"
)

// converter turns a file as it is on disk into the form in which git stores
// it, and back: line ends, encodings and filters. The child's git does the work, confined.
type converter struct {
	*operation
	repo       repository
	attributes map[string]map[string]string
	config     settings
	stored     map[change]version
}

func (op *operation) converter() *converter {
	repo, _ := op.own("")
	return &converter{operation: op, repo: repo, attributes: map[string]map[string]string{}, stored: map[change]version{}}
}

// attributes maps each path to those of its attributes that convert it. "text" may also be "unset".
func (r repository) attributes(ctx context.Context, paths []string) (map[string]map[string]string, error) {
	found := map[string]map[string]string{}
	if len(paths) == 0 {
		return found, nil
	}
	output, err := r.readingPaths(paths).output(ctx, "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding", "text", "eol")
	for _, name := range paths {
		found[name] = map[string]string{}
	}
	for fields := range slices.Chunk(bytes.Split(output, []byte{0}), 3) {
		if len(fields) < 3 || found[string(fields[0])] == nil {
			continue
		}
		if key, value := string(fields[1]), string(fields[2]); value != "unspecified" && (value != "unset" || key == "text") {
			found[string(fields[0])][key] = value
		}
	}
	return found, err
}

// prepare reads the attributes of many paths at once.
func (c *converter) prepare(ctx context.Context, paths []string) (err error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return c.attributes[name] != nil })
	if len(paths) == 0 {
		return nil
	}
	if c.config == nil {
		if c.config, err = c.repo.settings(ctx); err != nil {
			return err
		}
	}
	found, err := c.repo.attributes(ctx, paths)
	if exitCode(err) == gitRefused {
		return api.Errorf(api.InvalidInput, "the git repository in %s is broken, so no commit can be made from it: a plain apply still works (%v)", c.repo.dir, err)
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
func (c *converter) toStored(ctx context.Context, name string, v, committed version) (version, error) {
	key := change{Path: name, Before: v}
	if !v.isFile() || v.ID == committed.ID {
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
	content, err := c.store.read(v.ID)
	if err != nil {
		return v, err
	}
	id, err := c.repo.reading(content).set("core.safecrlf", "false").id(ctx, "hash-object", "-w", "--stdin", "--path="+name)
	if err == nil && id != v.ID {
		v.ID, err = c.fetch(ctx, "blob", id)
	}
	c.stored[key] = v
	return v, err
}

// normalizes reports whether git may turn a file's CRLF into LF. Unless told
// that it is text, git spares a file that was committed with CRLF.
func (c *converter) normalizes(name string, v, committed version) bool {
	hasCRLF := func(id string) bool {
		text, _, _ := c.store.text(id) // a failure shows when the file is read for the commit
		return bytes.Contains(text, []byte("\r\n"))
	}
	text, automatic := c.attributes[name]["text"], c.config.isTrue("core.autocrlf") || c.config.get("core.autocrlf") == "input"
	if text == "" && c.attributes[name]["eol"] != "" {
		text = "set"
	}
	return text != "unset" && (text != "" || automatic) && hasCRLF(v.ID) && (text == "set" || !committed.isFile() || !hasCRLF(committed.ID))
}

func (c *converter) toDisk(ctx context.Context, name string, v version) (_ version, err error) {
	if !v.isFile() {
		return v, nil
	}
	if err := c.prepare(ctx, []string{name}); err != nil {
		return v, err
	}
	mayAddCR := c.attributes[name]["eol"] == "crlf" || c.config.isTrue("core.autocrlf") || c.config.get("core.eol") == "crlf"
	if c.rewrites(name) || mayAddCR || !c.store.has(v.ID) {
		v.ID, err = c.fetch(ctx, "--filters", "--path="+name, v.ID)
	}
	return v, err
}

// fetch stores what `git cat-file` prints in the child's repository.
func (c *converter) fetch(ctx context.Context, args ...string) (string, error) {
	content, err := c.repo.with(mayFetch).output(ctx, append([]string{"cat-file"}, args...)...)
	if err != nil {
		return "", err
	}
	return c.store.addBytes("blob", content)
}
