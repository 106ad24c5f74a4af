package catalog

import (
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"legate/internal/catalog/format"
)

// folder remembers the files of one place, so that only those that changed are read again.
type folder struct {
	place place
	// used is guarded by the Catalog's lock.
	used time.Time

	mu     sync.Mutex
	byPath map[string]*source
}

// snapshot is the files that a place held at one time.
type snapshot struct {
	place    *place
	sources  []*source
	problems []string
}

// listing is the parsed files of a snapshot: all, or those that may declare one name.
type listing struct {
	files []*file
	// byKey finds a file by its own name and by those of its items.
	byKey    map[string][]*file
	problems []string
}

// file is the outcome of reading one path.
type file struct {
	path    string
	stamps  []stamp
	entries []*entry
	problem string
}

// entry is a role or skill. Its body stays on disk until it is asked for.
type entry struct {
	format.Item
	key   string
	place *place
	// path is the file to read for its body, and empty if Body is filled in.
	path string
	// id tells it from all others of its name.
	id string
}

// keyOf makes equal the spellings of one name: "Code Review", "code_review".
func keyOf(name string) string {
	return strings.ToLower(strings.Map(func(r rune) rune {
		if r == '_' || r == ' ' {
			return '-'
		}
		return r
	}, strings.TrimSpace(name)))
}

// snapshot lists the place as it is now.
func (f *folder) snapshot() snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	paths, problems := scan(&f.place)
	sources := inParallel(paths, func(path string) *source {
		if known := f.byPath[path]; known != nil && known.unchanged() {
			return known
		}
		return newSource(path)
	})
	f.byPath = make(map[string]*source, len(sources))
	var size int64
	for i, s := range sources {
		if size > maxBytes {
			return snapshot{&f.place, sources[:i], append(problems, tooLarge(&f.place))}
		}
		f.byPath[s.stamp.path] = s
		if s.stamp.info != nil {
			size += min(s.stamp.info.Size(), maxFile)
		}
	}
	return snapshot{&f.place, sources, problems}
}

// listing parses the files that may declare the key, or all if it is empty.
func (s snapshot) listing(key string) *listing {
	wanted := slices.DeleteFunc(slices.Clone(s.sources), func(from *source) bool { return !from.mayDeclare(key) })
	l := newListing()
	l.problems = slices.Clone(s.problems)
	for _, f := range inParallel(wanted, func(from *source) *file { return from.parse(s.place) }) {
		l.add(f)
	}
	return l
}

// inParallel maps the items in order, with one goroutine for each processor.
func inParallel[In, Out any](items []In, convert func(In) Out) []Out {
	results, workers := make([]Out, len(items)), min(runtime.GOMAXPROCS(0), len(items))
	var group sync.WaitGroup
	for first := range workers {
		group.Go(func() {
			for i := first; i < len(items); i += workers {
				results[i] = convert(items[i])
			}
		})
	}
	group.Wait()
	return results
}

func newListing() *listing { return &listing{byKey: map[string][]*file{}} }

func (l *listing) add(f *file) {
	l.files = append(l.files, f)
	keys := []string{keyOf(format.Stem(f.path))}
	for _, e := range f.entries {
		keys = append(keys, e.key)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		l.byKey[key] = append(l.byKey[key], f)
	}
	if f.problem != "" {
		l.problems = append(l.problems, f.problem)
	}
}

func newEntry(p *place, item format.Item, relative string) *entry {
	return &entry{Item: item, key: keyOf(item.Name), place: p, id: path.Join(p.label, relative)}
}
