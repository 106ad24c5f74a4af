package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// seed is what a child's repository copies from the user's. It gets no hook,
// no stash, and no remote that it could push to.
type seed struct {
	refs     refs
	config   settings
	excludes string
	shallow  string
	skipped  []string
	// source is empty on a worker.
	source repository
}

func readSeed(ctx context.Context, repo repository) (s seed, err error) {
	var reading errgroup.Group
	reading.Go(func() (err error) {
		s.refs, err = repo.refs(ctx)
		return err
	})
	s.config, err = repo.settings(ctx)
	err = cmp.Or(err, reading.Wait())
	s.source, s.excludes, s.shallow = repo, repo.excludes(s.config), readFile(repo.common, "shallow")
	return s, err
}

// plant makes a repository, without an index, in a folder of the checkout. No child runs there yet.
func (op *operation) plant(folder string, s seed) error {
	gitDir, head := filepath.Join(op.Path, folder, ".git"), s.refs.Head
	if !isObjectID(head) {
		head = "ref: " + head
	}
	var packed strings.Builder
	for _, name := range keysOf(s.refs.Tips) {
		if !strings.HasPrefix(name, "refs/bisect/") && !strings.HasPrefix(name, "refs/worktree/") {
			fmt.Fprintf(&packed, "%s %s\n", s.refs.Tips[name], name)
		}
	}
	content := map[string]string{
		"config":                  repositoryConfig(op.store.format(), false) + s.config.forChild().text(),
		"packed-refs":             packed.String(),
		"shallow":                 s.shallow,
		"info/exclude":            s.excludes,
		"objects/info/alternates": filepath.ToSlash(filepath.Join(op.store.dir, "objects")) + "\n",
	}
	if s.source.gitDir != "" {
		content["info/sparse-checkout"] = readFile(s.source.gitDir, "info", "sparse-checkout")
		content["info/attributes"] = readFile(s.source.common, "info", "attributes")
		for _, key := range namesIn(filepath.Join(s.source.gitDir, "git-crypt", "keys")) {
			if file := filepath.Join(s.source.gitDir, "git-crypt", "keys", key); !op.hides(file) {
				content["git-crypt/keys/"+key] = readFile(file)
			}
		}
	}
	err := makeRepository(gitDir, head)
	for name, text := range content {
		if text != "" {
			err = cmp.Or(err, writeFile(text, gitDir, name))
		}
	}
	return err
}

// plantIndex gives a planted repository the index of its HEAD. It starts from
// known, if that is set: an index of the files, whose stat data spares the child's git reading them.
func (op *operation) plantIndex(ctx context.Context, folder string, s seed, known string) error {
	head := s.refs.commit()
	if head == "" {
		return nil
	}
	index := filepath.Join(op.Path, folder, ".git", "index")
	if known != "" {
		// Git rereads each file that is as new as the index that it starts from.
		ahead := time.Now().Add(2 * time.Second)
		if err := cmp.Or(copyObject(known, index), os.Chtimes(index, ahead, ahead)); err != nil {
			return err
		}
	}
	g := op.store.on(filepath.Join(op.Path, folder), index)
	if err := g.run(ctx, "read-tree", "--reset", "-i", head); err != nil {
		return err
	}
	skipped := slices.DeleteFunc(slices.Clone(s.skipped), func(name string) bool {
		v, _ := op.store.lookup(head, name)
		return v.absent()
	})
	if len(skipped) == 0 {
		return nil
	}
	return g.readingPaths(skipped).run(ctx, "update-index", "--skip-worktree", "-z", "--stdin")
}

// plantSubmodules gives each submodule that the user has checked out a
// repository, so that the child's git shows its edits there.
func (op *operation) plantSubmodules(ctx context.Context, parent string, names []string) error {
	for _, name := range names {
		name = path.Join(parent, name)
		s, ok, err := op.takeSubmodule(ctx, name)
		if err != nil {
			return err
		} else if !ok {
			continue
		}
		index, err := s.source.readIndex(ctx)
		s.skipped = index.skipped
		if err := cmp.Or(err, op.plant(name, s), op.plantIndex(ctx, name, s, ""), op.plantSubmodules(ctx, name, index.submodules)); err != nil {
			return err
		}
	}
	return nil
}

// takeSubmodule makes a submodule's folder. If the user has it checked out, it also links its objects.
func (op *operation) takeSubmodule(ctx context.Context, name string) (s seed, ok bool, err error) {
	if !newLooker(op.Source).stamp(name).Mode.IsDir() || op.makeFolders(name) != nil || !newLooker(op.Path).stamp(name).Mode.IsDir() {
		return s, false, nil
	}
	repo, ok := findRepository(filepath.Join(op.Source, name), op.Env)
	if !ok || op.hides(repo.dir) {
		return s, false, nil
	}
	if s, err = readSeed(ctx, repo); exitCode(err) != 0 || err == nil && s.config.format() != op.store.format() {
		return s, false, nil // it stays a plain folder
	}
	op.Submodules, op.Known = append(op.Submodules, name), append(op.Known, s.refs.all()...)
	err = cmp.Or(err, op.link(repo.common, true))
	return s, err == nil, err
}

// copiedSettings are patterns for the keys that say who commits, and how files are stored.
var copiedSettings = strings.Fields(`user.name user.email author.* committer.* i18n.commitencoding
	core.autocrlf core.eol core.safecrlf core.filemode core.symlinks core.ignorecase core.precomposeunicode
	core.longpaths core.attributesfile core.sparsecheckout core.sparsecheckoutcone filter.* submodule.*.url submodule.*.active`)

func (all settings) forChild() (copied settings) {
	for _, s := range all {
		if slices.ContainsFunc(copiedSettings, func(pattern string) bool {
			prefix, suffix, wild := strings.Cut(pattern, "*")
			return s.key == pattern || wild && strings.HasPrefix(s.key, prefix) && strings.HasSuffix(s.key, suffix)
		}) {
			copied = append(copied, s)
		}
	}
	add := func(key, value string) { copied = append(copied, setting{key: key, value: value}) }
	for _, name := range all.names("filter") {
		// If the filter cannot run, git must fail rather than commit what it would have encrypted.
		if key := "filter." + name; all.get(key+".process") != "" || all.get(key+".clean") != "" && all.get(key+".smudge") != "" {
			add(key+".required", "true")
		}
	}
	for _, name := range all.names("remote") {
		// A partial clone fetches what it lacks from this remote.
		if key := "remote." + name; all.isTrue(key+".promisor") || all.get("extensions.partialclone") == name {
			add(key+".url", all.get(key+".url"))
			add(key+".pushurl", os.DevNull)
			add(key+".promisor", "true")
			add(key+".partialclonefilter", cmp.Or(all.get(key+".partialclonefilter"), "blob:none"))
		}
	}
	return copied
}

// text writes the settings as a config file.
func (all settings) text() string {
	var text strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, s := range all {
		section, name, _ := strings.Cut(s.key, ".")
		if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
			section, name = section+` "`+quote(name[:dot])+`"`, name[dot+1:]
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, name, quote(s.value))
	}
	return text.String()
}
