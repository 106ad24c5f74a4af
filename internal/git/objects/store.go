// Package objects is a bare repository of legate's own, with the reading, editing
// and three-way merging of the trees and files in it.
package objects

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

	"legate/internal/files"
	"legate/internal/git"
)

// ExactBytes turns off every conversion, so that a snapshot holds what is on disk.
const ExactBytes = "* -text -filter -ident -working-tree-encoding\n"

// Store is a bare repository that only legate writes, so git runs there
// unconfined. A value serves one operation, and is not for concurrent use.
type Store struct {
	Dir string
	// Shallow is the file that lists where this child's history ends.
	Shallow string
	Env     []string
	reader  *objectReader
	trees   map[string]map[string]git.Version
}

// Format is the hash function of the store's objects, as git names it.
func (s *Store) Format() string { return strings.TrimPrefix(filepath.Ext(s.Dir), ".") }

// Create makes the repository, unless it exists.
func (s *Store) Create(format string) error {
	config := filepath.Join(s.Dir, "config")
	if files.Exists(config) {
		return nil
	}
	return cmp.Or(
		os.MkdirAll(s.Dir, 0o700),
		MakeRepository(s.Dir, "ref: refs/heads/none"),
		files.WriteText(ExactBytes, s.Dir, "info", "attributes"),
		files.Replace(config, []byte(RepositoryConfig(format, true)), 0o600))
}

// MakeRepository is `git init`, without the config.
func MakeRepository(gitDir, head string) error {
	return cmp.Or(
		os.MkdirAll(filepath.Join(gitDir, "objects", "pack"), 0o777),
		os.MkdirAll(filepath.Join(gitDir, "refs", "heads"), 0o777),
		files.WriteText(head+"\n", gitDir, "HEAD"))
}

// RepositoryConfig returns the config that `git init` would write.
func RepositoryConfig(format string, bare bool) string {
	config := fmt.Sprintf("[core]\n\tbare = %t\n\tfilemode = %t\n", bare, runtime.GOOS != "windows")
	if format == "sha1" {
		return config + "\trepositoryformatversion = 0\n"
	}
	return config + "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = " + format + "\n"
}

// Git reads no config but the store's own.
func (s *Store) Git() git.Runner {
	return git.Runner{Dir: s.Dir, Base: s.Env}.
		With("GIT_DIR="+s.Dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ATTR_NOSYSTEM=1", "GIT_SHALLOW_FILE="+s.Shallow).
		Set("core.attributesFile", os.DevNull)
}

// On is git for a folder of files, and an index of them.
func (s *Store) On(root, index string) git.Runner {
	g := s.Git().With("GIT_WORK_TREE="+root, "GIT_INDEX_FILE="+index)
	g.Dir = root
	return g
}

// Close ends the git that reads objects. The next read starts another.
func (s *Store) Close() {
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

func (s *Store) startReader() error {
	ctx, cancel := context.WithCancel(context.Background())
	cmd, err := s.Git().Command(ctx, "cat-file", "--batch=%(objectsize)")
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

// Stream hands use an object's size and content. A missing object is an error.
func (s *Store) Stream(id string, use func(size int64, content io.Reader) error) (err error) {
	if s.reader == nil {
		if err := s.startReader(); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			s.Close() // its place in the stream is lost
		}
	}()
	if _, err := fmt.Fprintln(s.reader.requests, id); err != nil {
		return err
	}
	header, err := s.reader.answers.ReadString('\n')
	var size int64
	if _, scanErr := fmt.Sscanf(header, "%d\n", &size); err != nil || scanErr != nil {
		return fmt.Errorf("the object %s is missing from %s", id, s.Dir)
	}
	content := &io.LimitedReader{R: s.reader.answers, N: size}
	if err := use(size, content); err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, s.reader.answers, content.N+1)
	return err
}

// Read returns an object's content.
func (s *Store) Read(id string) (data []byte, err error) {
	err = s.Stream(id, func(size int64, content io.Reader) error {
		data = make([]byte, size)
		_, err := io.ReadFull(content, data)
		return err
	})
	return data, err
}

// Has reports whether an object can be read.
func (s *Store) Has(id string) bool {
	return s.Stream(id, func(int64, io.Reader) error { return nil }) == nil
}

func (s *Store) newHash() hash.Hash {
	if s.Format() == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// Identify returns the id of an object of size bytes, and copies its stored form to out.
func (s *Store) Identify(kind string, size int64, content io.Reader, out io.Writer) (string, error) {
	sum := s.newHash()
	both := io.MultiWriter(sum, out)
	if _, err := fmt.Fprintf(both, "%s %d\x00", kind, size); err != nil {
		return "", err
	}
	_, err := io.CopyN(both, content, size)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// Add stores a loose object. One process for each would be too slow for a large apply.
func (s *Store) Add(kind string, size int64, content io.Reader) (string, error) {
	draft, err := os.CreateTemp(filepath.Join(s.Dir, "objects"), "tmp_obj_")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	packer, _ := zlib.NewWriterLevel(draft, zlib.BestSpeed) // the level is valid
	id, err := s.Identify(kind, size, content, packer)
	if err := cmp.Or(err, packer.Close(), draft.Close()); err != nil {
		return "", err
	}
	target := filepath.Join(s.Dir, "objects", id[:2], id[2:])
	if files.Exists(target) {
		return id, nil
	}
	return id, cmp.Or(os.MkdirAll(filepath.Dir(target), 0o777), os.Rename(draft.Name(), target))
}

// AddBytes is Add for content in memory.
func (s *Store) AddBytes(kind string, content []byte) (string, error) {
	return s.Add(kind, int64(len(content)), bytes.NewReader(content))
}

// AddPack stores a pack that a child or another machine made, and checks its objects.
func (s *Store) AddPack(ctx context.Context, pack []byte) error {
	if IsEmptyPack(pack) {
		return nil
	}
	return s.Git().Reading(pack).Run(ctx, "index-pack", "--stdin", "--fsck-objects")
}

// IsEmptyPack reads the count of objects in a pack's header.
func IsEmptyPack(pack []byte) bool {
	return len(pack) == 0 || len(pack) >= 12 && string(pack[8:12]) == "\x00\x00\x00\x00"
}

// Contains reports whether the history of tip holds a commit. Either may be "".
func (s *Store) Contains(ctx context.Context, tip, commit string) bool {
	return tip != "" && commit != "" && (tip == commit || s.Git().Run(ctx, "merge-base", "--is-ancestor", commit, tip) == nil)
}
