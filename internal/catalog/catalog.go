// Package catalog finds roles and skills: in a project's folders, the user's,
// packs and the binary, the nearer hiding the farther.
package catalog

import (
	"maps"
	"sync"
	"time"

	"legate/internal/catalog/pack"
	"legate/internal/config"
)

// forgetAfter is how long the listing of a folder outlives its last use.
const forgetAfter = 30 * time.Minute

// Catalog remembers what each folder holds, and reads a file again only when it
// has changed. It is safe for concurrent use.
type Catalog struct {
	paths config.Paths

	mu      sync.Mutex
	folders map[folderID]*folder
}

// folderID tells apart the uses of one path, since a folder is trusted by its level.
type folderID struct{ path, level, label string }

// New returns a Catalog that has read nothing yet.
func New(paths config.Paths) *Catalog {
	return &Catalog{paths: paths, folders: map[folderID]*folder{}}
}

// Close frees what the Catalog remembers.
func (c *Catalog) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.folders)
}

// In returns the catalog as it looks from dir, which may be empty for no project.
// A View serves one request, on one goroutine.
func (c *Catalog) In(dir string, cfg *config.Config) *View {
	view := &View{catalog: c, config: cfg, snapshots: map[kind][]snapshot{}, complete: map[kind][]*listing{}}
	packs, err := pack.Installed(c.paths)
	if err != nil {
		view.problems = append(view.problems, err.Error())
	}
	view.places = allPlaces(c.paths, dir, packs)
	return view
}

// Pin keeps the pack revisions that hold any of the paths until the child is unpinned.
func (c *Catalog) Pin(child string, sources []string) error { return pack.Pin(c.paths, child, sources) }

// Unpin lets go of the child's revisions, and removes those that nothing else needs.
func (c *Catalog) Unpin(child string) error { return pack.Unpin(c.paths, child) }

func (c *Catalog) folder(p place) *folder {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, now := folderID{p.path, p.level, p.label}, time.Now()
	f := c.folders[id]
	if f == nil {
		maps.DeleteFunc(c.folders, func(_ folderID, f *folder) bool { return now.Sub(f.used) > forgetAfter })
		f = &folder{place: p}
		c.folders[id] = f
	}
	f.used = now
	return f
}
