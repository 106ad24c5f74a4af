package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/proc"
)

// layout is a confinement in terms of paths that exist and hold no links.
// Everything that it does not name is read-only. Where two paths nest, the inner decides.
type layout struct {
	Writable []string
	// Guarded and Sealed are read-only although they lie in Writable.
	Guarded, Sealed []string
	// Anchored lists the folders between a writable path and a guarded or hidden
	// one. Renaming one would carry the guard away with it.
	Anchored []string
	// Unheld should be guarded, but cannot be. Its paths may be links, or missing.
	Unheld []string

	// Hidden cannot be read, and Absent would be hidden if it existed.
	Hidden, Absent []string
	// Shown is read-only although it lies in Hidden or in a private /tmp. It may hold links.
	Shown []string
	// Blank is an empty file, to stand in for a hidden one.
	Blank string

	// Sockets are the outside ones that may be connected to.
	Sockets []string
	// OwnSockets are the folders of the child's own, for a mechanism that knows sockets by path alone.
	OwnSockets []string
	// Links lead to some of them, and must be seen too.
	Links []string
	// Nests is set when the child may start sandboxes of its own.
	Nests   bool
	Network *networkOrder

	// Swapped and Replaced map a folder, and a read-only file, to the one that the child sees in its place.
	Swapped, Replaced map[string]string
	Scratch           []string
	// Temp is the child's TMPDIR, a short name for the folder TempFolder.
	Temp, TempFolder string
	SystemTemp       tempKind
}

// prepare works out a request's layout for one command, and creates what that
// needs: a mechanism can grant or guard only what exists.
func prepare(r Request, command proc.Command) (l layout, err error) {
	r = r.looking()
	paths, err := grants(r)
	if err != nil {
		return l, err
	}
	if l.Temp, err = makeTemp(r.Work); err != nil {
		return l, err
	}
	l.TempFolder, l.Nests = tempFolder(r.seen.resolve(r.Work)), slices.Contains(r.Allow, api.ServiceNesting)
	for _, path := range outermost(r.seen, append(paths, optionalGrants(r)...)) {
		if isFolder(path) {
			_ = os.MkdirAll(path, 0o700) // whoever needs it will say that it is missing
		}
		// Seatbelt's rules are names, which need not exist.
		if target := r.seen.resolve(path); isPlain(target) || r.Mechanism == api.BySeatbelt {
			l.Writable = append(l.Writable, target)
		}
	}
	l.Writable = sortedSet(l.Writable)
	l.guard(r)
	l.openSockets(r)
	l.hide(r, command)
	if r.Mechanism == api.ByBubblewrap {
		err = l.addMounts(r, command)
	}
	l.Anchored, l.Shown = sortedSet(l.Anchored), sortedSet(l.Shown)
	return l, err
}

// optionalGrants lists the writable paths that are dropped, not refused, if they are unsafe.
func optionalGrants(r Request) []string {
	var paths []string
	if r.Mechanism == api.ByLandlock {
		paths = []string{"/dev/shm"} // POSIX semaphores live there; bubblewrap gives each child its own
	}
	if r.Mechanism == api.BySeatbelt {
		paths = slices.Clone(appleTempFolders())
	}
	if r.Permission == api.Workspace {
		paths = append(paths, buildCaches(r.Env, r.Paths.Home)...)
		for _, s := range allowedServices(r) {
			paths = append(paths, r.expand(s.writable)...)
		}
	}
	own := ownFiles(r)
	return slices.DeleteFunc(paths, func(path string) bool {
		return own.exposedBy(path) != "" || files.Inside(r.Dir, own.seen.resolve(path))
	})
}

func guardedPaths(r Request) []string {
	paths := slices.Clone(r.Agent.Guarded)
	if r.Permission == api.Workspace {
		for _, dir := range append([]string{r.Dir}, r.Opened...) {
			paths = append(paths, findRepository(r.seen, dir, r.Paths).guarded()...)
		}
		return paths
	}
	if !files.Inside(r.Dir, r.Work) && !slices.ContainsFunc(r.Agent.Writable, func(state string) bool { return files.Inside(state, r.Dir) }) {
		paths = append(paths, r.Dir) // it may lie in the agent's state
	}
	return paths
}

func (l *layout) guard(r Request) {
	for _, path := range guardedPaths(r) {
		l.guardOne(r, path, true)
	}
	for _, path := range r.Agent.Watched {
		l.guardOne(r, path, false)
	}
	l.Guarded, l.Unheld = sortedSet(l.Guarded), sortedSet(l.Unheld)
	if r.Mechanism == api.ByLandlock {
		return // it cannot keep a path read-only inside a writable one
	}
	for _, path := range r.Agent.Sealed {
		if path = r.seen.resolveFolderOf(path); files.Inside(path, l.Writable...) && !files.Inside(path, l.Guarded...) && isPlain(path) {
			l.Sealed = append(l.Sealed, path)
		}
	}
	// Some agents keep checkouts in their own folder.
	if r.Permission == api.Workspace && files.Inside(r.Dir, l.Sealed...) {
		l.Sealed = slices.DeleteFunc(l.Sealed, func(path string) bool { return path == r.Dir })
		l.Writable = sortedSet(append(l.Writable, r.Dir))
	}
}

func (l *layout) guardOne(r Request, path string, placeholder bool) {
	named, target := r.seen.resolveFolderOf(path), r.seen.resolve(path)
	if named != target && files.Inside(named, l.Writable...) { // a link, which can be replaced
		if r.Mechanism == api.BySeatbelt {
			l.Guarded = append(l.Guarded, named)
		} else {
			l.Unheld = append(l.Unheld, named)
		}
	}
	switch {
	case !files.Inside(target, l.Writable...):
	case r.Mechanism == api.BySeatbelt,
		r.Mechanism == api.ByBubblewrap && (isPlain(target) || placeholder && createEmpty(target, isFolder(path))):
		l.Guarded = append(l.Guarded, target)
		l.anchor(target)
	default:
		l.Unheld = append(l.Unheld, target)
	}
}

func (l *layout) anchor(path string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir) && l.writes(filepath.Dir(dir)); dir = filepath.Dir(dir) {
		l.Anchored = append(l.Anchored, dir)
	}
}

// createEmpty makes a missing path, if an empty one is sure to mean the same as none.
func createEmpty(path string, folder bool) bool {
	if folder {
		return os.MkdirAll(path, 0o700) == nil && isPlain(path)
	}
	empty, known := map[string]string{".json": "{}\n", ".jsonc": "{}\n", ".toml": "", ".md": "", ".env": ""}[filepath.Ext(path)]
	if _, err := os.Stat(filepath.Join(path, "..", "..", ".env")); !known || err == nil && filepath.Base(path) == ".env" {
		return false // an agent reads only the nearest .env
	}
	if strings.Contains(filepath.Base(path), "mcp") {
		empty = `{"mcpServers": {}}` + "\n" // Copilot CLI refuses the file without this key
	}
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_, _ = file.WriteString(empty)
		_ = file.Close()
	}
	return isPlain(path)
}

// writes reports whether the child can write a path that holds no links.
func (l *layout) writes(path string) bool {
	return nearest(path, l.Writable) > nearest(path, l.Guarded, l.Sealed, l.Hidden)
}

// hides reports whether a path that holds no links is out of the child's sight.
func (l *layout) hides(path string) bool {
	return nearest(path, l.Hidden) > nearest(path, l.Writable, l.Shown)
}

// inPrivateTemp reports whether a write to the path stays in the child's own /tmp.
func (l *layout) inPrivateTemp(path string) bool {
	return l.SystemTemp != sharedTemp && files.Inside(path, systemTemp) && nearest(path, l.Shown, l.Hidden, l.Writable) == 0
}
