// Package policy holds the rules that need no disk and no clock: who may direct
// whom, how far a grant narrows, what is approved, and what a child may see.
package policy

import (
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
)

// Authority is what one caller may do: the user, a host or a child.
type Authority struct {
	// Child is set when a child calls, and otherwise Owner when a host does.
	Child, Owner string
	Ceiling      api.Permission
	// Folders, unless nil, bound the folders of the caller's children. They hold no links.
	Folders []string
	Tools   api.ToolSet
}

// Subject is what the rules need to know of a child.
type Subject struct {
	ID string
	// Owner is that of the tree's root, and Lineage the ids from there to the parent.
	Owner      string
	Lineage    []string
	Permission api.Permission
	Dir        string
}

// Owns refuses a child that the caller may not read or stop.
func (a Authority) Owns(child Subject) error {
	switch {
	case a.Child != "" && !slices.Contains(child.Lineage, a.Child):
		return api.Errorf(api.NotOwner, "child %s is not below you: a child directs only those that it started, and theirs", child.ID)
	case a.Child == "" && a.Owner != "" && a.Owner != child.Owner:
		return api.Errorf(api.NotOwner, "child %s belongs to another caller: delegate a new task, or let the user direct it from the shell", child.ID)
	}
	return nil
}

// Directs refuses a child that the caller may not give work to.
func (a Authority) Directs(child Subject) error {
	if err := a.Owns(child); err != nil {
		return err
	}
	if child.Permission.Exceeds(a.Ceiling) {
		return api.Errorf(api.PermissionDenied, "child %s has the permission %s, above your ceiling of %s: fork it at %[3]s, or ask the user to raise the ceiling",
			child.ID, child.Permission, a.Ceiling)
	}
	if a.Child != "" {
		return nil // a descendant's folder was checked against its own parent's
	}
	return a.Admits(child.Dir)
}

// Admits refuses a folder outside the caller's. dir holds no links.
func (a Authority) Admits(dir string) error {
	if a.Folders == nil || files.Inside(dir, a.Folders...) {
		return nil
	}
	fix := "choose one inside, or add it to allowed_folders in config.yaml"
	if a.Child != "" {
		fix = "a child's children stay inside its own folder"
	}
	return api.Errorf(api.PermissionDenied, "the folder %s is outside those allowed (%s): %s", dir, strings.Join(a.Folders, ", "), fix)
}
