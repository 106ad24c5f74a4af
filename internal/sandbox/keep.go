package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"legate/internal/api"
)

// maxKept bounds a file that is copied out of a private /tmp.
const maxKept = 256 << 20

// keepTempFiles saves the files in the child's private /tmp that the texts name,
// since the caller cannot see them and they end with the process.
func (c *Confined) keepTempFiles(texts []string) []api.Notice {
	l := &c.layout
	named := l.privateTempPaths(strings.Join(texts, "\n"))
	if len(named) == 0 {
		return nil
	}
	view := l.TempFolder
	if l.SystemTemp == overlaidTemp {
		view = filepath.Join(rootOf(c.PID()), systemTemp)
	}
	theirs, err := os.OpenRoot(view)
	if err != nil {
		return nil // the process is gone
	}
	defer func() { _ = theirs.Close() }()
	var notices []api.Notice
	for _, path := range named {
		if name := strings.TrimPrefix(path, asFolder(systemTemp)); wasWritten(theirs, name, path) {
			outcome := "is at " + filepath.Join(l.TempFolder, name)
			if l.SystemTemp == overlaidTemp {
				if err := copyOut(theirs, c.request.Work, name); err != nil {
					outcome = fmt.Sprintf("could not be kept (%v)", err)
				}
			}
			notices = append(notices, api.Noticef(api.NoticeBlocked,
				"the child's /tmp is private, so what it wrote as %s %s. To let a new child write your /tmp, use --writable /tmp", path, outcome))
		}
	}
	return notices[:min(len(notices), maxBlocks)]
}

// wasWritten reports whether the child has a file or folder that the user has not, or another version of a file.
func wasWritten(theirs *os.Root, name, path string) bool {
	info, err := theirs.Lstat(name)
	outside, missing := os.Lstat(path)
	return err == nil && (missing != nil || info.Mode().IsRegular() && info.ModTime().After(outside.ModTime()))
}

// copyOut copies the regular files at or below a name into the work folder's tmp, up to maxKept in all.
func copyOut(theirs *os.Root, work, name string) error {
	ours, err := os.OpenRoot(work) // the child can plant links on both sides
	if err != nil {
		return err
	}
	defer func() { _ = ours.Close() }()
	left := int64(maxKept)
	return fs.WalkDir(theirs.FS(), name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		target := filepath.Join(filepath.Base(tempFolder(work)), name)
		from, err := theirs.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer func() { _ = from.Close() }()
		if err := cmp.Or(ours.MkdirAll(filepath.Dir(target), 0o700), ours.RemoveAll(target)); err != nil {
			return err
		}
		to, err := ours.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		size, err := io.Copy(to, io.LimitReader(from, left))
		if left -= size; left == 0 {
			err = errors.New("it is larger than 256 MiB")
		}
		return cmp.Or(err, to.Close())
	})
}

// rootOf returns the root folder of the sandbox below a keeper: bwrap's child is inside it.
func rootOf(keeper int) string {
	pid := strconv.Itoa(keeper)
	for range 2 {
		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		pid = "none"
		for _, list := range lists {
			if text, _ := os.ReadFile(list); len(text) > 0 {
				pid, _, _ = strings.Cut(string(text), " ")
			}
		}
	}
	return "/proc/" + pid + "/root"
}
