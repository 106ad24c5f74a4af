package format

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config/document"
)

// DelegationTools stands in a tool list that holds nothing but delegation.
const DelegationTools = "mcp__legate__*"

// toolSet is a role's tools in legate's names.
type toolSet struct {
	allow, deny []string
	delegate    bool
	// conditional names the writing tools that the file allows only for some arguments, or after asking.
	conditional []string
}

// Tools maps a list of any product's tool names to legate's. The list is nil if
// it allows every tool.
func Tools(names []string) ([]string, []api.Notice) {
	var r reader
	return r.allowed(names).allow, r.notices
}

func (r *reader) allowed(entries []string) toolSet {
	var set toolSet
	set.allow, set.delegate = r.resolveAll(entries, "tool", "%q cannot be narrowed by its arguments, so all of %s is allowed, within the role's permission")
	free := toolsOf(entries)
	set.conditional = slices.DeleteFunc(slices.Clone(writingTools), free.Has)
	set.delegate = set.delegate || slices.Contains(set.allow, "*")
	if len(set.allow) == 0 && set.delegate {
		set.allow = []string{DelegationTools}
	} else if slices.Contains(set.allow, "*") && !slices.ContainsFunc(set.allow, func(name string) bool { return strings.HasPrefix(name, "mcp__") }) {
		set.allow = nil
	}
	return set
}

func (r *reader) deny(set *toolSet, entries []string) {
	names, delegates := r.resolveAll(entries, "denied tool", "%q cannot be denied by its arguments, so all of %s is denied")
	set.delegate = set.delegate && !delegates
	for _, entry := range entries {
		tool, _, _ := strings.Cut(entry, "(")
		if _, known := resolve(strings.TrimSpace(tool)); !known && containsAny(document.Fold(tool), "writ", "edit", "creat", "delet", "patch", "bash", "shell", "exec", "command", "terminal") {
			r.doubt("legate does not know its denied tool " + api.Line(tool, 80))
		}
	}
	for _, name := range names {
		if !slices.Contains(set.deny, name) {
			set.deny = append(set.deny, name)
		}
	}
}

// resolveAll returns legate's names for the entries, each once, and whether one
// is for delegation. scopedNotice words the notice for an entry with arguments.
func (r *reader) resolveAll(entries []string, what, scopedNotice string) (all []string, delegates bool) {
	all = []string{}
	for _, entry := range entries {
		tool, _, scoped := strings.Cut(entry, "(")
		names, known := resolve(strings.TrimSpace(tool))
		if !known {
			r.notef(api.NoticeUnknownTool, "its %s %q matches nothing%s", what, api.Line(entry, 80), api.Suggest(tool, api.StandardTools))
		} else if scoped && !strings.HasSuffix(entry, "(*)") {
			r.notef(api.NoticeNotApplied, scopedNotice, api.Line(entry, 80), tool)
		}
		for _, name := range names {
			if name == delegation {
				delegates = true
			} else if !slices.Contains(all, name) {
				all = append(all, name)
			}
		}
	}
	return all, delegates
}

// toolSet reads every key that lists tools or has rules for them.
func (r *reader) toolSet() toolSet {
	set := toolSet{delegate: true}
	if node := r.get("tools", "allowed-tools"); node != nil && node.Kind == yaml.MappingNode {
		r.applyRules(&set, r.mapRules(node))
	} else if node != nil {
		names := r.toolNames(node)
		if r.editWrites && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "edit") }) {
			names = append(names, api.ToolWrite)
		}
		set = r.allowed(names)
	}
	for _, key := range []string{"permission", "permissions"} {
		switch node := r.get(key); {
		case node == nil:
		case node.Kind == yaml.MappingNode:
			r.applyRules(&set, r.mapRules(node))
		case node.Kind == yaml.SequenceNode:
			rules, ok := r.listRules(node)
			if r.applyRules(&set, rules); !ok {
				r.doubt("legate cannot read its " + key)
			}
		case strings.EqualFold(r.prose(key), "deny"):
			set = toolSet{allow: []string{}}
		}
	}
	for _, key := range []string{"disallowedTools", "denied_tools", "excludeTools", "disabledTools"} {
		if node := r.get(key); node != nil {
			r.deny(&set, r.toolNames(node))
		}
	}
	if free := (api.ToolSet{Allow: set.allow, Deny: slices.Concat(set.deny, set.conditional)}); !free.Writes() {
		r.doubt("its file lets it write only after asking or with some arguments, which legate cannot hold it to")
	}
	return set
}

// toolNames reads a list, or a text with commas or spaces, even one whose
// brackets and quotes are not valid YAML.
func (r *reader) toolNames(node *yaml.Node) []string {
	items, ok := document.List(node)
	if !ok {
		r.failf(node, "a tool list must hold names, such as [read, grep]")
	}
	names := []string{}
	for _, item := range r.bounded(node, items) {
		if _, known := resolve(item); known {
			names = append(names, item)
			continue
		}
		for _, word := range document.Split(item, ",; \t\n") {
			if word = strings.Trim(word, `[]"'`); word != "" && word != "-" {
				names = append(names, word)
			}
		}
	}
	return r.bounded(node, names)
}
