package catalog

import (
	"path/filepath"
	"slices"

	"legate/internal/files"
	"legate/internal/proc"
)

// WithEnv adds the folders to which the caller's variables, such as CODEX_HOME,
// move an agent's files. Each comes before the usual one. Call it before any other method.
func (v *View) WithEnv(env []string) *View {
	home, root := v.catalog.paths.Home, ""
	if len(v.places) > 0 {
		root = v.places[0].root
	}
	for _, host := range hostPlaces() {
		path := host.User.Expand(home, func(name string) string { return proc.Getenv(env, name) })
		usual := slices.IndexFunc(v.places, func(p place) bool {
			return p.label == "~"+host.Label && p.kind == place{}.holding(host.Holds).kind
		})
		if usual < 0 || !filepath.IsAbs(path) || slices.ContainsFunc(v.places, func(p place) bool { return p.path == path }) {
			continue
		}
		moved := v.places[usual]
		moved.path, moved.label = path, "moved-"+host.Label
		if root != "" && files.Inside(files.Resolve(filepath.Dir(path)), root) {
			moved.level, moved.root, moved.home = levelProject, root, "" // A child can write there.
		}
		v.places = slices.Insert(v.places, usual, moved)
	}
	return v
}
