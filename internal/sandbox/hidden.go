package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/proc"
	"legate/internal/product"
)

// HiddenPaths lists what a child must not read, whether it exists or not.
func HiddenPaths(r Request) []string { return hiddenPaths(r.looking()) }

func hiddenPaths(r Request) []string {
	builtIn := append(r.expand(credentialPaths), r.Credentials...)
	for _, p := range product.All() {
		builtIn = append(builtIn, r.expand(p.Secrets())...)
	}
	home, readable := r.seen.resolve(r.home()), r.seen.resolveAll(r.readable())
	paths := slices.DeleteFunc(r.seen.resolveAll(sortedSet(builtIn)), func(path string) bool {
		// A variable may name a folder that holds much else, or a device such as /dev/null.
		return nearest(home, []string{path}) > 0 || path == systemTemp || strings.HasPrefix(path, "/dev/") || slices.Contains(readable, path)
	})
	if usual, err := config.Locate(); err == nil && files.Inside(r.Paths.State, usual.State) { // a worker's state lies in the user's
		paths = append(paths, r.seen.resolve(usual.State))
	}
	return sortedSet(slices.Concat(paths, r.seen.resolveAll(r.Hidden), []string{r.seen.resolve(r.Paths.State)}))
}

// readable lists what the user or the agent has taken off the built-in list.
func (r Request) readable() []string {
	paths := slices.Concat(r.Readable, r.Agent.Readable, []string{r.Dir})
	for _, s := range allowedServices(r) {
		paths = append(paths, r.expand(s.readable)...)
	}
	return paths
}

// Hides reports whether a path is out of the sight of the request's child.
func Hides(r Request, path string) bool {
	l := layout{Hidden: HiddenPaths(r), Shown: r.seen.resolveAll(slices.Concat(r.readable(), r.Shown, r.Extra, r.Opened, []string{r.Work}))}
	return l.hides(r.seen.resolve(path))
}

func (l *layout) hide(r Request, command proc.Command) {
	hidden := hiddenPaths(r)
	if r.Shelves != nil {
		for _, folder := range r.Shelves(hidden) {
			_ = os.MkdirAll(folder, 0o700) // if that fails, there is nothing to show
			r.Shown = append(slices.Clip(r.Shown), folder)
		}
	}
	var existing []string
	for _, path := range slices.Concat(hidden, l.socketsToMask(r)) {
		if info, err := os.Lstat(path); os.IsNotExist(err) {
			l.Absent = append(l.Absent, path)
		} else if err == nil && info.Mode()&os.ModeSymlink == 0 && !slices.Contains(l.Writable, path) {
			existing = append(existing, path)
		}
	}
	existing = sortedSet(existing)

	// Parents come first, so each path is judged by what encloses it.
	for _, path := range sortedSet(slices.Concat(existing, givenBack(r, command, existing), l.Sockets, l.Links)) {
		if _, hidden := slices.BinarySearch(existing, path); hidden && !l.hides(path) {
			l.Hidden = append(l.Hidden, path)
			l.anchor(path)
		} else if !hidden && l.hides(path) && exists(path) {
			l.Shown = append(l.Shown, path)
		}
	}
	l.Absent = slices.DeleteFunc(l.Absent, l.hides)
}

// givenBack lists what stays readable inside the hidden paths. Only the user's
// own entries have their last link followed, since a child may have made any other.
func givenBack(r Request, command proc.Command, hidden []string) []string {
	paths := slices.Concat(r.Shown, r.readable(), []string{filepath.Dir(proc.Self()), r.Paths.Packs(), r.GitFolder})
	for _, p := range product.All() {
		paths = append(paths, r.expand(p.Shared())...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
	state := r.seen.resolve(r.Paths.State)
	for i, path := range paths {
		paths[i] = r.seen.resolveFolderOf(path)
	}
	// Some programs are installed in a hidden folder, as in ~/.docker/bin.
	for _, program := range append(filepath.SplitList(r.getenv("PATH")), r.seen.resolve(command.Argv[0])) {
		for _, folder := range hidden {
			if entry := topEntry(program, folder); entry != "" && folder != state && !slices.Contains(r.Hidden, folder) {
				paths = append(paths, entry)
			}
		}
	}
	return append(paths, r.seen.resolveAll(r.Readable)...)
}
