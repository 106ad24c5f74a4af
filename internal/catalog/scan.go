package catalog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config/document"
	"legate/internal/files"
)

const skillFile = "SKILL.md"

// The limits of one place.
const (
	maxDepth = 8
	maxNames = 20_000
	maxBytes = 256 << 20
)

// scanner walks one place.
type scanner struct {
	place           *place
	paths, problems []string
	// visited holds the real path of each directory, so that links make no loop.
	visited map[string]bool
	names   int
}

// scan returns the paths of a place's files, in order. It reads none of them.
func scan(p *place) (paths, problems []string) {
	if top, err := os.Stat(p.path); err != nil || !top.IsDir() {
		return []string{p.path}, nil
	}
	s := &scanner{place: p, visited: map[string]bool{}}
	s.directory(p.path, 0)
	if s.names > maxNames {
		s.problems = append(s.problems, tooLarge(p))
	}
	return s.paths, s.problems
}

func tooLarge(p *place) string {
	return describe(p.path, fmt.Errorf("it holds more than %d names or %d MB, and the rest are not read: split it up", maxNames, maxBytes>>20))
}

func (s *scanner) problem(path string, err error) {
	s.problems = append(s.problems, describe(path, err))
}

func describe(path string, err error) string { return api.Line(document.Describe(path, err), 1000) }

func (s *scanner) directory(dir string, depth int) {
	// What else lies in a skill's folder belongs to that skill.
	if skill := filepath.Join(dir, skillFile); s.place.kind == skills {
		if _, err := os.Lstat(skill); err == nil {
			s.paths = append(s.paths, skill)
			return
		}
	}
	children, err := s.children(dir, depth)
	if err != nil {
		s.problem(dir, cause(err))
	}
	for _, child := range children {
		path, isDir := filepath.Join(dir, child.Name()), child.IsDir()
		if strings.HasPrefix(child.Name(), ".") || child.Name() == "node_modules" {
			continue
		}
		if child.Type()&fs.ModeSymlink != 0 {
			target, err := os.Stat(path)
			isDir = err == nil && target.IsDir()
		}
		if isDir {
			s.directory(path, depth+1)
		} else if s.place.wants(child.Name(), depth) {
			s.paths = append(s.paths, path)
		}
	}
}

// children lists a directory in order, if it is new to the scan and within its limits.
func (s *scanner) children(dir string, depth int) ([]fs.DirEntry, error) {
	target, err := filepath.EvalSymlinks(dir)
	if err != nil || s.visited[target] || s.names > maxNames {
		return nil, err
	}
	s.visited[target] = true
	if s.place.root != "" && !files.Inside(target, s.place.root) {
		return nil, errLeaves
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("it lies more than %d folders deep", maxDepth)
	}
	f, err := s.place.open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	children, err := f.ReadDir(maxNames - s.names + 1)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	s.names += len(children)
	slices.SortFunc(children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return children, err
}
