package catalog

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"

	"legate/internal/files"
)

// index is the path of a file that tells a new daemon which files of a large
// folder bear which name. It is a cache, and an empty path means none.
//
// A line holds a key, a path and that path's fingerprint, each quoted. The empty
// key lists the directories. The last line is indexEnd.
type index string

const (
	indexLine = "%q %q %q\n"
	// indexEnd has a number that changes with the format.
	indexEnd = "end 1\n"
)

// save records the listing, unless a directory could still change unnoticed.
func (i index) save(l *listing) {
	if i == "" || len(l.files) <= manyFiles || slices.ContainsFunc(l.dirs, func(s stamp) bool { return s.young }) {
		return
	}
	var text []byte
	for _, dir := range l.dirs {
		text = fmt.Appendf(text, indexLine, "", dir.path, dir.fingerprint())
	}
	for _, key := range slices.Sorted(maps.Keys(l.byKey)) {
		for _, f := range l.byKey[key] {
			text = fmt.Appendf(text, indexLine, key, f.path, f.stamps[0].fingerprint())
		}
	}
	_ = files.Write(string(i), append(text, indexEnd...)) // without it, the next daemon is only slower
}

// lookup returns a listing of only the files that bear the key. It returns nil
// if the index is missing, or one of those files or any directory has changed.
func (i index) lookup(p *place, key string) *listing {
	text, _ := os.ReadFile(string(i))
	if !bytes.HasSuffix(text, []byte(indexEnd)) {
		return nil
	}
	s := &scanner{listing: newListing(), place: p}
	directory, named := []byte(`"" `), fmt.Appendf(nil, "%q ", key)
	for line := range bytes.Lines(text) {
		if !bytes.HasPrefix(line, directory) && !bytes.HasPrefix(line, named) {
			continue
		}
		var lineKey, path, fingerprint string
		if _, err := fmt.Sscanf(string(line), indexLine, &lineKey, &path, &fingerprint); err != nil || stampOf(path).fingerprint() != fingerprint {
			return nil
		}
		if lineKey == key {
			s.file(path)
		}
	}
	return s.listing
}

func (s stamp) fingerprint() string {
	if s.info == nil {
		return "missing"
	}
	return fmt.Sprint(s.info.Size(), s.info.Mode(), s.info.ModTime().UnixNano())
}
