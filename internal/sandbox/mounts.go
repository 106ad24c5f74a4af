package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/proc"
)

// addMounts completes a layout with what only bubblewrap can do.
func (l *layout) addMounts(r Request, command proc.Command) error {
	l.Blank = filepath.Join(r.Paths.State, "blank")
	if !isPlain(l.Blank) {
		if err := os.WriteFile(l.Blank, nil, 0o600); err != nil {
			return err
		}
	}
	l.Swapped = map[string]string{}
	for folder, private := range r.Agent.Swapped {
		if err := cmp.Or(os.MkdirAll(private, 0o700), os.MkdirAll(folder, 0o700)); err != nil {
			return err
		}
		l.Swapped[r.seen.resolve(folder)] = private
	}
	for _, folder := range r.Agent.Scratch {
		if os.MkdirAll(folder, 0o700) == nil {
			l.Scratch = append(l.Scratch, r.seen.resolve(folder))
		}
	}
	l.Anchored = append(l.Anchored, l.TempFolder) // the next start mounts it by name

	l.SystemTemp = systemTempFor(r)
	if l.SystemTemp != sharedTemp {
		l.Shown = append(l.Shown, l.neededInTemp(r, command)...)
	}
	return l.replaceSSHConfig(r)
}

func systemTempFor(r Request) tempKind {
	switch {
	case !isPlain(systemTemp) || slices.Contains(r.seen.resolveAll(slices.Concat(r.Extra, r.Opened, r.Readable, []string{r.Dir})), systemTemp):
		return sharedTemp
	case canOverlay(systemTemp):
		return overlaidTemp
	}
	return replacedTemp
}

// canOverlay is false for a folder with a mount below it, which the kernel will not uncover.
func canOverlay(folder string) bool {
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	return err == nil && !strings.Contains(string(mounts), " "+asFolder(folder)) && bubblewrapOverlays()
}

// neededInTemp lists the entries of the real /tmp that hold something of the
// child's. Each is shown whole and live, and so is not writable even in private.
func (l *layout) neededInTemp(r Request, command proc.Command) []string {
	paths := slices.Concat(l.Writable, l.Hidden, l.Sockets, l.Links, r.Readable, command.Argv, []string{r.Dir, r.GitFolder, r.Paths.Config, r.home(), proc.Self()})
	for _, pair := range withoutServices(r, command.Env) {
		if name, value, _ := strings.Cut(pair, "="); name != "TMPDIR" && name != "OLDPWD" && strings.Contains(value, systemTemp+separator) {
			paths = append(paths, filepath.SplitList(value)...)
		}
	}
	var entries []string
	for _, path := range append(paths, r.seen.resolve(command.Argv[0]), r.seen.resolve(proc.Self())) {
		entry := topEntry(path, systemTemp)
		if _, err := os.Lstat(entry); err == nil && entry != filepath.Dir(l.Temp) && !slices.Contains(l.Hidden, entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// mountOptions lists the mounts with each folder before what it holds. Of two
// at one path, the later covers the earlier.
func mountOptions(l layout) []string {
	type mount struct {
		path    string
		options []string
	}
	var mounts []mount
	add := func(path string, options ...string) { mounts = append(mounts, mount{path, append(options, path)}) }

	switch l.SystemTemp {
	case overlaidTemp:
		add(systemTemp, "--overlay-src", systemTemp, "--tmp-overlay")
	case replacedTemp:
		add(systemTemp, "--bind", l.TempFolder)
	}
	if names := filepath.Dir(l.Temp); filepath.Dir(names) == systemTemp {
		add(names, "--tmpfs") // so that TMPDIR is a folder, not a link
		add(l.Temp, "--bind", l.TempFolder)
	}
	if l.Network != nil {
		add(l.Network.Socket, "--ro-bind", l.Network.Socket)
	}
	for _, path := range l.Shown {
		if target, err := os.Readlink(path); err != nil {
			add(path, "--ro-bind-try", path)
		} else if filepath.Dir(path) != systemTemp {
			add(path, "--symlink", target)
		}
	}
	// A mount point cannot be renamed, which is what anchors a folder.
	for _, path := range sortedSet(slices.Concat(l.Writable, l.Anchored)) {
		add(path, "--bind", path)
	}
	for _, path := range slices.DeleteFunc(slices.Clone(l.Guarded), l.hides) {
		add(path, "--ro-bind", path)
	}
	for _, path := range l.Sealed {
		add(path, "--ro-bind-try", path)
	}
	for folder, private := range l.Swapped {
		add(folder, "--bind", private)
	}
	for file, other := range l.Replaced {
		add(file, "--ro-bind", other)
	}
	for _, folder := range l.Scratch {
		if canOverlay(folder) {
			add(folder, "--overlay-src", folder, "--tmp-overlay")
		} else {
			add(folder, "--tmpfs")
		}
	}
	for _, path := range l.Hidden {
		if isDir(path) {
			add(path, "--tmpfs")
		} else {
			add(path, "--ro-bind", l.Blank)
		}
	}

	slices.SortStableFunc(mounts, func(a, b mount) int { return strings.Compare(a.path, b.path) })
	var options []string
	for _, m := range mounts {
		options = append(options, m.options...)
	}
	for _, path := range l.Hidden {
		if isDir(path) {
			options = append(options, "--remount-ro", path)
		}
	}
	return options
}
