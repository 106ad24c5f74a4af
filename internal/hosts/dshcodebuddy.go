package hosts

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/config/document"
)

const codeBuddyFirst = "codebuddy-first-bridge"

// codeBuddyPreset is the list of plugins in the preset as which that plugin is installed.
func codeBuddyPreset(home string) string {
	return filepath.Join(home, ".agent-presets", "codebuddy-first", "agent.cordis.yml")
}

// enabledPresetRow finds the row that loads the plugin, or nil.
func enabledPresetRow(path string) *yaml.Node {
	text, _ := os.ReadFile(path) // Few users have one.
	return enabledRowIn(text)
}

func enabledRowIn(text []byte) *yaml.Node {
	rows, err := document.Parse(document.Text(text))
	if err != nil {
		return nil // DSH cannot load it either.
	}
	for _, row := range rows.Content {
		if name := document.Get(row, "name"); name != nil && replacedPlugin(name.Value) == codeBuddyFirst && document.Get(row, "disabled") == nil {
			return row
		}
	}
	return nil
}

// disablePresetRow adds a marked line to the row. The preset itself stays, since
// DSH cannot continue a conversation whose preset is gone.
func disablePresetRow(path string, row *yaml.Node) (Step, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Step{}, err
	}
	lines := strings.SplitAfter(string(text), "\n")
	first := row.Content[0]
	end := lines[first.Line-1][len(strings.TrimRight(lines[first.Line-1], "\r\n")):]
	edited := []byte(strings.Join(slices.Insert(lines, first.Line, strings.Repeat(" ", first.Column-1)+"disabled: true "+rowMark+end), ""))
	if _, err := document.Parse(document.Text(edited)); err != nil || enabledRowIn(edited) != nil {
		return Step{}, api.Errorf(api.InvalidInput, "cannot edit %s the way it is written: give the row on line %d `disabled: true`, and try again", path, first.Line)
	}
	return Step{"disable " + codeBuddyFirst + " in " + path, func(context.Context) error { return rewrite(path, edited) }}, nil
}

// preferCodeBuddy carries over what that plugin is for, unless the user prefers another agent.
func preferCodeBuddy(plan *Plan, paths config.Paths) error {
	cfg, err := config.Load(paths, "")
	if err != nil || cfg.Prefer != "" {
		return err
	}
	plan.Steps = append(plan.Steps, Step{"set prefer: codebuddy in " + paths.File(), func(context.Context) error {
		return config.Edit(paths, config.Change{Keys: []string{"prefer"}, Value: "codebuddy"})
	}})
	return nil
}
