package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/config"
)

// DSH names DeepSeek Harness, the one host that takes a plugin.
const DSH = "dsh"

const (
	// dshPreset is the preset that the plugin adds to DSH's.
	dshPreset = "legate-orchestrator"
	// dshDesktop is the profile of DSH's Desktop app, which makes it itself.
	dshDesktop = "desktop"
)

// DSHOptions are the options that only DSH takes.
type DSHOptions struct {
	// Profile is empty for web, headless and an existing desktop, or on uninstall for every profile.
	Profile      string
	Orchestrator bool
	// Replace imports and disables the plugins that legate replaces, and ECC adds that pack.
	Replace, ECC bool
	// Confirm, when set, offers what those two leave out.
	Confirm func(question string) bool
}

// accepts reports whether an offer is taken, by its flag or else by asking.
func (o DSHOptions) accepts(flag bool, question string) bool {
	return flag || o.Confirm != nil && o.Confirm(question)
}

// dsh installs by writing files, so it needs neither the network, pnpm nor DSH itself.
type dsh struct{}

func (dsh) Name() string { return DSH }

func (dsh) Info(paths config.Paths) Info {
	_, err := exec.LookPath(DSH)
	home := paths.DSHHome()
	return Info{Name: DSH, Title: "DeepSeek Harness", Found: err == nil || exists(filepath.Join(home, "profiles")), Installed: len(installedProfiles(home)) > 0}
}

func (dsh) Install(paths config.Paths, server Server) (Plan, error) {
	home, opts := paths.DSHHome(), server.Options.DSH
	plan := Plan{Notes: []string{DescribeDSHVersion()}}
	profiles := []dshProfile{{home, "web"}, {home, "headless"}}
	if opts.Profile != "" {
		profile, err := namedProfile(home, opts.Profile)
		if err != nil {
			return Plan{}, err
		}
		profiles = []dshProfile{profile}
	}
	for _, profile := range existingProfiles(home) {
		switch {
		case opts.Profile != "" || slices.Contains(profiles, profile):
		case profile.name == dshDesktop:
			profiles = append(profiles, profile)
		default:
			plan.Notes = append(plan.Notes, "The profile "+api.Line(profile.name, 60)+" is left as it is: --profile names it.")
		}
	}
	for _, profile := range profiles {
		steps, err := profile.install(server)
		if err != nil {
			return Plan{}, err
		}
		plan.Steps = append(plan.Steps, steps...)
		earlier := profile.receipt()
		if earlier.Orchestrator && !opts.Orchestrator {
			plan.Notes = append(plan.Notes, "Orchestrator mode is now off in the profile "+profile.name+": --orchestrator keeps it on.")
		}
		for _, note := range server.dropped(earlier.Args) {
			if !slices.Contains(plan.Notes, note) {
				plan.Notes = append(plan.Notes, note)
			}
		}
	}
	if len(plan.Steps) > 0 {
		plan.Notes = append(plan.Notes, "Restart DSH to load the plugin.")
	}
	for _, file := range presetSettings(home) {
		if chosen := defaultPreset(file); opts.Orchestrator && chosen != "" && chosen != dshPreset {
			plan.Notes = append(plan.Notes, "DSH's settings start conversations with the preset "+api.Line(chosen, 60)+": choose Orchestrator there, or for each one.")
			break
		}
	}
	if err := offerReplacement(&plan, paths, profiles, server.Options); err != nil {
		return Plan{}, err
	}
	return plan, offerECC(&plan, paths, opts)
}

func (dsh) Uninstall(paths config.Paths, opts Options) (Plan, error) {
	home := paths.DSHHome()
	if opts.DSH.Profile != "" {
		if _, err := namedProfile(home, opts.DSH.Profile); err != nil {
			return Plan{}, err
		}
	}
	var staying, leaving []dshProfile
	for _, profile := range installedProfiles(home) {
		if opts.DSH.Profile == "" || opts.DSH.Profile == profile.name {
			leaving = append(leaving, profile)
		} else {
			staying = append(staying, profile)
		}
	}
	plan := Plan{Partial: len(staying) > 0}
	var patches []string
	for _, profile := range leaving {
		patches = append(patches, profile.path(dshPatchFile))
	}
	if len(staying) == 0 {
		patches = append(patches, filepath.Join(home, dshPatchFile), codeBuddyPreset(home))
	}
	for _, patch := range patches {
		plan.Steps = append(plan.Steps, enableOldPlugins(patch)...)
	}
	if !slices.ContainsFunc(staying, func(profile dshProfile) bool { return profile.name != "headless" }) {
		plan.Steps = append(plan.Steps, removePreset(home)...)
	}
	for _, profile := range leaving {
		step, err := profile.uninstall()
		if err != nil {
			return Plan{}, err
		}
		plan.Steps = append(plan.Steps, step)
	}
	if len(plan.Steps) > 0 {
		plan.Notes = append(plan.Notes, "Restart DSH to unload the plugin.")
	}
	return plan, nil
}

func installedProfiles(home string) []dshProfile {
	return slices.DeleteFunc(existingProfiles(home), func(profile dshProfile) bool {
		manifest, err := readManifest(profile.path(dshManifestFile))
		return !exists(profile.path(dshPackage, dshReceiptFile)) && (err != nil || !slices.Contains(manifest.bundles(), dshPackage))
	})
}

func existingProfiles(home string) []dshProfile {
	var profiles []dshProfile
	entries, _ := os.ReadDir(filepath.Join(home, "profiles")) // There may be none.
	for _, entry := range entries {
		if profile := (dshProfile{home, entry.Name()}); exists(profile.path(dshManifestFile)) {
			profiles = append(profiles, profile)
		}
	}
	return profiles
}

// namedProfile takes one of DSH's own profiles, or any that exists.
func namedProfile(home, name string) (dshProfile, error) {
	names := []string{"web", "headless"}
	for _, profile := range existingProfiles(home) {
		if !slices.Contains(names, profile.name) {
			names = append(names, profile.name)
		}
	}
	if !slices.Contains(names, name) {
		return dshProfile{}, api.Errorf(api.InvalidInput, "DSH has no profile %q%s: use %s", api.Line(name, 60), api.Suggest(name, names), strings.Join(names, ", "))
	}
	return dshProfile{home, name}, nil
}
