package hosts

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/config"
)

// dshMachine has these files in DSH's folder, which is returned.
func dshMachine(t *testing.T, files map[string]string) (config.Paths, string) {
	home := t.TempDir()
	t.Setenv("DSH_HOME", "~/harness")
	t.Setenv("DSH_PAODING_CONFIG", "")
	t.Setenv("PATH", home)
	for name, text := range files {
		if err := replaceFile(filepath.Join(home, "harness", name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	legate := t.TempDir()
	return config.Paths{Home: home, Config: legate, State: filepath.Join(legate, "state")}, filepath.Join(home, "harness")
}

// tree maps each file and folder below the root to its content.
func tree(root string) map[string]string {
	all := map[string]string{}
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil {
			text, _ := os.ReadFile(filepath.Join(root, name))
			all[name] = string(text)
		}
		return nil
	})
	return all
}

func installDSH(t *testing.T, paths config.Paths, opts Options) Report {
	t.Helper()
	report, err := Install(t.Context(), paths, DSH, opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func uninstallDSH(t *testing.T, paths config.Paths, opts Options) {
	t.Helper()
	if _, err := Uninstall(t.Context(), paths, DSH, opts); err != nil {
		t.Fatal(err)
	}
}

// withOldPlugins has all four: two as bundles, and one in each of the user's patches.
var withOldPlugins = map[string]string{
	"profiles/web/package.json": string(indented([]byte(`{"name":"mine","dependencies":{"zebra":"1","dsh-ecc":"1"},
		"dsh":{"profile":{"bundles":["@deepseek-ai/dsh-base","@deepseek-ai/dsh-web-app","dsh-ecc","dsh-paoding"]}}}`))),
	"profiles/web/node_modules/dsh-ecc/cordis.patch.yml": "- insert: [{id: ecc, name: dsh-ecc}, {id: off, name: x, disabled: true}]",
	"profiles/web/node_modules/dsh-paoding/package.json": `{"dsh": {"bundle": {"patch": "other.yml"}}}`,
	"profiles/web/node_modules/dsh-paoding/other.yml":    "- insert: [{id: config-ui, name: dsh-paoding}]",
	"profiles/web/cordis.patch.yml":                      "# mine\r\n- insert:\r\n    - id: cb\r\n      name: codebuddy-first-bridge\r\n      disabled: !!js false",
	"cordis.patch.yml":                                   "- insert:\n    - {id: product-subagents, name: x, config: {maxConcurrentChildren: 3}}\n",
}

func TestDSHInstallLeavesNothingBehind(t *testing.T) {
	for name, files := range map[string]map[string]string{"no DSH yet": nil, "old plugins": withOldPlugins, "an old preset": withCodeBuddyFirst} {
		t.Run(name, func(t *testing.T) {
			paths, home := dshMachine(t, files)
			before := tree(paths.Home)
			opts := Options{DryRun: true, DSH: DSHOptions{Orchestrator: true, Replace: true}}
			planned := installDSH(t, paths, opts)
			if !maps.Equal(tree(paths.Home), before) || exists(paths.File()) {
				t.Fatal("a dry run changed something")
			}
			opts.DryRun = false
			if done := installDSH(t, paths, opts); strings.Join(done.Steps, "\n") != strings.Join(planned.Steps, "\n") {
				t.Errorf("planned %q, and did %q", planned.Steps, done.Steps)
			}
			if again := installDSH(t, paths, opts); len(again.Steps) > 0 {
				t.Errorf("a second install did %q", again.Steps)
			}
			uninstallDSH(t, paths, Options{DSH: DSHOptions{Profile: "headless"}})
			if left := installedProfiles(home); slices.Contains(left, dshProfile{home, "headless"}) || !slices.Contains(left, dshProfile{home, "web"}) {
				t.Errorf("left in %v", left)
			}
			uninstallDSH(t, paths, Options{})
			after := tree(paths.Home)
			for name := range after {
				if was, known := before[name]; !known || was != after[name] {
					t.Errorf("%s was %q, and is %q", name, was, after[name])
				}
			}
			if len(after) != len(before) {
				t.Errorf("%d paths became %d", len(before), len(after))
			}
		})
	}
}

func TestDSHInstallOffersToReplaceTheOldPlugins(t *testing.T) {
	paths, home := dshMachine(t, withOldPlugins)
	const all = "codebuddy-first-bridge, dsh-ecc, dsh-paoding, dsh-plugin-product-subagents"
	notes := strings.Join(installDSH(t, paths, Options{}).Notes, "\n")
	if rows, _ := (dshProfile{home, "web"}).oldRows(); len(rows) != 4 || !strings.Contains(notes, all) || !strings.Contains(notes, "--ecc") {
		t.Errorf("unasked, the rows are %v and the notes %s", rows, notes)
	}
	replaced := installDSH(t, paths, Options{DSH: DSHOptions{Confirm: func(question string) bool { return strings.Contains(question, all) }}})
	if notes := strings.Join(replaced.Notes, "\n"); !strings.Contains(notes, "--orchestrator adds") {
		t.Errorf("nothing tells paoding's user of orchestrator mode:\n%s", notes)
	}
	rows, err := dshProfile{home, "web"}.oldRows()
	if err != nil || len(rows) > 0 {
		t.Errorf("still enabled: %v, %v", rows, err)
	}
	if cfg, err := config.Load(paths, ""); err != nil || cfg.Limits.Concurrent != 3 {
		t.Errorf("imported %+v, %v", cfg, err)
	}
}

func TestDSHUninstallGivesUpItsPreset(t *testing.T) {
	paths, home := dshMachine(t, map[string]string{
		"settings.yaml": "agent-presets:\n  default: legate-orchestrator\n", ".agent-presets/legate-orchestrator/preset.yml": "",
		"cordis.patch.yml": "- {id: other, config: [1]}\n- {id: agent-preset-registry, config: {default: minimal, selectedDefault: legate-orchestrator}}",
	})
	uninstallDSH(t, paths, Options{})
	for _, file := range presetSettings(home) {
		if defaultPreset(file) != "standard" || exists(filepath.Join(home, ".agent-presets")) {
			t.Errorf("left %v", tree(home))
		}
	}
}

// withCodeBuddyFirst has that plugin as its README installs it, in the Desktop app.
var withCodeBuddyFirst = map[string]string{
	".agent-presets/codebuddy-first/agent.cordis.yml": "- id: tool-bash\r\n  name: bash\r\n  disabled: !!js false\r\n\r\n- id: bridge\r\n  name: './codebuddy-first-bridge.mjs'",
	"cordis.patch.yml":                                   "- insert:\n    - {id: codebuddy-indicator, name: 'file:///index.mjs?v=1'}\n- insert:\n    - {id: codebuddy-indicator-client, name: codebuddy-indicator}\n",
	"profiles/desktop/package.json":                      string(indented([]byte(`{"dependencies":{},"dsh":{"profile":{"bundles":["dsh-ecc"]}}}`))),
	"profiles/desktop/node_modules/dsh-ecc/package.json": `{"dsh": {"bundle": {"patch": ["a.yml", "b.yml"]}}}`,
	"profiles/desktop/node_modules/dsh-ecc/b.yml":        "- insert: [{id: ecc, name: dsh-ecc}]",
	"profiles/acp/package.json":                          `{"dsh":{"profile":{"bundles":[]}}}`,
}

func TestDSHInstallReplacesCodeBuddyFirstAndReachesTheDesktopApp(t *testing.T) {
	paths, home := dshMachine(t, withCodeBuddyFirst)
	notes := strings.Join(installDSH(t, paths, Options{}).Notes, "\n")
	for _, want := range []string{"replaces codebuddy-first-bridge, dsh-ecc:", "The profile acp is left", "was run on 0.1.0-rc.8"} {
		if !strings.Contains(notes, want) {
			t.Errorf("no %q in:\n%s", want, notes)
		}
	}
	installDSH(t, paths, Options{DSH: DSHOptions{Replace: true}})
	rows, err := dshProfile{home, "desktop"}.oldRows()
	if err != nil || len(rows) > 0 || enabledPresetRow(codeBuddyPreset(home)) != nil || len(installedProfiles(home)) != 3 {
		t.Errorf("%v, %v, in %v", rows, err, tree(home)[".agent-presets/codebuddy-first/agent.cordis.yml"])
	}
	if cfg, err := config.Load(paths, ""); err != nil || cfg.Prefer != "codebuddy" {
		t.Errorf("the config is %+v, %v", cfg, err)
	}
}

func TestDSHUninstallRefusesAMisspeltProfile(t *testing.T) {
	paths, _ := dshMachine(t, nil)
	if _, err := Uninstall(t.Context(), paths, DSH, Options{DSH: DSHOptions{Profile: "wbe"}}); !api.Is(err, api.InvalidInput) {
		t.Errorf("got %v", err)
	}
}

func TestDSHInstallRefusesWhatItCannotEdit(t *testing.T) {
	for want, c := range map[string]struct {
		files   map[string]string
		profile string
	}{
		`did you mean "web"`:    {profile: "../web"},
		"package.json: line 2":  {files: map[string]string{"profiles/headless/package.json": "{\n,}"}},
		"dsh.profile.bundles":   {files: map[string]string{"profiles/web/package.json": "{}"}},
		"the way it is written": {files: map[string]string{"cordis.patch.yml": "[{insert: [{id: a, name: dsh-ecc}]}]\n"}},
	} {
		paths, _ := dshMachine(t, c.files)
		before := tree(paths.Home)
		_, err := Install(t.Context(), paths, DSH, Options{DSH: DSHOptions{Profile: c.profile, Replace: true}})
		if !api.Is(err, api.InvalidInput) || !strings.Contains(err.Error(), want) || !maps.Equal(tree(paths.Home), before) {
			t.Errorf("got %v, want %s and no change", err, want)
		}
	}
}

// disablingIsUndone fails unless a text is either refused or restored to the byte.
func disablingIsUndone(t rapid.TB, path, text string) (accepted bool) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatalf("%v", err)
	}
	edited, err := withDisabled(path, []string{"a", `b "c"`})
	if restored := string(withoutDisabled(edited)); err == nil && restored != text {
		t.Fatalf("%q became %q, then %q", text, edited, restored)
	}
	return err == nil
}

func TestDisablingARowIsUndoneExactly(t *testing.T) {
	path := filepath.Join(t.TempDir(), dshPatchFile)
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.SampledFrom([]string{"[]", "[] # none", "- id: x", "- id: x\n  config:\n    list: []", "- {id: y, disabled: true}"}).Draw(t, "body")
		text := rapid.SampledFrom([]string{"", "# note\n", "\n"}).Draw(t, "head") + body + rapid.SampledFrom([]string{"", "\n", "\n\n# end"}).Draw(t, "tail")
		if rapid.Bool().Draw(t, "windows") {
			text = byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n")
		}
		if !disablingIsUndone(t, path, text) {
			t.Fatalf("%q was refused", text)
		}
	})
}

func FuzzDisablingARow(f *testing.F) {
	f.Add("[]\n")
	f.Add("- id: x\r")
	f.Add("- insert:\r\n  - id: x")
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.Contains(text, rowMark) {
			disablingIsUndone(t, filepath.Join(t.TempDir(), dshPatchFile), text)
		}
	})
}
