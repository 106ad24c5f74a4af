package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"legate/internal/proc"
	"legate/internal/sandbox/helper"
)

// The Landlock ABI versions that first stop truncation; signals and abstract
// sockets; and connections to sockets that have a path.
const (
	landlockTruncation = 3
	landlockScopes     = 6
	landlockSockets    = 9
)

// landlockVersion is 0 where there is no Landlock. Tests lower it to imitate older kernels.
var landlockVersion = kernelLandlock

func probeLandlock() (string, error) {
	switch version := landlockVersion(); {
	case version == 0:
		return "", errors.New("this kernel has no Landlock: add landlock to its lsm= boot option, or install bubblewrap")
	case version < landlockTruncation:
		return "", fmt.Errorf("this kernel's Landlock (ABI %d) cannot stop a file from being emptied: use Linux 6.2 or newer, or install bubblewrap", version)
	default:
		return fmt.Sprintf("ABI %d", version), nil
	}
}

// landlockRules is what the helper has Landlock hold.
type landlockRules struct {
	// Scoped keeps signals and abstract sockets within the tree.
	Scoped bool
	// With LimitSockets, Sockets are the only outside ones.
	LimitSockets bool
	Sockets      []string
	// With LimitFiles, only these can be read and written.
	LimitFiles         bool
	Readable, Writable []string
}

// socketRules returns the rules that go inside bubblewrap, or nil if the kernel has none to add.
func socketRules(l layout) *helper.Ruleset {
	if landlockVersion() < landlockScopes {
		return nil
	}
	return landlockRules{Scoped: true, LimitSockets: l.refusesSockets(), Sockets: l.Sockets}.ruleset()
}

func wrapLandlock(command proc.Command, l layout) (proc.Command, error) {
	rules := landlockRules{
		Scoped: landlockVersion() >= landlockScopes, LimitSockets: landlockVersion() >= landlockSockets, Sockets: l.Sockets,
		LimitFiles: true, Writable: l.Writable, Readable: slices.DeleteFunc(slices.Clone(l.Shown), func(path string) bool { return !isPlain(path) }),
	}
	for _, folder := range l.splitFolders() {
		rules.Readable = append(rules.Readable, l.readableIn(folder)...)
	}
	return helperCommand(helper.Order{Argv: command.Argv, Env: command.Env, Landlock: rules.ruleset()}, command.Dir), nil
}

// splitFolders lists the folders above a hidden path. Landlock can only grant,
// so it hides a path by granting the other entries of each of these.
func (l *layout) splitFolders() []string {
	folders := []string{separator}
	for _, path := range l.Hidden {
		for dir := filepath.Dir(path); dir != separator; dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	return slices.DeleteFunc(sortedSet(folders), l.hides)
}

// readableIn lists the entries of a split folder that are granted whole. Links
// are left out: a rule would follow one, perhaps to a hidden path.
func (l *layout) readableIn(folder string) []string {
	entries, _ := os.ReadDir(folder) // what cannot be listed stays unreadable
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		holdsHidden := slices.ContainsFunc(l.Hidden, func(hidden string) bool { return nearest(hidden, []string{path}) > 0 })
		if entry.Type()&os.ModeSymlink == 0 && !holdsHidden {
			paths = append(paths, path)
		}
	}
	return paths
}
