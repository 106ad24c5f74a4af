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
