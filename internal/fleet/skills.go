package fleet

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"legate/internal/api"
)

// maxSkills bounds the files of all the skills that travel with one child, in bytes.
const maxSkills = 16 << 20

// Skill is a skill with the files of its folder.
type Skill struct {
	api.Skill
	// File is the name of the one that Source leads to.
	File  string `json:"file"`
	Files []File `json:"files"`
}

// File is a regular file, by its slash path.
type File struct {
	Path       string `json:"path"`
	Data       []byte `json:"data"`
	Executable bool   `json:"executable,omitempty"`
}

// PackSkills reads each skill's folder, leaving out links and hidden files.
func PackSkills(skills []api.Skill) (packed []Skill, err error) {
	room := int64(maxSkills)
	for _, skill := range skills {
		folder, carried := os.DirFS(filepath.Dir(skill.Source)), Skill{Skill: skill, File: filepath.Base(skill.Source)}
		err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
			hidden := err == nil && path != "." && strings.HasPrefix(entry.Name(), ".")
			if hidden && entry.IsDir() {
				return fs.SkipDir
			} else if err != nil || hidden || !entry.Type().IsRegular() && path != carried.File {
				return err
			}
			info, err := fs.Stat(folder, path)
			if err != nil || !info.Mode().IsRegular() {
				return err
			}
			if room -= info.Size(); room < 0 {
				return api.Errorf(api.LimitExceeded, "with %s, the skills' folders pass the %d MiB that may travel to a worker: list fewer skills", skill.Name, maxSkills>>20)
			}
			data, err := fs.ReadFile(folder, path)
			carried.Files = append(carried.Files, File{path, data, info.Mode()&0o100 != 0})
			return err
		})
		if err != nil {
			return nil, api.AsError(err, api.InvalidInput)
		}
		packed = append(packed, carried)
	}
	return packed, nil
}

// UnpackSkills writes the skills below dir. It returns them, and the persona,
// with their new paths.
func (c *NewChild) UnpackSkills(dir string) (skills []api.Skill, persona string, err error) {
	persona = c.Role.Persona
	for _, carried := range c.Skills {
		contents, _ := json.Marshal(carried.Files) // plain data cannot fail
		folder := filepath.Join(dir, digest(contents))
		for _, file := range carried.Files {
			if err := file.write(folder); err != nil {
				return nil, "", err
			}
		}
		skill := carried.Skill
		skill.Source = filepath.Join(folder, filepath.Base(carried.File))
		skills, persona = append(skills, skill), strings.ReplaceAll(persona, carried.Source, skill.Source)
	}
	return skills, persona, nil
}

// write leaves a whole file alone, since its folder is named for its contents.
func (f File) write(folder string) error {
	if !filepath.IsLocal(f.Path) {
		return api.Errorf(api.InvalidInput, "the skill's file %q lies outside its folder", f.Path)
	}
	path, mode := filepath.Join(folder, f.Path), fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(f.Data)) {
		return nil
	}
	if f.Executable {
		mode = 0o700
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, f.Data, mode))
}
