package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config/document"
)

// A file may restrict its agent in a way that legate cannot read or apply. Such
// a role is readonly, unless the user has given it a permission in legate's words.

var writingTools = []string{api.ToolWrite, api.ToolEdit, api.ToolBash}

// modeKeys are the keys under which products name a permission.
var modeKeys = []string{"permission", "permissions", "permissionMode", "approvalMode", "sandbox_mode", "default_permissions"}

// doubt records the first restriction that cannot be read or applied.
func (r *reader) doubt(reason string) { r.unapplied = cmp.Or(r.unapplied, reason) }

// narrowedPermission is readonly if any product's key asks for that, and otherwise empty.
func (r *reader) narrowedPermission() api.Permission {
	if r.flag(false, "readonly") {
		return api.ReadOnly
	}
	for _, key := range modeKeys {
		node := r.get(key)
		if node == nil || node.Kind != yaml.ScalarNode && strings.HasPrefix(key, "permission") && key != "permissionMode" {
			continue // toolSet reads rules.
		}
		switch mode := strings.TrimPrefix(document.Fold(r.prose(key)), ":"); {
		case mode == "readonly" || mode == "plan":
			return api.ReadOnly
		case !modeWrites(mode):
			r.doubt("legate does not know its " + key + " " + api.Line(r.prose(key), 80))
		}
	}
	return ""
}

// modeWrites knows the products' modes that allow writing, and those invented in their likeness.
func modeWrites(folded string) bool {
	return slices.Contains([]string{"", "default", "inherit", "manual", "allow", "dontask", "bubble", "delegate"}, folded) ||
		containsAny(folded, "accept", "auto", "bypass", "yolo", "full", "workspace")
}

// mayRestrict reports whether a key that legate does not know looks like a restriction.
func mayRestrict(key string) bool {
	folded := document.Fold(key)
	if isKnownKey(folded) {
		return false
	}
	misspelt := func(known string) bool { return levenshtein.ComputeDistance(folded, known) <= 1+len(known)/8 }
	return len(folded) < 40 && slices.ContainsFunc(narrowingKeys, misspelt) ||
		containsAny(folded, "permission", "sandbox", "readonly", "restrict", "deny", "denied", "disallow", "forbid") ||
		strings.Contains(folded, "tool") && containsAny(folded, "allow", "avail", "enable", "include", "only", "core", "block", "disable", "exclude", "policy", "access")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// lowerIfInDoubt makes a role readonly if its file holds a restriction that was not applied.
func (r *reader) lowerIfInDoubt(role *api.Role) {
	for _, entry := range r.entries() {
		if mayRestrict(entry.Key.Value) && !document.IsNull(entry.Value) {
			r.doubt("legate does not know its key " + api.Line(entry.Key.Value, 80) + ", which may restrict it")
		}
	}
	if r.unapplied != "" && role.Permission == "" && role.ToolSet().Writes() {
		role.Permission = api.ReadOnly
		r.notices = append(r.notices, api.Noticef(api.NoticePermissionLowered,
			"it is readonly, since %s: to let it write, set its permission under roles in config.yaml", r.unapplied))
	}
}
