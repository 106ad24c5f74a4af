package catalog

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/catalog/format"
	"legate/internal/catalog/pack"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/product"
)

// The levels, from the nearest.
const (
	levelProject = "project"
	levelUser    = "user"
	levelPack    = "pack"
	levelBuiltIn = "built-in"
)

type kind string

const (
	roles  kind = "role"
	skills kind = "skill"
)

// place is a folder, or one file, that may hold roles or skills.
type place struct {
	kind  kind
	path  string
	parse format.Parser
	level string
	pack  string
	// label tells the place from the others in a name such as "reviewer@claude/reviewer".
	label string
	// root, when set, is the real folder that no link may leave.
	root string
	// home is what "~" means in a file that names another.
	home string
}

// scope is what stands before the colon in a name such as "ecc:planner".
func (p place) scope() string {
	if p.pack != "" {
		return p.pack
	}
	return p.level
}

// hostPlaces lists where other products keep their files. Of two items with one name, the earlier place's wins.
func hostPlaces() []product.Place {
	places := []product.Place{{Holds: product.SkillFolders, Label: "agents", Project: ".agents/skills", User: "~/.agents/skills"}}
	first := []string{"claude", "opencode", "gemini"}
	for _, name := range first {
		places = append(places, product.Named(name).Places...)
	}
	for _, p := range product.All() {
		if !slices.Contains(first, p.Name) {
			places = append(places, p.Places...)
		}
	}
	return places
}

// holding returns p with the kind and the parser of the content.
func (p place) holding(content product.Content) place {
	p.kind = roles
	switch content {
	case product.SkillFolders:
		p.kind, p.parse = skills, format.Skill
	case product.OpenCodeConfig:
		p.parse = format.OpenCodeConfig
	case product.CodexConfig:
		p.parse = format.CodexConfig
	case product.RoleFiles:
		p.parse = format.ForeignRole
	}
	return p
}

// allPlaces lists every place that applies in dir, the nearest first.
func allPlaces(paths config.Paths, dir string, packs []pack.Pack) []place {
	var places []place
	dirs, home := projectDirs(dir), files.Resolve(paths.Home)
	for _, dir := range dirs {
		if dir != home {
			places = append(places, projectPlaces(dir, dirs[len(dirs)-1], files.Resolve(paths.Config))...)
		}
	}
	places = append(places, ownPlaces(paths.Config, place{level: levelUser, label: "legate"})...)
	for _, host := range hostPlaces() {
		if own := host.User.Expand(paths.Home, func(string) string { return "" }); own != "" {
			places = append(places, place{path: own, level: levelUser, label: "~" + host.Label, home: paths.Home}.holding(host.Holds))
		}
	}
	for _, p := range packs {
		places = append(places, packPlaces(p)...)
	}
	return append(places, place{kind: roles, level: levelBuiltIn, label: levelBuiltIn})
}

func ownPlaces(dir string, like place) []place {
	forRoles, forSkills, forFlows := like, like, like
	forRoles.kind, forRoles.path, forRoles.parse = roles, filepath.Join(dir, "roles"), format.OwnRole
	forSkills.kind, forSkills.path, forSkills.parse = skills, filepath.Join(dir, "skills"), format.Skill
	forFlows.kind, forFlows.path, forFlows.parse = flows, filepath.Join(dir, "flows"), parseFlow
	return []place{forRoles, forSkills, forFlows}
}

func projectPlaces(dir, root, configDir string) []place {
	relative, _ := filepath.Rel(root, dir)
	relative = filepath.ToSlash(relative)
	var places []place
	if own := filepath.Join(dir, ".legate"); own != configDir {
		places = ownPlaces(own, place{level: levelProject, label: path.Join(relative, ".legate"), root: root})
	}
	for _, host := range hostPlaces() {
		places = append(places, place{path: filepath.Join(dir, host.Project), level: levelProject, label: path.Join(relative, host.Label), root: root}.holding(host.Holds))
	}
	return places
}

// projectDirs returns dir and its parents up to its repository's root, or dir
// alone outside a repository.
func projectDirs(dir string) []string {
	if dir == "" {
		return nil
	}
	dir = files.Resolve(dir)
	dirs := []string{dir}
	for root := files.RepoRoot(dir); dir != root; {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

func packPlaces(p pack.Pack) []place {
	var places []place
	for _, folder := range p.Current.Folders {
		next := place{
			kind: roles, path: filepath.Join(p.Path, folder.Path), parse: format.ForeignRole,
			level: levelPack, pack: p.Name, label: path.Join(p.Name, folder.Path),
		}
		switch folder.Holds {
		case pack.Skills:
			next.kind, next.parse = skills, format.Skill
		case pack.Flows:
			next.kind, next.parse = flows, parseFlow
		case pack.Roles:
			next.parse = format.OwnRole
		}
		places = append(places, next)
	}
	return places
}

// wants reports whether a file of this name, this many folders down, may hold an item.
func (p place) wants(name string, depth int) bool {
	extension := strings.ToLower(filepath.Ext(name))
	if p.kind == flows {
		return extension == ".js"
	}
	if p.kind == skills {
		return strings.EqualFold(name, skillFile) || depth == 0 && extension == ".md"
	}
	if strings.HasSuffix(p.label, "cline") && p.level != levelPack {
		return extension == ".yaml" || extension == ".yml"
	}
	return slices.Contains([]string{".md", ".json", ".toml"}, extension)
}
