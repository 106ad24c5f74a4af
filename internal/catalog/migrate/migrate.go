// Package migrate turns the config of dsh-paoding or of
// dsh-plugin-product-subagents into legate's.
package migrate

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/config/document"
	"legate/internal/files"
)

// Options adjust Import.
type Options struct {
	// DryRun reports without writing.
	DryRun bool
}

// Report tells what an import did. It holds no value from an agent's env.
type Report struct {
	File string `json:"file"`
	// Format is the name of the plugin.
	Format string `json:"format"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Imported lists keys of config.yaml, and role files.
	Imported    []string `json:"imported"`
	NotCarried  []string `json:"not_carried_over"`
	Differences []string `json:"differences"`
}

func (r Report) String() string {
	var text strings.Builder
	verb := "Imported"
	if r.DryRun {
		verb = "Would import"
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "%s:\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	if len(r.Imported) == 0 {
		fmt.Fprintf(&text, "Nothing new to import from %s (%s).\n", r.File, r.Format)
	}
	section(fmt.Sprintf("%s from %s (%s)", verb, r.File, r.Format), r.Imported)
	section("Not carried over", r.NotCarried)
	section("Now different", r.Differences)
	return text.String()
}

// Find lists the files on this machine that Import can read, by DSH_HOME and
// DSH_PAODING_CONFIG.
func Find(paths config.Paths) []string {
	home := paths.DSHHome()
	var found []string
	paoding := cmp.Or(os.Getenv("DSH_PAODING_CONFIG"), filepath.Join(home, paodingFile))
	if _, err := os.Stat(paoding); err == nil {
		found = append(found, paoding)
	}
	// An import keeps what is set, so the patch that wins in DSH goes first.
	patches := []string{filepath.Join(home, "cordis.patch.yml")}
	profiles, _ := os.ReadDir(filepath.Join(home, "profiles"))
	for _, profile := range profiles {
		patches = append(patches, filepath.Join(home, "profiles", profile.Name(), "cordis.patch.yml"))
	}
	patches = slices.DeleteFunc(patches, func(patch string) bool {
		root, err := parse(patch)
		return err != nil || subagentsRow(root) == nil
	})
	// A user who never configured the plugin has only the row that it brings.
	if own := inSubagentsPackage(home, "cordis.patch.yml"); len(patches) == 0 && own != "" {
		patches = append(patches, own)
	}
	return append(found, patches...)
}

func parse(file string) (*yaml.Node, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, api.Errorf(api.InvalidInput, "cannot read the file to import: %v", err)
	}
	root, err := document.Parse(document.Text(data))
	if err != nil {
		return nil, api.Errorf(api.InvalidInput, "%s", document.Describe(file, err))
	}
	return root, nil
}

// Import adds the file's settings to config.yaml and its roles to roles/. It
// replaces nothing that the user has, so it can be run again, and it leaves the
// file as it is.
func Import(paths config.Paths, file string, options Options) (Report, error) {
	root, err := parse(file)
	if err != nil {
		return Report{}, err
	}
	if _, err := config.Load(paths, ""); err != nil {
		return Report{}, err
	}
	p := &plan{paths: paths, Report: Report{File: file, DryRun: options.DryRun, Imported: []string{}, NotCarried: []string{}}}
	// The config has just loaded, so it can only be absent.
	p.existing, _ = parse(paths.File())
	if row := subagentsRow(root); row != nil {
		p.subagents(row)
	} else if hasAny(root, subagentsKeys) || hasAny(document.Get(root, "config"), subagentsKeys) {
		p.subagents(root)
	} else if hasAny(root, paodingKeys) || filepath.Base(file) == paodingFile {
		p.paoding(root)
	} else {
		return Report{}, api.Errorf(api.InvalidInput, "%s is neither a %s nor a cordis.patch.yml with a product-subagents entry", file, paodingFile)
	}
	if p.err != nil {
		return Report{}, api.Errorf(api.InvalidInput, "%s", document.Describe(file, p.err))
	}
	if _, err := config.Preview(paths, p.changes...); err != nil {
		return Report{}, api.Errorf(api.InvalidInput, "nothing was imported, since the config would not load: %v", err)
	}
	if options.DryRun {
		return p.Report, nil
	}
	for _, role := range p.files {
		if err := files.Write(role.path, role.data); err != nil {
			return Report{}, err
		}
	}
	if len(p.changes) == 0 {
		return p.Report, nil
	}
	return p.Report, config.Edit(paths, p.changes...)
}

func hasAny(node *yaml.Node, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return document.Get(node, key) != nil })
}
