package hosts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
)

// The lines by which an uninstall finds what was added to a user's patch file.
const (
	rowMark   = "# replaced by legate"
	emptyMark = "# [] " + rowMark
	// endMark follows a last line that had no line end.
	endMark = "# (no line end) " + rowMark
)

// patchRow is an entry of a cordis.patch.yml. Values that may be `!!js` expressions stay nodes.
type patchRow struct {
	ID       string     `yaml:"id"`
	Name     string     `yaml:"name"`
	Disabled yaml.Node  `yaml:"disabled"`
	Insert   []patchRow `yaml:"insert"`
}

// readRows takes a missing file for an empty one.
func readRows(path string) ([]patchRow, []byte, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	var rows []patchRow
	if err := yaml.Unmarshal(text, &rows); err != nil {
		return nil, nil, api.Errorf(api.InvalidInput, "%s: %v. Correct the file and try again", path, err)
	}
	return rows, text, nil
}

// withDisabled appends a marked line for each row, and leaves every other byte as it is.
func withDisabled(path string, ids []string) ([]byte, error) {
	before, text, err := readRows(path)
	if err != nil {
		return nil, err
	}
	end := "\n"
	if bytes.ContainsRune(text, '\r') {
		end = "\r\n"
	}
	if len(before) == 0 {
		text = regexp.MustCompile(`(?m)^(\x{feff}?)\[\]`).ReplaceAll(text, []byte("${1}"+emptyMark))
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, end+endMark+end...)
	}
	for _, id := range ids {
		text = fmt.Appendf(text, "- {id: %q, disabled: true} %s%s", id, rowMark, end)
	}
	var after []patchRow
	if yaml.Unmarshal(text, &after) != nil || len(after) != len(before)+len(ids) {
		return nil, api.Errorf(api.InvalidInput, "cannot add to %s the way it is written: give it a row {id: ID, disabled: true} for %s, and try again", path, strings.Join(ids, " and "))
	}
	return text, nil
}

// withoutDisabled undoes withDisabled, and keeps what the user has added since.
func withoutDisabled(text []byte) []byte {
	text = regexp.MustCompile(`(?m)^(- \{id: .*, disabled: true\}| +disabled: true) `+rowMark+`\r?(\n|$)`).ReplaceAll(text, nil)
	text = regexp.MustCompile(`\r?\n`+regexp.QuoteMeta(endMark)+`\r?\n\z`).ReplaceAll(text, nil)
	text = regexp.MustCompile(regexp.QuoteMeta(endMark)+`\r?\n`).ReplaceAll(text, nil)
	var rows []patchRow
	if yaml.Unmarshal(text, &rows) == nil && len(rows) == 0 {
		return bytes.Replace(text, []byte(emptyMark), []byte("[]"), 1)
	}
	return regexp.MustCompile(regexp.QuoteMeta(emptyMark)+`\r?\n`).ReplaceAll(text, nil)
}

func enableOldPlugins(path string) []Step {
	text, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(text, []byte(rowMark)) {
		return nil
	}
	return []Step{{"enable the replaced plugins again in " + path, func(context.Context) error {
		if restored := withoutDisabled(text); len(restored) > 0 {
			return rewrite(path, restored)
		}
		return os.Remove(path) // The install made it, and DSH refuses an empty one.
	}}}
}

// replacedPlugin returns the name of the old plugin that any of the words stands for.
func replacedPlugin(words ...string) string {
	for _, old := range [][2]string{
		{"product-subagents", "dsh-plugin-product-subagents"}, {"codebuddy-first", codeBuddyFirst}, {"codebuddy-indicator", codeBuddyFirst},
		{"dsh-ecc", "dsh-ecc"}, {"paoding", paoding},
	} {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, old[0]) }) {
			return old[1]
		}
	}
	return ""
}
