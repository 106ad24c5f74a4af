// Package product is the one table of the agents and hosts that legate knows:
// their commands, folders, variables and settings files. It holds only data.
// What a product does differently at run time belongs to its driver.
package product

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The types of agent, as config.yaml names them.
const (
	TypeClaude    = "claude"
	TypeCodex     = "codex"
	TypeCodeBuddy = "codebuddy"
	TypeACP       = "acp"
	TypeOpenAI    = "openai"
	TypeAnthropic = "anthropic"
)

// Product is an agent's program, a model API, or a host. Many are both agent and host.
type Product struct {
	Name, Title string
	Aliases     []string
	// Type is empty for a product that legate does not start as an agent.
	Type string
	Rank Rank

	// Program is its name on PATH. Args make it speak its protocol.
	Program string
	Args    []string
	// NPM names its packages. Website says how to install one that has none.
	NPM, Website string
	// ProgramVariable may name the program, and Script is its path in the npm package.
	ProgramVariable, Script string
	// Login tells the user how to log in, as in "run `agent login`".
	Login string
	// AuthMethod is the id of the ACP login to select when the agent asks for one.
	AuthMethod string
	// Resume, followed by a conversation's id, opens it in the product's own interface.
	Resume          string
	Models, Efforts []string

	// URL and DefaultModel are those of a model API. URLVariable may name another address.
	URL, URLVariable, DefaultModel string

	// Home is the folder of the user's settings.
	Home Path
	// State is what it must be able to write. Guarded is what a child must not
	// change in there: settings, hooks and instructions.
	State, Guarded []Path

	// Keys names the variables that hold its API keys. AnyKey is set when it may use any provider's.
	Keys   []string
	AnyKey bool
	// Variables names the usual others by which it finds its model and its
	// folders. Prefixes start the names of all of its vendor's variables.
	Variables, Prefixes []string
	// Marks names the variables by which a program knows that this product started it.
	Marks []string

	// Places are where it keeps roles and skills.
	Places []Place
	// MCP is set for a host that lists its MCP servers in a file.
	MCP *MCPFile
}

// Rank says when legate picks an agent that nobody named.
type Rank int

// The ranks.
const (
	// PickedFirst programs come before the agents in config.yaml, and such model APIs after them.
	PickedFirst Rank = iota
	PickedLast
	NeverPicked
)

// IsAPI reports whether it is a model API, which the built-in agent calls.
func (p Product) IsAPI() bool { return p.Type == TypeOpenAI || p.Type == TypeAnthropic }

// Place is a folder of roles or skills, or a settings file that declares roles.
type Place struct {
	Holds Content
	// Label tells it from other places in a name such as "reviewer@claude/reviewer".
	Label string
	// Project is its path in a project, and User that of the user's own.
	Project string
	User    Path
}

// Content is what a Place holds.
type Content int

// The kinds of content.
const (
	RoleFiles Content = iota
	SkillFolders
	OpenCodeConfig
	CodexConfig
)

// MCPFile is where a host lists the user's MCP servers.
type MCPFile struct {
	// Paths are in the order that the host tries them. The extension gives the format.
	Paths []Path
	// Section holds the servers, and EnvKey each server's variables.
	Section, EnvKey string
}

// Path is a location as a shell would write it, such as "${CODEX_HOME:-~/.codex}/rules/".
// It starts with "~" or with such a variable, and ends in "/" if it is a folder.
type Path string

// Expand returns the path for one user. A folder's ends in a separator. It is
// empty if it depends on a home folder and home is empty, so it is never relative by accident.
func (p Path) Expand(home string, getenv func(name string) string) string {
	path := os.Expand(string(p), func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		return cmp.Or(getenv(name), fallback)
	})
	if rest, inHome := strings.CutPrefix(path, "~"); inHome {
		if home == "" {
			return ""
		}
		path = home + rest
	}
	switch {
	case p == "":
		return ""
	case strings.HasSuffix(string(p), "/"):
		return filepath.Clean(path) + string(filepath.Separator)
	}
	return filepath.Clean(path)
}

// Variable returns the name of the variable that moves the path, or "".
func (p Path) Variable() string {
	reference, found := strings.CutPrefix(string(p), "${")
	if name, _, _ := strings.Cut(reference, ":-"); found {
		return name
	}
	return ""
}

// ExpandAll expands each path, and leaves out those that are unknown.
func ExpandAll(paths []Path, home string, getenv func(name string) string) []string {
	var expanded []string
	for _, p := range paths {
		if path := p.Expand(home, getenv); path != "" {
			expanded = append(expanded, path)
		}
	}
	return expanded
}

// Find returns the product with exactly that name.
func Find(name string) (Product, bool) {
	for _, p := range All() {
		if p.Name == name {
			return p, true
		}
	}
	return Product{}, false
}

// GoesBy reports whether a word means the named agent: its name in any letter case, or an alias.
func GoesBy(name, word string) bool {
	p, _ := Find(name)
	return strings.EqualFold(name, word) || slices.Contains(p.Aliases, strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(word)))
}

// Named is Find for a name that is in the table. It panics on any other.
func Named(name string) Product {
	p, found := Find(name)
	if !found {
		panic("no product is named " + name)
	}
	return p
}

// Collect returns the values of one field of all products, sorted and each once.
func Collect(field func(Product) []string) []string {
	var values []string
	for _, p := range All() {
		values = append(values, field(p)...)
	}
	slices.Sort(values)
	return slices.Compact(values)
}
