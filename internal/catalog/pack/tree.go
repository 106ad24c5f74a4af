package pack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"legate/internal/api"
)

// knownFolders finds a pack's roles and skills by the usual names. A package's
// own folders come first, since its dot folders then hold copies.
func knownFolders(files fs.FS) []Folder {
	for _, tier := range [][]Folder{
		{{"roles", Roles}, {"agents", Agents}, {"skills", Skills}, {"plugins/*/agents", Agents}, {"plugins/*/skills", Skills}},
		{{".legate/roles", Roles}, {".*/agents", Agents}, {".opencode/agent", Agents}, {".*/skills", Skills}},
	} {
		var found []Folder
		for _, candidate := range tier {
			names, _ := fs.Glob(files, candidate.Path)
			for _, name := range names {
				// A link that cannot be followed is kept, so that copying it says why.
				if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
					found = append(found, Folder{name, candidate.Holds})
				}
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// flowFolders is apart from knownFolders, since many a repository has a "flows" of another kind.
func flowFolders(files fs.FS) (found []Folder) {
	for _, name := range []string{"flows", ".legate/flows"} {
		if scripts, _ := fs.Glob(files, name+"/*.js"); len(scripts) > 0 {
			found = append(found, Folder{name, Flows})
		}
	}
	return found
}

// covers reports whether a path of the source lies in one of the revision's
// folders, or is named like a folder of roles or skills.
func (r *Revision) covers(name string) bool {
	usual := func(part string) bool { return slices.Contains([]string{"roles", "agents", "skills", "plugins"}, part) }
	return slices.ContainsFunc(strings.Split(name, "/"), usual) ||
		slices.ContainsFunc(r.Folders, func(f Folder) bool { return f.Path == "." || strings.HasPrefix(name, f.Path+"/") })
}

// layout is knownFolders, or else the whole of a bare collection.
func layout(files fs.FS) []Folder {
	if folders := knownFolders(files); folders != nil {
		return folders
	}
	if found, _ := doublestar.Glob(files, "{*,*/*}/SKILL.md"); len(found) > 0 {
		return []Folder{{".", Skills}}
	}
	return []Folder{{".", Agents}}
}

// copyTree copies a source's roles, skills and licence into a new folder, as
// read-only files with every link resolved. A source that is one skill goes
// into a folder of the pack's name, which names a skill that does not name itself.
func copyTree(ctx context.Context, from, to, packName string) ([]Folder, error) {
	source, err := os.OpenRoot(from)
	if err != nil {
		return nil, api.AsError(err, api.InvalidInput)
	}
	defer func() { _ = source.Close() }()
	folders := layout(source.FS())
	if _, err := source.Stat("SKILL.md"); err == nil {
		folders, to = []Folder{{".", Skills}}, filepath.Join(to, packName)
	} else {
		folders = append(folders, flowFolders(source.FS())...)
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return nil, err
	}
	target, err := os.OpenRoot(to)
	if err != nil {
		return nil, err
	}
	defer func() { _ = target.Close() }()

	var names []string
	if folders[0].Path != "." {
		names, _ = fs.Glob(source.FS(), "LICEN[CS]E*")
	}
	for _, folder := range folders {
		if !slices.Contains(names, ".") {
			names = append(names, folder.Path)
		}
	}
	c := copier{source: source, target: target}
	for _, name := range names {
		if err := c.copy(ctx, name); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

type copier struct {
	source, target *os.Root
	spent          budget
}

func (c *copier) copy(ctx context.Context, name string) error {
	f, err := c.source.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ELOOP) {
		return api.Errorf(api.InvalidInput, "cannot read a file of the pack: %v", err)
	} else if err != nil {
		return errLeaves(name)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := cmp.Or(ctx.Err(), c.spent.spend(name, info.Size())); err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		return create(c.target, name, 0o400|info.Mode()&0o100, io.LimitReader(f, info.Size()))
	}
	if !info.IsDir() {
		return api.Errorf(api.InvalidInput, "%q is not a file, folder or link: remove it from the pack", api.Line(name, 200))
	}
	children, err := f.Readdirnames(-1)
	for _, child := range children {
		if err == nil && !slices.Contains([]string{".git", "node_modules", ".venv", ".DS_Store"}, child) {
			err = c.copy(ctx, path.Join(name, child))
		}
	}
	return err
}

// hashTree hashes each file's name, whether it is executable, and its content.
func hashTree(dir string) (string, error) {
	files, whole := os.DirFS(dir), sha256.New()
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		data, err := fs.ReadFile(files, name)
		_, _ = fmt.Fprintf(whole, "%q %t %x\n", name, info.Mode()&0o100 != 0, sha256.Sum256(data))
		return err
	})
	return hex.EncodeToString(whole.Sum(nil)), err
}
