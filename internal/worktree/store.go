package worktree

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"legate/internal/files"
)

// storeLifetime is how long new children take up the same store. A store is
// never collected, only deleted whole, so one in constant use would grow for ever.
const storeLifetime = 7 * 24 * time.Hour

// exactBytes turns off every conversion, so that a snapshot holds what is on disk.
const exactBytes = "* -text -filter -ident -working-tree-encoding\n"

// store is a bare repository that only legate writes, so git runs there
// unconfined. A value serves one operation, and is not for concurrent use.
type store struct {
	dir string
	// shallow is the file that lists where this child's history ends.
	shallow string
	env     []string
	reader  *objectReader
	trees   map[string]map[string]version
}

func storeName(key, format string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%x/%d.%s", sum[:8], time.Now().Unix()/int64(storeLifetime.Seconds()), format)
}

func (d *Depot) storeDir(name string) string { return filepath.Join(d.dir, "stores", name) }

// format is the hash function of the store's objects, as git names it.
func (s *store) format() string { return strings.TrimPrefix(filepath.Ext(s.dir), ".") }

func formatOf(id string) string {
	if len(id) > 40 {
		return "sha256"
	}
	return "sha1"
}

func (s *store) create(format string) error {
	config := filepath.Join(s.dir, "config")
	if exists(config) {
		return nil
	}
	return cmp.Or(
		os.MkdirAll(s.dir, 0o700),
		makeRepository(s.dir, "ref: refs/heads/none"),
		writeFile(exactBytes, s.dir, "info", "attributes"),
		files.Replace(config, []byte(repositoryConfig(format, true)), 0o600))
}

// makeRepository is `git init`, without the config.
func makeRepository(gitDir, head string) error {
	return cmp.Or(
		os.MkdirAll(filepath.Join(gitDir, "objects", "pack"), 0o777),
		os.MkdirAll(filepath.Join(gitDir, "refs", "heads"), 0o777),
		writeFile(head+"\n", gitDir, "HEAD"))
}

func repositoryConfig(format string, bare bool) string {
	config := fmt.Sprintf("[core]\n\tbare = %t\n\tfilemode = %t\n", bare, runtime.GOOS != "windows")
	if format == "sha1" {
		return config + "\trepositoryformatversion = 0\n"
	}
	return config + "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = " + format + "\n"
}

// git reads no config but the store's own.
func (s *store) git() git {
	return git{dir: s.dir, base: s.env}.
		with("GIT_DIR="+s.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ATTR_NOSYSTEM=1", "GIT_SHALLOW_FILE="+s.shallow).
		set("core.attributesFile", os.DevNull)
}

// on is git for a folder of files, and an index of them.
func (s *store) on(root, index string) git {
	g := s.git().with("GIT_WORK_TREE="+root, "GIT_INDEX_FILE="+index)
	g.dir = root
	return g
}

func (s *store) close() {
	if s.reader != nil {
		s.reader.stop()
		s.reader = nil
	}
}

// objectReader is a running `git cat-file --batch`.
type objectReader struct {
	requests io.Writer
	answers  *bufio.Reader
	stop     func()
}

func (s *store) startReader() error {
	ctx, cancel := context.WithCancel(context.Background())
	cmd, err := s.git().command(ctx, "cat-file", "--batch=%(objectsize)")
	if err != nil {
		cancel()
		return err
	}
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err = cmp.Or(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return err
	}
	s.reader = &objectReader{requests, bufio.NewReader(answers), func() { cancel(); _ = cmd.Wait() }}
	return nil
}

// stream hands use an object's size and content. A missing object is an error.
func (s *store) stream(id string, use func(size int64, content io.Reader) error) (err error) {
	if s.reader == nil {
		if err := s.startReader(); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			s.close() // its place in the stream is lost
		}
	}()
	if _, err := fmt.Fprintln(s.reader.requests, id); err != nil {
		return err
	}
	header, err := s.reader.answers.ReadString('\n')
	var size int64
	if _, scanErr := fmt.Sscanf(header, "%d\n", &size); err != nil || scanErr != nil {
		return fmt.Errorf("the object %s is missing from %s", id, s.dir)
	}
	content := &io.LimitedReader{R: s.reader.answers, N: size}
	if err := use(size, content); err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, s.reader.answers, content.N+1)
	return err
}

func (s *store) read(id string) (data []byte, err error) {
	err = s.stream(id, func(size int64, content io.Reader) error {
		data = make([]byte, size)
		_, err := io.ReadFull(content, data)
		return err
	})
	return data, err
}

func (s *store) has(id string) bool {
	return s.stream(id, func(int64, io.Reader) error { return nil }) == nil
}

func (s *store) newHash() hash.Hash {
	if s.format() == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// identify returns the id of an object of size bytes, and copies its stored form to out.
func (s *store) identify(kind string, size int64, content io.Reader, out io.Writer) (string, error) {
	sum := s.newHash()
	both := io.MultiWriter(sum, out)
	if _, err := fmt.Fprintf(both, "%s %d\x00", kind, size); err != nil {
		return "", err
	}
	_, err := io.CopyN(both, content, size)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// add stores a loose object. One process for each would be too slow for a large apply.
func (s *store) add(kind string, size int64, content io.Reader) (string, error) {
	draft, err := os.CreateTemp(filepath.Join(s.dir, "objects"), "tmp_obj_")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	packer, _ := zlib.NewWriterLevel(draft, zlib.BestSpeed) // the level is valid
	id, err := s.identify(kind, size, content, packer)
	if err := cmp.Or(err, packer.Close(), draft.Close()); err != nil {
		return "", err
	}
	target := filepath.Join(s.dir, "objects", id[:2], id[2:])
	if exists(target) {
		return id, nil
	}
	return id, cmp.Or(os.MkdirAll(filepath.Dir(target), 0o777), os.Rename(draft.Name(), target))
}

func (s *store) addBytes(kind string, content []byte) (string, error) {
	return s.add(kind, int64(len(content)), bytes.NewReader(content))
}

// addPack stores a pack that a child or another machine made, and checks its objects.
func (s *store) addPack(ctx context.Context, pack []byte) error {
	if isEmptyPack(pack) {
		return nil
	}
	return s.git().reading(pack).run(ctx, "index-pack", "--stdin", "--fsck-objects")
}

// isEmptyPack reads the count of objects in a pack's header.
func isEmptyPack(pack []byte) bool {
	return len(pack) == 0 || len(pack) >= 12 && string(pack[8:12]) == "\x00\x00\x00\x00"
}

// contains reports whether the history of tip holds a commit. Either may be "".
func (s *store) contains(ctx context.Context, tip, commit string) bool {
	return tip != "" && commit != "" && (tip == commit || s.git().run(ctx, "merge-base", "--is-ancestor", commit, tip) == nil)
}
