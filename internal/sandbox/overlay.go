package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"legate/internal/files"
)

// maxSightings bounds the paths that are compared before each turn.
const maxSightings = 500

// tempSightings remembers what the user had at each path in /tmp that the child
// has looked at. An overlay keeps the outcome of its first look for good, so a
// file that the user then makes stays missing, and one that they replace stays old.
type tempSightings struct {
	mu sync.Mutex
	// first has nil for a path that was missing.
	first map[string]os.FileInfo
}

// Looks notes the paths that a message or a tool call names.
func (t *Turn) Looks(text string) {
	c := t.process
	if c.layout.SystemTemp != overlaidTemp || !strings.Contains(text, systemTemp) {
		return
	}
	for _, path := range c.layout.privateTempPaths(text) {
		c.seenInTemp.add(path)
	}
}

// privateTempPaths returns the paths in a text that lie in the child's own /tmp, apart from its TMPDIR.
func (l *layout) privateTempPaths(text string) (paths []string) {
	for _, path := range sortedSet(pathsIn(text)) {
		if l.inPrivateTemp(path) && path != systemTemp && !files.Inside(path, filepath.Dir(l.Temp)) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *tempSightings) add(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == nil {
		s.first = map[string]os.FileInfo{}
	}
	if _, known := s.first[path]; !known && len(s.first) < maxSightings {
		s.first[path], _ = os.Lstat(path)
	}
}

// outdated lists the paths that the user has since made or replaced, and the folders whose entries have changed.
func (s *tempSightings) outdated() (paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, then := range s.first {
		now, err := os.Lstat(path)
		if err == nil && (then == nil || !os.SameFile(then, now) || now.IsDir() && !now.ModTime().Equal(then.ModTime())) {
			paths = append(paths, path)
		}
	}
	return paths
}
