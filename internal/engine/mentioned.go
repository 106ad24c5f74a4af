package engine

import (
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/store"
)

// maxMentioned bounds the ids that one message has looked up.
const maxMentioned = 64

// mentioned returns the other children of c's project whose folders a text names, as a result's paths do.
func (e *Engine) mentioned(c *store.Child, text string) []string {
	var ids []string
	for _, folder := range []string{"work", "records"} {
		prefix := filepath.Join(e.Paths.State, folder) + string(filepath.Separator)
		for _, rest := range strings.Split(text, prefix)[1:] {
			if id := rest[:min(len(rest), len(c.ID))]; id != c.ID && !slices.Contains(ids, id) && len(ids) < maxMentioned {
				ids = append(ids, id)
			}
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool {
		other, err := e.store.Child(id)
		return err != nil || other.Project != c.Project
	})
}
