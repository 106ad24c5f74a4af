package catalog

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
)

const (
	// maxSkills bounds the skills of one child.
	maxSkills = 200
	// maxListedDescription bounds a skill's line in a prompt, in characters.
	maxListedDescription = 1024
)

func (m match) skill() api.Skill {
	return api.Skill{Name: m.name, Description: m.Description, Body: m.Body, Origin: m.origin()}
}

// Skill returns the skill with its body. A name that reaches none is
// api.InvalidInput, with near matches.
func (v *View) Skill(name string) (api.Skill, error) {
	m, skipped := v.find(skills, name)
	if m.entry != nil {
		return m.skill(), nil
	}
	return api.Skill{}, v.notFound(api.InvalidInput, skills, name, skipped, v.names(skills))
}

// Skills lists the skills that match the query's words, the best first, or all
// of them by name. They have no body.
func (v *View) Skills(query string) []api.Skill {
	list := []api.Skill{}
	for _, m := range v.all(skills) {
		list = append(list, m.skill())
	}
	return search(list, query, func(skill api.Skill) (string, string) { return skill.Name, skill.Description + " " + skill.Pack })
}

// Prompt returns the text that a child of the role starts with: the persona,
// the inlined skills, and one line for each other skill, the extra ones
// included. listed holds all of those skills, without their bodies, since the
// child may read their folders. A skill that the role names and that is missing
// is a notice; a missing extra one is an error. The role's own notices are not repeated.
func (v *View) Prompt(role api.Role, extraSkills []string) (persona string, listed []api.Skill, notices []api.Notice, err error) {
	var inlined, lines strings.Builder
	names := slices.Concat(role.SkillsInline, role.Skills, extraSkills)
	if len(names) > maxSkills {
		return "", nil, nil, api.Errorf(api.InvalidInput, "role %s has %d skills: give a child at most %d", role.Name, len(names), maxSkills)
	}
	for i, name := range names {
		skill, err := v.Skill(name)
		switch {
		case err != nil && i >= len(names)-len(extraSkills):
			return "", nil, nil, err
		case err != nil:
			notices = append(notices, api.Noticef(api.NoticeNotApplied, "role %s: %v", role.Name, err))
			continue
		case slices.ContainsFunc(listed, func(other api.Skill) bool { return other.Source == skill.Source }):
			continue
		case i < len(role.SkillsInline):
			fmt.Fprintf(&inlined, "\n\n## Skill: %s\n\nIts files are in %s.\n\n%s", skill.Name, filepath.Dir(skill.Source), skill.Body)
		default:
			fmt.Fprintf(&lines, "\n- %s: %s (%s)", skill.Name, api.Line(skill.Description, maxListedDescription), skill.Source)
		}
		skill.Body = ""
		listed = append(listed, skill)
	}
	persona = role.Persona + inlined.String()
	if lines.Len() > 0 {
		persona += "\n\n## Skills\n\nWhen one of these fits the task, read its file first and follow it.\n" + lines.String()
	}
	return strings.TrimSpace(persona), listed, notices, nil
}
