package hosts

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// presetRegistries names the row that holds the default preset, before DSH 0.1.7 and
// from then on. An install patches both, so that it outlasts an upgrade: DSH skips the other.
var presetRegistries = []string{"agent-presets", "agent-preset-registry"}

// presetSettings lists the files in which DSH may keep the user's choice of a default preset.
func presetSettings(home string) []string {
	files := []string{filepath.Join(home, "settings.yaml"), filepath.Join(home, dshPatchFile)}
	for _, profile := range existingProfiles(home) {
		files = append(files, profile.path(dshPatchFile))
	}
	return files
}

// defaultPreset is the preset that one of those files chooses, if any. It outranks a bundle's.
func defaultPreset(file string) string {
	type choice struct {
		Default  string `yaml:"default"`
		Selected string `yaml:"selectedDefault"`
	}
	var settings struct {
		Presets choice `yaml:"agent-presets"`
	}
	var rows []struct {
		ID     string `yaml:"id"`
		Config choice `yaml:"config"`
	}
	// The file has one of the two shapes, and DSH reports a broken one itself.
	text, _ := os.ReadFile(file)
	_, _ = yaml.Unmarshal(text, &settings), yaml.Unmarshal(text, &rows)
	chosen := settings.Presets.Default
	for _, row := range rows {
		if slices.Contains(presetRegistries, row.ID) {
			chosen = cmp.Or(row.Config.Selected, row.Config.Default)
		}
	}
	return chosen
}

// removePreset also gives up the preset as the default: DSH starts no conversation on a missing one.
func removePreset(home string) []Step {
	var steps []Step
	asDefault := regexp.MustCompile(`([dD]efault["']?\s*:\s*["']?)` + dshPreset)
	for _, path := range presetSettings(home) {
		if text, _ := os.ReadFile(path); asDefault.Match(text) {
			steps = append(steps, Step{"make standard the default preset in " + path, func(context.Context) error {
				text, err := os.ReadFile(path) // An earlier step may have changed it.
				if err != nil {
					return err
				}
				return rewrite(path, asDefault.ReplaceAll(text, []byte("${1}standard")))
			}})
		}
	}
	if dir := filepath.Join(home, ".agent-presets", dshPreset); exists(dir) {
		steps = append(steps, Step{"remove " + dir, func(context.Context) error {
			err := os.RemoveAll(dir)
			_ = os.Remove(filepath.Dir(dir)) // It stays if it holds others.
			return err
		}})
	}
	return steps
}
