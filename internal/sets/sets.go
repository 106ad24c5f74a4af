// Package sets treats lists and maps of strings as sets.
package sets

import (
	"maps"
	"slices"
)

// Sorted returns the distinct items of the lists, in order.
func Sorted(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// Of returns the set of a list's items.
func Of(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Keys returns a map's keys, in order.
func Keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
