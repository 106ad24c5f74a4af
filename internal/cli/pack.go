package cli

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"legate/internal/catalog/pack"
	"legate/internal/config"
)

const noPacks = "No packs. Add one with `legate pack add SOURCE`."

func packCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pack",
		Short: "Add, update and remove packs of roles and skills",
		Long: `A pack is a pinned copy of someone's roles and skills. It changes only when you
update it, and none of its code is run to install it.`,
		Example: "  legate pack add ecc\n  legate run --role ecc:planner \"Plan the move to Postgres\"",
	}
	cmd.AddCommand(packAddCommand(a), packListCommand(a), packUpdateCommand(a),
		a.packAction("rollback", "Go back to a pack's previous revision", "Rolled back to", pack.Rollback),
		a.packAction("remove", "Remove a pack; children that use it keep its files", "Removed", pack.Remove))
	return cmd
}

func packAddCommand(a *app) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "add SOURCE",
		Short: "Install a pack from npm, git, a folder or a .tgz file",
		Long: `Install a pack. SOURCE is "ecc" (ecc-universal 2.0.0, checked against a pinned
hash), an npm package, a git URL with an optional #REF, a folder or a .tgz file.`,
		Example: `  legate pack add ecc
  legate pack add npm:@acme/agents@1.4.0
  legate pack add https://example.com/team/agents.git#v2 --name team
  legate pack add ./my-agents`,
		Args: operands("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			added, err := pack.Add(cmd.Context(), a.paths, args[0], a.packOptions(name))
			if err != nil {
				return err
			}
			return a.report(added, func() { a.printPack("Installed", added) })
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "the pack's `NAME`, as in NAME:ROLE (default: from the source)")
	return cmd
}

func (a *app) packOptions(name string) pack.Options {
	return pack.Options{Name: name, Progress: func(step string) { a.notef("%s", step) }}
}

func packListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the packs, and check their files",
		Example: "  legate pack list",
		Args:    operands(),
		RunE: func(*cobra.Command, []string) error {
			packs, err := pack.Installed(a.paths)
			if err != nil {
				return err
			}
			rows := [][]string{{"PACK", "REVISION", "ROLES", "SKILLS", "SOURCE"}}
			for _, p := range packs {
				if err := pack.Verify(a.paths, p.Current); err != nil {
					a.notef("%s: %v", p.Name, err)
				}
				rows = append(rows, []string{p.Name, revisionName(p.Current), fmt.Sprint(p.Current.Roles), fmt.Sprint(p.Current.Skills), p.Current.Source})
			}
			return a.report(packs, func() {
				if len(packs) == 0 {
					a.notef(noPacks)
					return
				}
				a.table(rows)
			})
		},
	}
}

func packUpdateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "update [NAME [SOURCE]]",
		Short: "Fetch a pack again, or all of them",
		Long: `Fetch a pack from its source again, or from another SOURCE, and keep the old
revision for rollback. A source with an exact version or commit stays at it.`,
		Example:           "  legate pack update\n  legate pack update team https://example.com/team/agents.git#v3",
		Args:              operands("[NAME]", "[SOURCE]"),
		ValidArgsFunction: a.completePacks(),
		RunE: func(cmd *cobra.Command, args []string) error {
			packs, err := pack.Installed(a.paths)
			if len(args) > 0 {
				packs = make([]pack.Pack, 1)
				packs[0], err = pack.Find(a.paths, args[0])
			}
			if err != nil {
				return err
			}
			var failed error
			for i, old := range packs {
				source, options := old.Current.Source, a.packOptions(old.Name)
				if options.SameRegistry = len(args) < 2; len(args) == 2 {
					source = args[1]
				}
				packs[i], err = pack.Add(cmd.Context(), a.paths, source, options)
				switch {
				case err != nil:
					a.notef("%s stays as it was", old.Name)
					failed = errors.Join(failed, err)
				case a.json:
				case packs[i].Current.Hash == old.Current.Hash:
					a.printPack("Already up to date:", packs[i])
				default:
					a.printPack("Updated to", packs[i])
				}
			}
			if failed != nil {
				return failed
			}
			return a.report(packs, func() {
				if len(packs) == 0 {
					a.notef(noPacks)
				}
			})
		},
	}
}

// packAction makes a command that does one thing to a named pack.
func (a *app) packAction(verb, short, done string, act func(config.Paths, string) (pack.Pack, error)) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Example: "  legate pack " + verb + " ecc",
		Args: operands("NAME"), ValidArgsFunction: a.completePacks(),
		RunE: func(_ *cobra.Command, args []string) error {
			p, err := act(a.paths, args[0])
			if err != nil {
				return err
			}
			return a.report(p, func() { a.printPack(done, p) })
		},
	}
}

func (a *app) printPack(done string, p pack.Pack) {
	holds := english.Plural(p.Current.Roles, "role", "") + ", " + english.Plural(p.Current.Skills, "skill", "")
	if p.Current.Flows > 0 {
		holds += ", " + english.Plural(p.Current.Flows, "flow", "")
	}
	a.printf("%s %s %s: %s\n", done, p.Name, revisionName(p.Current), holds)
}

func revisionName(revision pack.Revision) string {
	if revision.Version == "" {
		return fmt.Sprintf("%.12s", revision.Hash)
	}
	return fmt.Sprintf("%.12s (%.12s)", revision.Hash, revision.Version)
}

func (a *app) completePacks() cobra.CompletionFunc {
	return completeWith(func() (offers []cobra.Completion) {
		packs, _ := pack.Installed(a.paths)
		for _, p := range packs {
			offers = append(offers, offer(p.Name, p.Current.Source))
		}
		return offers
	})
}
