package git

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/files"
	"legate/internal/proc"
	"legate/internal/sets"
)

// Settings are a repository's config from every scope. The last of a key wins.
type Settings []Setting

// Setting is one value of a key. Its scope is "system", "global", "local" or the like.
type Setting struct{ Scope, Key, Value string }

// Settings reads the config.
func (r Repository) Settings(ctx context.Context) (all Settings, err error) {
	items, err := r.List(ctx, "config", "-z", "--list", "--show-scope")
	for pair := range slices.Chunk(items, 2) {
		key, value, hasValue := strings.Cut(pair[len(pair)-1], "\n")
		if !hasValue {
			value = "true"
		}
		all = append(all, Setting{pair[0], key, value})
	}
	return all, err
}

// Get takes a key in lower case.
func (all Settings) Get(key string) string {
	for _, s := range slices.Backward(all) {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// IsTrue reads a key as a boolean.
func (all Settings) IsTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(all.Get(key)))
}

// Names lists the subsections of a section, such as the names of the filters.
func (all Settings) Names(section string) (names []string) {
	for _, s := range all {
		if rest, ok := strings.CutPrefix(s.Key, section+"."); ok && strings.Contains(rest, ".") {
			names = append(names, rest[:strings.LastIndexByte(rest, '.')])
		}
	}
	return sets.Sorted(names)
}

// Format names the repository's hash function.
func (all Settings) Format() string {
	if all.Get("extensions.objectformat") == "sha256" {
		return "sha256"
	}
	return "sha1"
}

// Excludes returns the ignore patterns that stand in no .gitignore.
func (r Repository) Excludes(config Settings) string {
	home := cmp.Or(proc.Getenv(r.Base, "HOME"), proc.Getenv(r.Base, "USERPROFILE"))
	global := cmp.Or(config.Get("core.excludesfile"), filepath.Join(cmp.Or(proc.Getenv(r.Base, "XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore"))
	if rest, ok := strings.CutPrefix(global, "~/"); ok {
		global = filepath.Join(home, rest)
	}
	global, _ = filepath.EvalSymlinks(files.Absolute(r.Dir, global))
	const mark = "\xef\xbb\xbf" // git skips it only at the start of a file
	return strings.TrimPrefix(files.Text(global), mark) + "\n" + strings.TrimPrefix(files.Text(r.Common, "info", "exclude"), mark) + "\n"
}

// WithoutFilters is for commands that write the index, which may run a file's clean filter.
func (r Repository) WithoutFilters(ctx context.Context) (Runner, error) {
	config, err := r.Settings(ctx)
	g := r.Runner
	for _, name := range config.Names("filter") {
		for key, value := range map[string]string{"clean": "", "smudge": "", "process": "", "required": "false"} {
			g = g.Set("filter."+name+"."+key, value)
		}
	}
	return g, err
}

// Text writes the settings as a config file.
func (all Settings) Text() string {
	var text strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, s := range all {
		section, name, _ := strings.Cut(s.Key, ".")
		if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
			section, name = section+` "`+quote(name[:dot])+`"`, name[dot+1:]
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, name, quote(s.Value))
	}
	return text.String()
}
