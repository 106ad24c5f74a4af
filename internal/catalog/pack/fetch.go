package pack

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
)

// fetched is a source's whole content, in a folder that must not be changed.
type fetched struct {
	dir, version string
	// registry is the host that served an npm package.
	registry string
	// missing says, by path, why something that the source names is not in dir.
	missing map[string]string
}

// fetch brings the source's files into scratch, unless they are in a folder already.
func (s source) fetch(ctx context.Context, scratch string) (fetched, error) {
	switch s.origin {
	case fromNPM:
		return s.download(ctx, scratch)
	case fromArchive:
		return s.unpack(ctx, s.location, scratch)
	case fromGit:
		return s.export(ctx, scratch)
	}
	return fetched{dir: s.location}, nil
}

// download runs npm in the caller's folder, whose .npmrc may send a private
// name to a private registry. Elsewhere that name can be anyone's package.
func (s source) download(ctx context.Context, scratch string) (fetched, error) {
	spec := strings.TrimPrefix(s.String(), "npm:")
	var registry string
	if s.integrity == "" {
		addresses, err := run(ctx, "", "npm", "view", "--json", "--loglevel=error", "--", spec, "dist.tarball")
		if err != nil {
			return fetched{}, err
		}
		if match := regexp.MustCompile(`://(?:[^/"]*@)?([^/"]+)`).FindStringSubmatch(addresses); match != nil {
			registry = match[1]
		}
		if s.registry != "" && registry != "" && registry != s.registry {
			return fetched{}, api.Errorf(api.InvalidInput, "%s came from %s, but in this folder npm takes it from %s, where it may be someone else's package: "+
				"run this where the .npmrc names the first, or accept the second with `legate pack update NAME %[1]s`", s, s.registry, api.Line(registry, 200))
		}
	}
	if _, err := run(ctx, "", "npm", "pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", scratch, "--", spec); err != nil {
		return fetched{}, err
	}
	archives, _ := fs.Glob(os.DirFS(scratch), "*.tgz")
	if len(archives) != 1 {
		return fetched{}, api.Errorf(api.InvalidInput, "npm gave no archive for %s", spec)
	}
	got, err := s.unpack(ctx, filepath.Join(scratch, archives[0]), scratch)
	got.registry = registry
	return got, err
}

// unpack checks and extracts a gzipped tar file, and steps into the one folder
// that wraps its content.
func (s source) unpack(ctx context.Context, archive, scratch string) (fetched, error) {
	if info, err := os.Stat(archive); err != nil || !info.Mode().IsRegular() {
		return fetched{}, api.Errorf(api.InvalidInput, "%s is not a regular file", archive)
	} else if info.Size() > maxBytes {
		return fetched{}, errTooLarge()
	}
	f, err := os.Open(archive)
	if err != nil {
		return fetched{}, api.AsError(err, api.InvalidInput)
	}
	defer func() { _ = f.Close() }()
	if err := s.checkIntegrity(f); err != nil {
		return fetched{}, err
	}
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return fetched{}, api.Errorf(api.InvalidInput, "%s is not a .tgz archive: %v", archive, err)
	}
	got := fetched{dir: filepath.Join(scratch, "files")}
	if err := extract(ctx, unzipped, got.dir); err != nil {
		return fetched{}, err
	}
	if top, _ := os.ReadDir(got.dir); len(top) == 1 && top[0].IsDir() && knownFolders(os.DirFS(got.dir)) == nil && flowFolders(os.DirFS(got.dir)) == nil {
		got.dir = filepath.Join(got.dir, top[0].Name())
	}
	var manifest struct{ Version string }
	if data, err := os.ReadFile(filepath.Join(got.dir, "package.json")); err == nil && json.Unmarshal(data, &manifest) == nil {
		got.version = api.Line(manifest.Version, 64)
	}
	return got, nil
}

func (s source) checkIntegrity(archive io.ReadSeeker) error {
	if s.integrity == "" {
		return nil
	}
	hash := sha512.New()
	if _, err := io.Copy(hash, archive); err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(hash.Sum(nil)); got != s.integrity {
		return api.Errorf(api.InvalidInput, "the registry's %s is not the pinned one: its integrity is %s, not %s; check npm's registry setting", s, got, s.integrity)
	}
	_, err := archive.Seek(0, io.SeekStart)
	return err
}

// command runs in dir, or with none in the caller's folder. Its messages are in
// English, since export reads one.
func command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	// In a git hook, these would point at the user's repository.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	cmd.Env = append(cmd.Env, "LANGUAGE=en")
	return cmd
}

// run returns a program's output, or an error with the start of what it complained of.
func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	output, err := command(ctx, dir, program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", cmp.Or(ctx.Err(), error(api.Errorf(api.InvalidInput, "%s could not fetch the pack: %s", program, api.Line(string(exit.Stderr), 500))))
	}
	if errors.Is(err, exec.ErrNotFound) {
		return "", api.Errorf(api.InvalidInput, "%s is needed to fetch this pack: install it, or add a folder or .tgz file instead", program)
	}
	return strings.TrimSpace(string(output)), err
}
