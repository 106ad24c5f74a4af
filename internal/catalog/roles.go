package catalog

import (
	"cmp"
	"slices"
	"strings"

	"legate/internal/api"
)

// Role returns the role with its persona, as the config adjusts it. A name that
// reaches none is api.RoleNotFound, with near matches.
func (v *View) Role(name string) (api.Role, error) {
	original := name
	for key, override := range v.overrides() {
		if override.Name != "" && !override.Disabled && keyOf(override.Name) == keyOf(name) {
			original = key
		}
	}
	m, skipped := v.findRole(original)
	if m.entry == nil {
		var known []string
		for _, role := range v.Roles("") {
			known = append(known, role.Name)
		}
		for key := range v.overrides() {
			if keyOf(key) == keyOf(original) && skipped == nil {
				return api.Role{}, api.Errorf(api.RoleNotFound, "%s%s", v.idle(key), api.Suggest(name, known))
			}
		}
		return api.Role{}, v.notFound(api.RoleNotFound, roles, name, skipped, known)
	}
	role, enabled := v.role(m)
	if !enabled {
		return api.Role{}, api.Errorf(api.RoleNotFound, "the role %q is disabled in %s", m.name, v.catalog.paths.File())
	}
	if original != name {
		if clash := v.clash(original); clash != "" {
			return api.Role{}, api.Errorf(api.InvalidInput, "%s", clash)
		}
	}
	for _, problem := range skipped {
		role.Notices = append(role.Notices, api.Noticef(api.NoticeNotApplied, "the %s role %s is used, since this file cannot be read: %s", role.Level, role.Name, problem))
	}
	return role, nil
}

// findRole is find, with the roles that the config makes.
func (v *View) findRole(name string) (m match, skipped []string) {
	if m, skipped = v.find(roles, name); m.entry == nil {
		m = v.defined(name)
	}
	return m, skipped
}

// Roles lists the roles that match the query's words, the best first, or all of
// them by name. They have no persona.
func (v *View) Roles(query string) []api.Role {
	matches := v.all(roles)
	for key := range v.overrides() {
		if m := v.defined(key); m.entry != nil && !slices.ContainsFunc(matches, func(other match) bool { return other.key == m.key }) {
			matches = append(matches, m)
		}
	}
	list := make([]api.Role, 0, len(matches))
	for _, m := range matches {
		if role, enabled := v.role(m); enabled {
			role.Persona = ""
			list = append(list, role)
		}
	}
	slices.SortStableFunc(list, func(a, b api.Role) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return search(list, query, func(role api.Role) (string, string) { return role.Name, role.Description + " " + role.Pack })
}
