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

	"legate/internal/files"
	"legate/internal/git"
	"legate/internal/git/objects"
	"legate/internal/sets"
)

// seed is what a child's repository copies from the user's. It gets no hook,
// no stash, and no remote that it could push to.
type seed struct {
	refs     git.Refs
	config   git.Settings
	excludes string
	shallow  string
	skipped  []string
	// source is empty on a worker.
	source git.Repository
}

func readSeed(ctx context.Context, repo git.Repository) (s seed, err error) {
	var reading errgroup.Group
	reading.Go(func() (err error) {
		s.refs, err = repo.Refs(ctx)
		return err
	})
	s.config, err = repo.Settings(ctx)
	err = cmp.Or(err, reading.Wait())
	s.source, s.excludes, s.shallow = repo, repo.Excludes(s.config), files.Text(repo.Common, "shallow")
	return s, err
}

// plant makes a repository, without an index, in a folder of the checkout. No child runs there yet.
func (op *operation) plant(folder string, s seed) error {
	gitDir, head := filepath.Join(op.Path, folder, ".git"), s.refs.Head
	if !git.IsID(head) {
		head = "ref: " + head
	}
	var packed strings.Builder
	for _, name := range sets.Keys(s.refs.Tips) {
		if !strings.HasPrefix(name, "refs/bisect/") && !strings.HasPrefix(name, "refs/worktree/") {
			fmt.Fprintf(&packed, "%s %s\n", s.refs.Tips[name], name)
		}
	}
	content := map[string]string{
		"config":                  objects.RepositoryConfig(op.store.Format(), false) + childSettings(s.config).Text(),
		"packed-refs":             packed.String(),
		"shallow":                 s.shallow,
		"info/exclude":            s.excludes,
		"objects/info/alternates": filepath.ToSlash(filepath.Join(op.store.Dir, "objects")) + "\n",
	}
	if s.source.GitDir != "" {
		content["info/sparse-checkout"] = files.Text(s.source.GitDir, "info", "sparse-checkout")
		content["info/attributes"] = files.Text(s.source.Common, "info", "attributes")
		for _, key := range files.Names(filepath.Join(s.source.GitDir, "git-crypt", "keys")) {
			if file := filepath.Join(s.source.GitDir, "git-crypt", "keys", key); !op.hides(file) {
				content["git-crypt/keys/"+key] = files.Text(file)
			}
		}
	}
	err := objects.MakeRepository(gitDir, head)
	for name, text := range content {
		if text != "" {
			err = cmp.Or(err, files.WriteText(text, gitDir, name))
		}
	}
	return err
}

// plantIndex gives a planted repository the index of its HEAD. It starts from
// known, if that is set: an index of the files, whose stat data spares the child's git reading them.
func (op *operation) plantIndex(ctx context.Context, folder string, s seed, known string) error {
	head := s.refs.Commit()
	if head == "" {
		return nil
	}
	index := filepath.Join(op.Path, folder, ".git", "index")
	if known != "" {
		// Git rereads each file that is as new as the index that it starts from.
		ahead := time.Now().Add(2 * time.Second)
		if err := cmp.Or(files.Copy(known, index), os.Chtimes(index, ahead, ahead)); err != nil {
			return err
		}
	}
	g := op.store.On(filepath.Join(op.Path, folder), index)
	if err := g.Run(ctx, "read-tree", "--reset", "-i", head); err != nil {
		return err
	}
	skipped := slices.DeleteFunc(slices.Clone(s.skipped), func(name string) bool {
		v, _ := op.store.Lookup(head, name)
		return v.Absent()
	})
	if len(skipped) == 0 {
		return nil
	}
	return g.ReadingPaths(skipped).Run(ctx, "update-index", "--skip-worktree", "-z", "--stdin")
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
		index, err := s.source.ReadIndex(ctx)
		s.skipped = index.Skipped
		if err := cmp.Or(err, op.plant(name, s), op.plantIndex(ctx, name, s, ""), op.plantSubmodules(ctx, name, index.Submodules)); err != nil {
			return err
		}
	}
	return nil
}

// takeSubmodule makes a submodule's folder. If the user has it checked out, it also links its objects.
func (op *operation) takeSubmodule(ctx context.Context, name string) (s seed, ok bool, err error) {
	if !files.NewLooker(op.Source).Stamp(name).Mode.IsDir() || op.makeFolders(name) != nil || !files.NewLooker(op.Path).Stamp(name).Mode.IsDir() {
		return s, false, nil
	}
	repo, ok := git.Find(filepath.Join(op.Source, name), op.Env)
	if !ok || op.hides(repo.Dir) {
		return s, false, nil
	}
	if s, err = readSeed(ctx, repo); git.ExitCode(err) != 0 || err == nil && s.config.Format() != op.store.Format() {
		return s, false, nil // it stays a plain folder
	}
	op.Submodules, op.Known = append(op.Submodules, name), append(op.Known, s.refs.All()...)
	err = cmp.Or(err, op.link(repo.Common, true))
	return s, err == nil, err
}

// copiedSettings are patterns for the keys that say who commits, and how files are stored.
var copiedSettings = strings.Fields(`user.name user.email author.* committer.* i18n.commitencoding
	core.autocrlf core.eol core.safecrlf core.filemode core.symlinks core.ignorecase core.precomposeunicode
	core.longpaths core.attributesfile core.sparsecheckout core.sparsecheckoutcone filter.* submodule.*.url submodule.*.active`)

func childSettings(all git.Settings) (copied git.Settings) {
	for _, s := range all {
		if slices.ContainsFunc(copiedSettings, func(pattern string) bool {
			prefix, suffix, wild := strings.Cut(pattern, "*")
			return s.Key == pattern || wild && strings.HasPrefix(s.Key, prefix) && strings.HasSuffix(s.Key, suffix)
		}) {
			copied = append(copied, s)
		}
	}
	add := func(key, value string) { copied = append(copied, git.Setting{Key: key, Value: value}) }
	for _, name := range all.Names("filter") {
		// If the filter cannot run, git must fail rather than commit what it would have encrypted.
		if key := "filter." + name; all.Get(key+".process") != "" || all.Get(key+".clean") != "" && all.Get(key+".smudge") != "" {
			add(key+".required", "true")
		}
	}
	for _, name := range all.Names("remote") {
		// A partial clone fetches what it lacks from this remote.
		if key := "remote." + name; all.IsTrue(key+".promisor") || all.Get("extensions.partialclone") == name {
			add(key+".url", all.Get(key+".url"))
			add(key+".pushurl", os.DevNull)
			add(key+".promisor", "true")
			add(key+".partialclonefilter", cmp.Or(all.Get(key+".partialclonefilter"), "blob:none"))
		}
	}
	return copied
}
