package pack

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"legate/internal/catalog/format"
	"legate/internal/config/document"
)

// count parses the revision's files to fill in its totals, and reports those that cannot be read.
func (r *Revision) count(dir string, skipped func(string)) {
	files := os.DirFS(dir)
	for _, folder := range r.Folders {
		if folder.Holds == Flows {
			scripts, _ := doublestar.Glob(files, folder.Path+"/**/*.js")
			r.Flows += len(scripts)
			continue
		}
		parse, total, pattern := format.ForeignRole, &r.Roles, "**/*.{md,json,toml}"
		switch folder.Holds {
		case Roles:
			parse = format.OwnRole
		case Skills:
			parse, total, pattern = format.Skill, &r.Skills, "{*.md,*/**/SKILL.md}"
		}
		inner, _ := fs.Sub(files, folder.Path)
		names, _ := doublestar.Glob(inner, pattern, doublestar.WithFilesOnly())
		for _, name := range names {
			if strings.Contains("/"+name, "/.") || folder.Holds == Skills && insideSkill(inner, name) {
				continue
			}
			data, _ := fs.ReadFile(inner, name)
			items, err := parse(format.File{Path: name, Data: data})
			if *total += len(items); err != nil {
				skipped(document.Describe(path.Join(folder.Path, name), err))
			}
		}
	}
}

// insideSkill reports whether the file is a supporting file of some skill.
func insideSkill(files fs.FS, name string) bool {
	for dir := name; dir != "."; {
		dir = path.Dir(dir)
		if skill := path.Join(dir, "SKILL.md"); skill != name {
			if _, err := fs.Stat(files, skill); err == nil {
				return true
			}
		}
	}
	return false
}
