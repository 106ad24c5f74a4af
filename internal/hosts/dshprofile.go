package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	plugin "legate/plugins/dsh"
)

const (
	dshPackage      = "dsh-legate"
	dshManifestFile = "package.json"
	dshPatchFile    = "cordis.patch.yml"
	dshReceiptFile  = "receipt.json"
)

// dshProfile is one of DSH's profiles, which need not exist yet.
type dshProfile struct{ home, name string }

// dshReceipt lies in the installed package, and tells a later run what this one did.
type dshReceipt struct {
	Version      int  `json:"version"`
	Orchestrator bool `json:"orchestrator"`
	// Args holds the other options, as Server.Args does.
	Args []string `json:"args,omitempty"`
	// Created lists the folders that were missing, innermost first, relative to the profile.
	Created []string `json:"created,omitempty"`
}

func (p dshProfile) path(parts ...string) string {
	return filepath.Join(append([]string{p.home, "profiles", p.name}, parts...)...)
}

// copies are the package's source, and the place where pnpm would put it.
func (p dshProfile) copies() []string {
	return []string{p.path(dshPackage), p.path("node_modules", dshPackage)}
}

func (p dshProfile) receipt() (receipt dshReceipt) {
	if data, err := os.ReadFile(p.path(dshPackage, dshReceiptFile)); err == nil {
		_ = json.Unmarshal(data, &receipt) // Without it, an uninstall keeps the empty folders.
	}
	return receipt
}

// scaffold is the files with which DSH would begin this profile.
func (p dshProfile) scaffold() map[string][]byte {
	app := map[string]string{"web": "dsh-web-app", "headless": "dsh-headless"}[p.name]
	manifest := fmt.Sprintf(`{"name":"dsh-profile-%s","private":true,"dependencies":{},"dsh":{"profile":{"bundles":["@deepseek-ai/dsh-base","@deepseek-ai/%s"]}}}`, p.name, app)
	return map[string][]byte{
		dshManifestFile:       indented([]byte(manifest)),
		dshPatchFile:          []byte("# Your own patches to this profile. DSH applies them after every bundle's.\n[]\n"),
		"pnpm-workspace.yaml": []byte("packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n"),
	}
}

// install plans the package before the manifest, since DSH does not boot with a bundle missing.
func (p dshProfile) install(server Server) ([]Step, error) {
	manifest, err := readManifest(p.path(dshManifestFile))
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		manifest, err = parseManifest(p.path(dshManifestFile), p.scaffold()[dshManifestFile])
	}
	if err != nil {
		return nil, err
	}
	files, err := p.packageFiles(server, manifest.bundles())
	if err != nil {
		return nil, err
	}
	var steps []Step
	if slices.ContainsFunc(p.copies(), func(dir string) bool { return !holds(dir, files) }) {
		steps = append(steps, Step{"write the plugin to " + p.path(dshPackage), func(context.Context) error {
			return errors.Join(replaceFolder(p.copies()[0], files), replaceFolder(p.copies()[1], files))
		}})
	}
	edited, err := manifest.withPlugin()
	if err != nil || edited == nil {
		return steps, err
	}
	return append(steps, Step{"add " + dshPackage + " to " + manifest.path, func(context.Context) error {
		for name, content := range p.scaffold() {
			if isNew && !exists(p.path(name)) {
				if err := replaceFile(p.path(name), content, 0o644); err != nil {
					return err
				}
			}
		}
		return rewrite(manifest.path, edited)
	}}), nil
}

func (p dshProfile) packageFiles(server Server, bundles []string) (map[string][]byte, error) {
	receipt := p.receipt()
	receipt.Version, receipt.Orchestrator, receipt.Args = 1, server.Options.DSH.Orchestrator, server.Args
	if !exists(p.path(dshPackage)) {
		receipt.Created = slices.DeleteFunc([]string{"node_modules", ".", "..", "../.."}, func(dir string) bool { return exists(p.path(dir)) })
	}
	receiptText, receiptErr := json.Marshal(receipt)
	// JSON is YAML, and leaves no doubt about how a path is quoted.
	patch, patchErr := json.Marshal(bundlePatch(server, p.name == dshDesktop || slices.Contains(bundles, "@deepseek-ai/dsh-web-app")))
	files := map[string][]byte{dshReceiptFile: indented(receiptText), dshPatchFile: indented(patch)}
	err := fs.WalkDir(plugin.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = plugin.Files.ReadFile(name)
		}
		return err
	})
	return files, cmp.Or(receiptErr, patchErr, err)
}

// bundlePatch adds the plugin's row and, for orchestrator mode, what it needs of DSH's.
func bundlePatch(server Server, hasPresets bool) []table {
	// DSH passes on its whole environment, so its HOME stands.
	env := maps.Clone(server.Env)
	delete(env, "HOME")
	settings := table{"command": server.Program, "env": env, "orchestrator": server.Options.DSH.Orchestrator}
	if prefer := server.Options.Prefer; prefer != "" {
		settings["prefer"] = prefer
	}
	if permission := server.Options.Permission; permission != "" {
		settings["args"] = []string{"--permission", string(permission)}
	}
	rows := []table{{"insert": []table{{"id": entryName, "name": dshPackage, "config": settings}}}}
	switch {
	case !server.Options.DSH.Orchestrator:
		return rows
	case hasPresets:
		rows = append(rows, table{"insert": []table{{"id": entryName + "-preset", "name": dshPackage + "/preset"}}})
		for _, registry := range presetRegistries {
			rows = append(rows, table{"id": registry, "config": table{"default": dshPreset}})
		}
		return rows
	}
	return append(rows, table{"id": "tool-result-pruner", "config": table{"thresholdChars": 8192, "headChars": 4096, "tailChars": 1024}})
}

func (p dshProfile) uninstall() (Step, error) {
	manifest, err := readManifest(p.path(dshManifestFile))
	if err != nil {
		return Step{}, err
	}
	edited, err := manifest.withoutPlugin()
	created := p.receipt().Created
	return Step{"remove " + dshPackage + " from " + p.path(), func(context.Context) error {
		if edited != nil {
			if err := rewrite(manifest.path, edited); err != nil {
				return err
			}
		}
		if err := errors.Join(os.RemoveAll(p.copies()[1]), os.RemoveAll(p.copies()[0])); err != nil {
			return err
		}
		for _, dir := range created {
			if dir == "." && holds(p.path(), p.scaffold()) { // DSH never ran in it.
				if err := os.RemoveAll(p.path()); err != nil {
					return err
				}
			}
			_ = os.Remove(p.path(dir)) // One that has been put to use stays.
		}
		return nil
	}}, err
}
