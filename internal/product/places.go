package product

import (
	"slices"
	"sync"
)

// PlaceVariables names the variables that move a user's folders of roles and skills.
func PlaceVariables() []string { return placeVariables() }

var placeVariables = sync.OnceValue(func() (names []string) {
	for _, p := range All() {
		for _, place := range p.Places {
			place.User.Expand("", func(name string) string {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
				return ""
			})
		}
	}
	return names
})

// usualPlaces are agents/ and skills/, in a folder of the project and in the user's.
func usualPlaces(label, project string, home Path) []Place {
	return []Place{{RoleFiles, label, project + "/agents", home + "/agents"}, {SkillFolders, label, project + "/skills", home + "/skills"}}
}
