package old

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// mode is the kind of a file, as git writes it.
type mode string

const (
	absent     mode = "000000"
	regular    mode = "100644"
	executable mode = "100755"
	link       mode = "120000"
)

func (m mode) known() bool  { return m == absent || m == link || m.isFile() }
func (m mode) isFile() bool { return m == regular || m == executable }

// modeOf is absent for what git does not store, such as a folder or a socket.
func modeOf(info fs.FileInfo) mode {
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return link
	case !info.Mode().IsRegular():
		return absent
	case info.Mode()&0o100 != 0:
		return executable
	}
	return regular
}

// version is one state of a file. A link's content is its target.
type version struct {
	mode    mode
	content []byte
	// id is its name in the ledger, and perm its permissions on disk, where it came from there.
	id   string
	perm fs.FileMode
}

func (v version) equal(other version) bool {
	return v.mode == other.mode && bytes.Equal(v.content, other.content)
}

// isPlainPath reports whether a slash path stays in the project and out of any
// .git, under each spelling that macOS or Windows would take for that name.
func isPlainPath(name string) bool {
	if name == "." || name != path.Clean(name) || !filepath.IsLocal(name) {
		return false
	}
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' || r == '\\' }) {
		part = strings.TrimRight(strings.ToLower(part), ". ")
		if part == ".git" || part == "git~1" {
			return false
		}
	}
	return true
}

// blocker returns the file or link that stands where name needs a folder, or "".
func blocker(root *os.Root, name string) string {
	for i, r := range name {
		if r != '/' {
			continue
		}
		info, err := root.Lstat(name[:i])
		if err != nil {
			break
		}
		if !info.IsDir() {
			return name[:i]
		}
	}
	return ""
}

// read returns what is at name now, following no link.
func read(root *os.Root, name string) (version, error) {
	if blocker(root, name) != "" {
		return version{mode: absent}, nil
	}
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return version{mode: absent}, nil
	}
	if err != nil {
		return version{}, err
	}
	v := version{mode: modeOf(info)}
	switch {
	case v.mode == link:
		var target string
		target, err = root.Readlink(name)
		v.content = []byte(target)
	case v.mode.isFile():
		v.perm = info.Mode().Perm()
		v.content, err = root.ReadFile(name)
	}
	return v, err
}

// write puts a version at name in one step. Removing the last file of a folder
// removes the folder too, as git does, short of the one to keep.
func write(root *os.Root, name string, v version, keep string) error {
	if v.mode == absent {
		if err := root.Remove(name); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "." && dir != keep && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
		return nil
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	draft := path.Join(path.Dir(name), ".legate-"+rand.Text())
	err := create(root, draft, v)
	if err == nil {
		if info, statErr := root.Lstat(name); statErr == nil && info.IsDir() {
			_ = root.Remove(name) // it is empty, or the rename fails
		}
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft)
	}
	return err
}

func create(root *os.Root, name string, v version) error {
	switch {
	case v.mode == link:
		return root.Symlink(string(v.content), name)
	case v.perm != 0:
		return errors.Join(root.WriteFile(name, v.content, 0o600), root.Chmod(name, v.permissions()))
	case v.mode == executable:
		return root.WriteFile(name, v.content, 0o777)
	}
	return root.WriteFile(name, v.content, 0o666)
}

// permissions keeps those of the file on disk, but for who may run it.
func (v version) permissions() fs.FileMode {
	switch runs := v.perm&0o100 != 0; {
	case v.mode == executable && !runs:
		return v.perm | v.perm&0o444>>2
	case v.mode == regular && runs:
		return v.perm &^ 0o111
	}
	return v.perm
}

func isBinary(versions ...version) bool {
	return slices.ContainsFunc(versions, func(v version) bool { return bytes.IndexByte(v.content, 0) >= 0 })
}
