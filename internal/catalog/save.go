package catalog

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"legate/internal/api"
	"legate/internal/catalog/format"
	"legate/internal/files"
)

// RoleEdit is an edit of a RoleForm.
type RoleEdit struct {
	// Role is the name that the form was asked for, and Source the file that it came from.
	Role   string `json:"role"`
	Source string `json:"source"`
	FormEdit
}

// saving keeps two saves from each reading a file before the other has written it.
var saving sync.Mutex

// SaveRole splices the edit into the user's own file. Any other role, or one
// that is given another name, is copied to a new file in the user's folder. It
// returns the role as it then applies here.
func (v *View) SaveRole(edit RoleEdit) (api.Role, error) {
	saving.Lock()
	defer saving.Unlock()
	form, err := v.RoleForm(edit.Role)
	if err != nil {
		return api.Role{}, err
	}
	if form.Source != edit.Source {
		return api.Role{}, api.Errorf(api.Conflict, "nothing was saved: %s", cmp.Or(form.Obstacle, "the role now comes from "+cmp.Or(form.Source, form.Level)+": reload the page"))
	}
	if err := edit.Check(form.Fields, cmp.Or(form.Source, "the role")); err != nil {
		return api.Role{}, err
	}
	file, name := v.destination(form, edit.Changes)
	if file.Path != form.file.Path {
		if err := v.checkFree(name, keyOf(name) == keyOf(form.Fields["name"])); err != nil {
			return api.Role{}, err
		}
	}
	data, role, err := v.edited(file, form, edit.Changes)
	if err != nil {
		return role, err
	}
	if _, typed := edit.Changes["tools"]; typed && role.Tools != nil && len(role.Tools) == 0 {
		return role, api.Errorf(api.InvalidInput, "nothing was saved: a role cannot run without tools, and these name none. Choose from %s, or leave the field empty for all",
			strings.Join(api.StandardTools, ", "))
	}
	if string(data) == string(file.Data) && file.Path == form.file.Path {
		return role, nil
	}
	return role, files.Write(file.Path, data)
}

// PreviewRole returns the role that would apply here after the edit.
func (v *View) PreviewRole(edit RoleEdit) (api.Role, error) {
	form, err := v.RoleForm(edit.Role)
	if err != nil {
		return api.Role{}, err
	}
	changes := format.Fields{}
	maps.Copy(changes, edit.Changes)
	if cmp.Or(changes["name"], form.Fields["name"]) == "" {
		changes["name"] = "unnamed"
	}
	file, _ := v.destination(form, changes)
	_, role, err := v.edited(file, form, changes)
	return role, err
}

// DeleteRole removes the user's own file for the role, if it still has the hash.
func (v *View) DeleteRole(name, hash string) error {
	saving.Lock()
	defer saving.Unlock()
	switch form, err := v.RoleForm(name); {
	case err != nil:
		return err
	case !form.Own:
		return api.Errorf(api.InvalidInput, "the role %s is not a file in your roles folder: set `disabled: true` for it under `roles` in config.yaml", api.Line(name, 100))
	case form.Hash != hash:
		return api.Errorf(api.Conflict, "nothing was deleted: %s has changed since this page read it", form.Source)
	default:
		return os.Remove(form.Source)
	}
}

// destination returns the form's file under the path where it is to be saved, and the role's name.
func (v *View) destination(form RoleForm, changes format.Fields) (format.File, string) {
	file, name := form.file, form.Fields["name"]
	if typed, changed := changes["name"]; changed {
		name = strings.TrimSpace(typed)
	}
	if !form.Own || keyOf(name) != keyOf(form.Fields["name"]) {
		file.Path = filepath.Join(v.ownRoles().path, strings.ReplaceAll(name, " ", "-")+cmp.Or(filepath.Ext(file.Path), ".md"))
	}
	return file, name
}

// edited returns the file's new content, and the role that it gives under the config.
func (v *View) edited(file format.File, form RoleForm, changes format.Fields) ([]byte, api.Role, error) {
	data, err := format.EditFields(file, changes)
	var items []format.Item
	if err == nil {
		items, err = format.OwnRole(format.File{Path: file.Path, Data: data})
	}
	switch {
	case err != nil:
		return nil, api.Role{}, api.Errorf(api.InvalidInput, "the role cannot be saved: %s", describe(cmp.Or(form.file.Path, filepath.Base(file.Path)), err))
	case len(items) == 0 || len(data) > maxFile:
		return nil, api.Role{}, api.Errorf(api.InvalidInput, "the role cannot be saved: %s would be a README, or larger than 1 MB", file.Path)
	}
	own := v.ownRoles()
	role, enabled := v.role(match{entry: newEntry(&own, items[0], filepath.Base(file.Path)), name: items[0].Name})
	if !enabled {
		return nil, role, api.Errorf(api.InvalidInput, "the role cannot be saved: the name %s is disabled in %s", items[0].Name, v.catalog.paths.File())
	}
	return data, role, nil
}

// checkFree refuses a name under which a new file would replace another, or be
// hidden. Only a copy of a role may take that role's place.
func (v *View) checkFree(name string, isCopy bool) error {
	if !validName(strings.ReplaceAll(name, " ", "-")) {
		return api.Errorf(api.InvalidInput, "%q cannot name a role: use up to 64 letters, digits, - and _", api.Line(name, 80))
	}
	for _, f := range v.catalog.folder(v.ownRoles()).snapshot().listing("").byKey[keyOf(name)] {
		if f.problem != "" {
			return api.Errorf(api.Conflict, "you have a file for %s that cannot be read: %s. Mend it, or choose another name", name, f.problem)
		}
		if !isCopy || !strings.EqualFold(filepath.Ext(f.path), ".toml") {
			return api.Errorf(api.Conflict, "your file %s exists already: edit that role, or choose another name", f.path)
		}
	}
	switch taken, err := v.Role(name); {
	case err != nil:
		return nil
	case !isCopy:
		return api.Errorf(api.Conflict, "the role %s exists already: open it to edit it, or choose another name", taken.Name)
	case taken.Level == levelProject:
		return api.Errorf(api.Conflict, "the project's role would hide your copy: edit %s, or choose another name", taken.Source)
	}
	return nil
}

func validName(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsAny(name[:1], ".-") && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	})
}
