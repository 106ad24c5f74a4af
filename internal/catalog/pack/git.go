package pack

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"legate/internal/api"
)

// plainAttributes outranks a repository's .gitattributes, which could leave
// files out of the archive, rewrite them, or run one of the user's filters.
const plainAttributes = "* -export-ignore -export-subst -filter\n"

// bareRepository is the folder of a scratch repository.
type bareRepository string

func (r bareRepository) git(ctx context.Context, args ...string) (string, error) {
	return run(ctx, string(r), "git", append([]string{"--git-dir=."}, args...)...)
}

// export takes a commit's files through git archive, so that nothing is checked
// out and they pass the same checks as any archive.
func (s source) export(ctx context.Context, scratch string) (fetched, error) {
	repository := bareRepository(filepath.Join(scratch, "sha1"))
	commit, err := repository.fetch(ctx, s, "sha1")
	if err != nil && strings.Contains(err.Error(), "mismatched algorithms") {
		repository = bareRepository(filepath.Join(scratch, "sha256"))
		commit, err = repository.fetch(ctx, s, "sha256")
	}
	if err != nil {
		return fetched{}, err
	}
	got := fetched{dir: filepath.Join(scratch, "files"), version: commit, missing: map[string]string{}}
	if err := repository.extract(ctx, commit, got.dir); err != nil {
		return fetched{}, err
	}
	entries, err := repository.git(ctx, "ls-tree", "-r", "-d", "-z", commit)
	if err != nil {
		return fetched{}, err
	}
	for entry := range strings.SplitSeq(entries, "\x00") {
		if facts, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(facts, "160000 ") {
			got.missing[name] = "a git submodule: add its repository as a pack too, or add a checkout's folder"
		}
	}
	return got, got.removePointers()
}

// fetch makes the repository, and returns the commit that the source names.
func (r bareRepository) fetch(ctx context.Context, s source, objectFormat string) (string, error) {
	info := filepath.Join(string(r), "info")
	if err := cmp.Or(os.MkdirAll(info, 0o700), os.WriteFile(filepath.Join(info, "attributes"), []byte(plainAttributes), 0o600)); err != nil {
		return "", err
	}
	if _, err := r.git(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+objectFormat); err != nil {
		return "", err
	}
	revision := "FETCH_HEAD"
	_, err := r.git(ctx, "fetch", "--quiet", "--depth=1", "--", s.location, cmp.Or(s.ref, "HEAD"))
	if err != nil && len(s.ref) >= 4 && strings.Trim(s.ref, "0123456789abcdef") == "" {
		// A server does not look up a short hash.
		revision = s.ref
		_, err = r.git(ctx, "fetch", "--quiet", "--tags", "--", s.location, "+refs/heads/*:refs/heads/*")
	}
	if err != nil {
		return "", err
	}
	commit, err := r.git(ctx, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	if err != nil {
		return "", api.Errorf(api.InvalidInput, "%s has no branch, tag or commit %q", s.location, s.ref)
	}
	return commit, nil
}

func (r bareRepository) extract(ctx context.Context, commit, dir string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var complaint strings.Builder
	archive := command(ctx, string(r), "git", "--git-dir=.", "-c", "core.autocrlf=false", "archive", "--format=tar", commit)
	archive.Stderr = &complaint
	stream, err := archive.StdoutPipe()
	if err != nil {
		return err
	}
	if err := archive.Start(); err != nil {
		return err
	}
	if err = extract(ctx, stream, dir); err != nil {
		cancel()
	}
	failure := archive.Wait()
	if failure != nil && complaint.Len() > 0 {
		return api.Errorf(api.InvalidInput, "git could not export the pack: %s", api.Line(complaint.String(), 500))
	}
	return cmp.Or(err, failure)
}

// removePointers takes out the stand-ins for files in Git LFS, which would load as a persona.
func (f fetched) removePointers() error {
	const maxPointer = 1024
	files := os.DirFS(f.dir)
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > maxPointer {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil || !bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/")) {
			return err
		}
		f.missing[name] = "kept in Git LFS: add a checkout's folder to get it"
		return os.Remove(filepath.Join(f.dir, name))
	})
}
