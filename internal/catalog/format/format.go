// Package format parses role and skill files: legate's own, those of the
// agents that it drives, and those of dsh-plugin-product-subagents. It opens no file.
package format

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"

	"legate/internal/api"
)

// maxDescription bounds a description, in characters.
const maxDescription = 4096

// copilotSuffix ends the name of a Copilot agent's file.
const copilotSuffix = ".agent.md"

// File is the input of a Parser.
type File struct {
	Path string
	Data []byte
	// Include reads another file that this one names, and returns its full path.
	Include func(path string) (File, error)
}

// Item is one role or skill.
type Item struct {
	Name, Description string
	// Body is a role's persona or a skill's instructions.
	Body string
	// Source is the file that holds it, and Hash that file's SHA-256.
	Source, Hash string
	// Role holds a role's settings. Its Permission is empty if the file names none.
	Role api.Role
}

// Parser returns the items of a file, which may be none. With an error it
// still returns those that could be read.
type Parser func(File) ([]Item, error)

// Hash returns the SHA-256 of the data, in hexadecimal.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Stem is the name that a path implies: a SKILL.md's folder, or else the file's
// name without its extension.
func Stem(path string) string {
	base := filepath.Base(path)
	if strings.EqualFold(base, "SKILL.md") {
		return filepath.Base(filepath.Dir(path))
	}
	if n := len(base) - len(copilotSuffix); n > 0 && strings.EqualFold(base[n:], copilotSuffix) {
		return base[:n]
	}
	return strings.TrimSuffix(base, filepath.Ext(base))
}

// item fills in what every format shares. A missing description is the body's first line.
func (f File) item(name, description, body string) Item {
	body = strings.TrimSpace(body)
	if strings.TrimSpace(name) == "" {
		name = Stem(f.Path)
	}
	if strings.TrimSpace(description) == "" {
		first, _, _ := strings.Cut(body, "\n")
		description = api.Line(strings.TrimLeft(first, "# "), 200)
	}
	return Item{
		Name: api.Line(name, 128), Description: api.Line(description, maxDescription),
		Body: body, Source: f.Path, Hash: Hash(f.Data),
	}
}

// isDocumentation reports whether a Markdown file is about its folder, as
// README.md and CONTRIBUTING.md are.
func isDocumentation(path string, hasFrontmatter bool) bool {
	stem := Stem(path)
	first, _, _ := strings.Cut(strings.ToLower(stem), ".")
	capitals := stem == strings.ToUpper(stem) && stem != strings.ToLower(stem)
	return first == "readme" || !hasFrontmatter && (capitals || strings.HasPrefix(stem, "README"))
}
