package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"legate/internal/api"
)

// pin remembers which file a path named when the sandbox was built. Mounts and
// Landlock's rules hold for a file, not a name, and do not cover its replacement.
type pin struct {
	path string
	// info is nil if there was none.
	info os.FileInfo
	held *os.File
	// hidden is set when the path is harmless while it is missing.
	hidden bool
}

func newPin(path string, hidden bool) pin {
	p := pin{path: path, hidden: hidden, held: holdInode(path)}
	p.info, _ = os.Lstat(path)
	return p
}

func (p pin) lapsed() bool {
	now, err := os.Lstat(p.path)
	if err != nil {
		return p.info != nil && !p.hidden
	}
	if p.info != nil && os.SameFile(p.info, now) {
		return false
	}
	return !p.hidden || !isHarmless(p.path)
}

// oftenReplaced names the hidden files that are replaced all day, and seldom hold a secret.
var oftenReplaced = []string{".claude.json", ".bash_history", ".zsh_history", "fish_history"}

var secretSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(KEY|TOKEN|SECRET|PASSWORD|primaryApiKey|Authorization)"?\s*[:=]`)
})

// isHarmless reports whether a hidden file is not worth a restart.
func isHarmless(path string) bool {
	if !slices.Contains(oftenReplaced, filepath.Base(path)) {
		return false
	}
	text, err := os.ReadFile(path)
	return err == nil && !secretSetting().Match(text)
}

func (p pin) release() {
	if p.held != nil {
		_ = p.held.Close()
	}
}

// watch notes what Lapsed and Unreadable compare with.
func (c *Confined) watch() {
	l := &c.layout
	switch c.request.Mechanism {
	case api.ByBubblewrap:
		for _, path := range slices.Concat(l.Guarded, slices.Collect(maps.Keys(l.Swapped))) {
			c.pins = append(c.pins, newPin(path, false))
		}
		for _, path := range l.Sealed {
			if isLoadable(path) {
				c.pins = append(c.pins, newPin(path, false))
			}
		}
		for _, path := range l.Hidden {
			c.pins = append(c.pins, newPin(path, true))
		}
	case api.ByLandlock:
		c.entries = l.readableEntries()
	default:
		return // Seatbelt's rules hold for names
	}
	split := l.splitFolders()
	for _, path := range l.Absent {
		// Under Landlock, nothing new in a split folder can be read.
		if c.request.Mechanism == api.ByBubblewrap || !slices.Contains(split, filepath.Dir(path)) {
			c.pins = append(c.pins, pin{path: path, hidden: true})
		}
	}
}

// scratchName matches the files that come and go in a home folder, and that no build reads.
var scratchName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`hist|\.(lock|tmp|swp)\b|^\.(viminfo|lesshst|zcompdump|claude\.json|xsession|wget-hsts)|^recently-used`)
})

// readableEntries lists the entries of the user's own split folders. Landlock's
// rules hold their inodes, so their numbers are not reused.
func (l *layout) readableEntries() map[string]os.FileInfo {
	entries := map[string]os.FileInfo{}
	for _, folder := range l.splitFolders() {
		if info, err := os.Stat(folder); err != nil || info.Mode()&os.ModeSticky != 0 {
			continue
		}
		for _, path := range l.readableIn(folder) {
			if info, err := os.Lstat(path); err == nil && !slices.Contains(l.Absent, path) && !scratchName().MatchString(info.Name()) {
				entries[path] = info
			}
		}
	}
	return entries
}

// Lapsed lists the guarded and hidden paths that have been replaced or created
// since the start. The sandbox no longer covers them.
func (c *Confined) Lapsed() []string {
	var paths []string
	for _, p := range c.pins {
		if p.lapsed() {
			paths = append(paths, p.path)
		}
	}
	return paths
}

// Unreadable lists the files that the child cannot read as they now are: under
// Landlock those that have appeared beside a hidden one, which have no rule, and
// under bubblewrap those in /tmp that have been made or replaced since it looked.
func (c *Confined) Unreadable() []string {
	paths := c.seenInTemp.outdated()
	if c.entries != nil {
		for path, now := range c.layout.readableEntries() {
			if then := c.entries[path]; then == nil || !os.SameFile(then, now) {
				paths = append(paths, path)
			}
		}
	}
	return sortedSet(paths)
}
