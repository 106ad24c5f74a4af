package format

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config/document"
)

// effect is what a rule does with a tool, from the widest.
type effect int

const (
	allow effect = iota
	ask
	deny
)

// rule is one of OpenCode's and Kilo's. The tool "*" is every tool, and the
// pattern "*" any arguments.
type rule struct {
	tool, pattern string
	effect        effect
}

// mapRules reads a map from tool to an effect, or to a map of argument patterns
// to effects. It also takes the lists under allow, ask and deny of Claude Code's settings.
func (r *reader) mapRules(node *yaml.Node) []rule {
	var rules []rule
	for _, entry := range generalFirst(node) {
		tool := entry.Key.Value
		switch entry.Value.Kind {
		case yaml.MappingNode:
			for _, inner := range generalFirst(entry.Value) {
				rules = append(rules, rule{tool, inner.Key.Value, r.effect(inner.Key, inner.Value)})
			}
		case yaml.SequenceNode:
			if effect := r.effect(entry.Key, entry.Key); effect != allow {
				for _, name := range r.toolNames(entry.Value) {
					tool, _, _ := strings.Cut(name, "(")
					rules = append(rules, rule{tool, name, effect})
				}
			}
		default:
			rules = append(rules, rule{tool, "*", r.effect(entry.Key, entry.Value)})
		}
		if len(rules) > maxListed {
			r.failf(node, "a map holds more than %d tools: shorten it, or use a glob", maxListed)
			return nil
		}
	}
	return rules
}

// generalFirst lists a map's entries with "*" before the others, which refine it.
func generalFirst(node *yaml.Node) []document.Entry {
	entries := document.Entries(node)
	if i := slices.IndexFunc(entries, func(e document.Entry) bool { return e.Key.Value == "*" }); i > 0 {
		return slices.Concat(entries[i:i+1], entries[:i], entries[i+1:])
	}
	return entries
}

// listRules reads OpenCode 2's list of {action, resource, effect}. It is false for any other list.
func (r *reader) listRules(node *yaml.Node) ([]rule, bool) {
	var rules []rule
	for _, item := range node.Content {
		item = document.Resolve(item)
		action, effect := document.Get(item, "action"), document.Get(item, "effect")
		if action == nil || effect == nil || action.Value == "" || len(rules) == maxListed {
			return nil, false
		}
		next := rule{action.Value, "*", r.effect(action, effect)}
		if resource := document.Get(item, "resource"); resource != nil {
			next.pattern = resource.Value
		}
		rules = append(rules, next)
	}
	return rules, true
}

func (r *reader) effect(subject, value *yaml.Node) effect {
	enabled, isBool := document.Bool(value.Value)
	switch word := document.Fold(value.Value); {
	case enabled || word == "allow":
		return allow
	case word == "ask":
		return ask
	case !isBool && word != "deny":
		r.failf(subject, "%s must be true, false, allow, ask or deny", api.Line(subject.Value, 80))
	}
	return deny
}

// applyRules narrows the set by rules, of which a later one wins. legate cannot
// match arguments, so a rule with a pattern holds for the whole tool if it is
// stricter than the tool's, and otherwise not at all.
func (r *reader) applyRules(set *toolSet, rules []rule) {
	others, effects := allow, map[string]effect{}
	var named []string
	for _, rule := range rules {
		if rule.tool == "*" && rule.pattern == "*" {
			others, effects, named = rule.effect, map[string]effect{}, nil
			continue
		}
		current, known := effects[rule.tool]
		if !known {
			current, named = others, append(named, rule.tool)
		}
		if effects[rule.tool] = rule.effect; rule.pattern != "*" {
			effects[rule.tool] = max(current, rule.effect)
			if name, known := standardName(rule.tool); (name != "" || !known) && rule.effect != current {
				r.notef(api.NoticeNotApplied, "its rules for the arguments of %s cannot be applied, so the strictest holds for all of them", api.Line(rule.tool, 80))
			}
		}
	}
	byEffect := map[effect][]string{}
	for _, tool := range named {
		byEffect[effects[tool]] = append(byEffect[effects[tool]], tool)
		if tool == "edit" { // In OpenCode this one name governs every tool that changes files.
			byEffect[effects[tool]] = append(byEffect[effects[tool]], "write")
		}
	}
	if others == deny {
		listed := r.allowed(slices.Concat(byEffect[allow], byEffect[ask]))
		set.allow = api.ToolSet{Allow: set.allow}.Within(api.ToolSet{Allow: listed.allow}).Allow
		set.delegate = set.delegate && listed.delegate
	}
	free, asked := toolsOf(byEffect[allow]), toolsOf(byEffect[ask])
	for _, tool := range writingTools {
		if asked.Has(tool) || others == ask && !free.Has(tool) {
			set.conditional = append(set.conditional, tool)
		}
	}
	r.deny(set, byEffect[deny])
}

// toolsOf is the set of the entries that have no argument pattern.
func toolsOf(entries []string) api.ToolSet {
	set := api.ToolSet{Allow: []string{}}
	for _, entry := range entries {
		names, _ := resolve(strings.TrimSuffix(entry, "(*)"))
		set.Allow = append(set.Allow, names...)
	}
	return set
}
