package hosts

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/catalog/migrate"
	"legate/internal/catalog/pack"
	"legate/internal/config"
)

const paoding = "dsh-paoding"

// oldRow is a row by which DSH loads one of the plugins that legate replaces.
type oldRow struct {
	id, plugin string
	// patch is the user's file that can disable it.
	patch string
}

// offerReplacement imports the old plugins' config and disables them, if the user agrees.
func offerReplacement(plan *Plan, paths config.Paths, profiles []dshProfile, options Options) error {
	opts, dryRun := options.DSH, options.DryRun
	var names []string
	ids := map[string][]string{}
	for _, profile := range profiles {
		rows, err := profile.oldRows()
		if err != nil {
			return err
		}
		for _, row := range rows {
			if !slices.Contains(ids[row.patch], row.id) {
				ids[row.patch], names = append(ids[row.patch], row.id), append(names, row.plugin)
			}
		}
	}
	preset := codeBuddyPreset(profiles[0].home)
	presetRow := enabledPresetRow(preset)
	if presetRow != nil {
		names = append(names, codeBuddyFirst)
	}
	configs := migrate.Find(paths)
	// Config with no plugin to go with it is imported only on request, so a later install does not ask again.
	if len(names) == 0 && !opts.Replace {
		if len(configs) > 0 && len(installedProfiles(profiles[0].home)) == 0 {
			plan.Notes = append(plan.Notes, "Found the config of an older plugin: --replace imports "+strings.Join(configs, ", ")+".")
		}
		return nil
	}
	found := strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	if !opts.accepts(opts.Replace, "legate replaces "+found+". Import their config and roles, and disable them?") {
		plan.Notes = append(plan.Notes, "legate replaces "+found+": --replace imports their config and roles, and disables them until an uninstall.")
		return nil
	}
	for _, file := range configs {
		report, err := migrate.Import(paths, file, migrate.Options{DryRun: true})
		if err != nil {
			return err
		}
		if len(report.Imported) == 0 {
			continue
		}
		report.DryRun = dryRun
		plan.Notes = append(plan.Notes, strings.TrimSpace(report.String()))
		plan.Steps = append(plan.Steps, Step{"import " + file, func(context.Context) error {
			_, err := migrate.Import(paths, file, migrate.Options{})
			return err
		}})
	}
	if slices.Contains(names, paoding) && !opts.Orchestrator {
		plan.Notes = append(plan.Notes, "The presets of "+paoding+" stay, and hide legate's tools: --orchestrator adds the one that replaces them.")
	}
	if slices.Contains(names, codeBuddyFirst) && options.Prefer == "" {
		if err := preferCodeBuddy(plan, paths); err != nil {
			return err
		}
	}
	if presetRow != nil {
		step, err := disablePresetRow(preset, presetRow)
		if err != nil {
			return err
		}
		plan.Steps = append(plan.Steps, step)
	}
	for _, patch := range slices.Sorted(maps.Keys(ids)) {
		text, err := withDisabled(patch, ids[patch])
		if err != nil {
			return err
		}
		plan.Steps = append(plan.Steps, Step{fmt.Sprintf("disable %s in %s", strings.Join(ids[patch], ", "), patch), func(context.Context) error {
			return rewrite(patch, text)
		}})
	}
	return nil
}

// oldRows finds the enabled rows of old plugins, through the layers in DSH's order.
func (p dshProfile) oldRows() ([]oldRow, error) {
	type layer struct{ file, bundle, patch string }
	own, shared := p.path(dshPatchFile), filepath.Join(p.home, dshPatchFile)
	var layers []layer
	if manifest, err := readManifest(p.path(dshManifestFile)); err == nil {
		for _, bundle := range manifest.bundles() {
			if replacedPlugin(bundle) != "" {
				for _, file := range bundlePatchFiles(p.path("node_modules", bundle)) {
					layers = append(layers, layer{file, bundle, own})
				}
			}
		}
	}
	var found []oldRow
	for _, l := range append(layers, layer{own, "", own}, layer{shared, "", shared}) {
		rows, _, err := readRows(l.file)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			for _, inserted := range row.Insert {
				if plugin := replacedPlugin(l.bundle, inserted.ID, inserted.Name); plugin != "" && inserted.ID != "" && inserted.Disabled.Value != "true" {
					found = append(found, oldRow{inserted.ID, plugin, l.patch})
				}
			}
			if row.Disabled.Value == "true" {
				found = slices.DeleteFunc(found, func(old oldRow) bool { return old.id == row.ID })
			}
		}
	}
	return found, nil
}

// bundlePatchFiles returns the one patch that a bundle names, or its list of them.
func bundlePatchFiles(dir string) []string {
	var manifest struct {
		DSH struct {
			Bundle struct{ Patch json.RawMessage }
		}
	}
	names := []string{dshPatchFile}
	if text, err := os.ReadFile(filepath.Join(dir, dshManifestFile)); err == nil && json.Unmarshal(text, &manifest) == nil {
		if patch := manifest.DSH.Bundle.Patch; json.Unmarshal(patch, &names[0]) != nil {
			_ = json.Unmarshal(patch, &names) // The usual name stands.
		}
	}
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// offerECC comes last, since it alone needs the network.
func offerECC(plan *Plan, paths config.Paths, opts DSHOptions) error {
	packs, err := pack.Installed(paths)
	if err != nil || slices.ContainsFunc(packs, func(p pack.Pack) bool { return p.Name == "ecc" }) {
		return err
	}
	if !opts.accepts(opts.ECC, "Download the ECC pack of personas and skills? It adds nothing to the prompt.") {
		plan.Notes = append(plan.Notes, "For ECC's personas and skills: --ecc, or `legate pack add ecc`.")
		return nil
	}
	plan.Steps = append(plan.Steps, Step{"add the ECC pack", func(ctx context.Context) error {
		if _, err := pack.Add(ctx, paths, "ecc", pack.Options{}); err != nil {
			failure := *api.AsError(err, api.Internal)
			failure.Message = "the plugin is installed, but ECC is not: " + failure.Message
			return &failure
		}
		return nil
	}})
	return nil
}
