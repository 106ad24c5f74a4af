package catalog

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"unicode"

	"legate/internal/catalog/format"
	"legate/internal/config/document"
)

// headSize is how much of a file is read to learn which names it may declare.
const headSize = 2 << 10

// source is one file of a place. Parsing costs ten times as much as reading its
// head, so it is parsed only when a lookup may need it.
type source struct {
	stamp stamp
	stem  string
	// frontmatter is in lower case. It holds every name that the file declares, unless opaque is set.
	frontmatter string
	opaque      bool
	parsed      atomic.Pointer[file]
}

func newSource(path string) *source {
	s := &source{stamp: stampOf(path), stem: keyOf(format.Stem(path)), opaque: true}
	if s.stamp.info == nil || !s.stamp.info.Mode().IsRegular() || !strings.EqualFold(filepath.Ext(path), ".md") {
		return s
	}
	// The head is never shown, so it need not be read through place.open.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return s
	}
	defer func() { _ = f.Close() }()
	head := make([]byte, min(s.stamp.info.Size(), headSize))
	if _, err := io.ReadFull(f, head); err != nil {
		return s
	}
	text := document.Text(head)
	frontmatter, _, err := format.Split(text)
	s.frontmatter = strings.Clone(strings.ToLower(frontmatter))
	// YAML's escapes can spell a name with other characters.
	escapes := strings.Contains(s.frontmatter, `\x`) || strings.Contains(s.frontmatter, `\u`) || strings.Contains(s.frontmatter, "\\\n")
	s.opaque = err != nil || escapes || strings.TrimSpace(text) == ""
	return s
}

// mayDeclare is false only if the file is sure to hold no item of that key.
func (s *source) mayDeclare(key string) bool {
	if s.opaque || s.stem == key {
		return true
	}
	for word := range strings.FieldsFuncSeq(key, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !strings.Contains(s.frontmatter, word) {
			return false
		}
	}
	return true
}

// unchanged covers the files that this one includes too.
func (s *source) unchanged() bool {
	parsed := s.parsed.Load()
	return s.stamp.holds() && (parsed == nil || allHold(parsed.stamps[1:]))
}

func (s *source) parse(p *place) *file {
	if parsed := s.parsed.Load(); parsed != nil {
		return parsed
	}
	path, r := s.stamp.path, reading{place: *p}
	items, err := r.items(path)
	f := &file{path: path, stamps: r.stamps}
	if err != nil {
		f.problem = describe(path, err)
	}
	relative, _ := filepath.Rel(p.path, path)
	for _, item := range items {
		item.Body = ""
		e := newEntry(p, item, filepath.ToSlash(relative))
		e.path = path
		f.entries = append(f.entries, e)
	}
	s.parsed.Store(f)
	return f
}
