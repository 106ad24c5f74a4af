package format

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"legate/internal/api"
	"legate/internal/config/document"
)

// codexRole parses a Codex agent file. The name and description are those of
// the config.toml that points to it, if one does.
func codexRole(file File, name, description string) ([]Item, error) {
	node, err := parseTOML(file.Data)
	if err != nil {
		return nil, err
	}
	r := &reader{node: node}
	item := file.item(cmp.Or(r.prose("name"), name), cmp.Or(r.prose("description"), description), r.prose("developer_instructions"))
	if item.Description == "" {
		return nil, errors.New("it has neither a description nor developer_instructions")
	}
	role := api.Role{Delegate: true, Permission: r.narrowedPermission()}
	if r.get("permissions") != nil {
		r.doubt("legate cannot read its permissions")
	}
	if strings.EqualFold(r.prose("web_search"), "disabled") {
		role.DeniedTools = append(role.DeniedTools, api.ToolWebSearch)
	}
	if shell := document.Get(node, "features", "shell_tool"); shell != nil && shell.Value == "false" {
		role.DeniedTools = append(role.DeniedTools, api.ToolBash)
	}
	r.noteCommands()
	return r.finish(item, role)
}

// CodexConfig parses the [agents.NAME] tables of Codex's config.toml.
func CodexConfig(file File) ([]Item, error) {
	node, err := parseTOML(file.Data)
	if err != nil {
		return nil, err
	}
	return eachAgent(document.Entries(document.Get(node, "agents")), func(name string, r *reader) ([]Item, error) {
		path := r.prose("config_file")
		if path == "" {
			return nil, nil
		}
		included, err := file.Include(path)
		if err != nil {
			return nil, err
		}
		return codexRole(included, name, r.prose("description"))
	})
}

var fileReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{file:([^}]+)\}`) })

// OpenCodeConfig parses the agents of opencode.json. One with no prompt only
// adjusts an agent of OpenCode's own, and is left out.
func OpenCodeConfig(file File) ([]Item, error) {
	node, err := parseJSON(file.Data)
	if err != nil {
		return nil, err
	}
	// The keys "agents", "system" and "disabled" are OpenCode 2's.
	agents := slices.Concat(document.Entries(document.Get(node, "agent")), document.Entries(document.Get(node, "agents")))
	return eachAgent(agents, func(name string, r *reader) ([]Item, error) {
		var failed error
		prompt := fileReference().ReplaceAllStringFunc(r.prose("prompt", "system"), func(reference string) string {
			included, err := file.Include(fileReference().FindStringSubmatch(reference)[1])
			failed = cmp.Or(failed, err)
			return document.Text(included.Data)
		})
		if failed != nil || prompt == "" || r.flag(false, "disable", "disabled") {
			return nil, failed
		}
		item, role := File{Path: file.Path}.item(name, r.prose("description"), prompt), r.foreignRole()
		item.Hash = Hash(fmt.Append(nil, item.Name, item.Body, role.Tools, role.DeniedTools))
		return r.finish(item, role)
	})
}

// eachAgent parses every entry of a mapping, so that one fault costs no other entry.
func eachAgent(agents []document.Entry, parse func(name string, r *reader) ([]Item, error)) ([]Item, error) {
	var all []Item
	var failed error
	for _, entry := range agents {
		items, err := parse(entry.Key.Value, &reader{node: entry.Value})
		if err != nil && failed == nil {
			// Not wrapped: a line number in err is the included file's, not this one's.
			failed = fmt.Errorf("agent %q: %s", api.Line(entry.Key.Value, 80), err.Error())
		}
		all = append(all, items...)
	}
	return all, failed
}
