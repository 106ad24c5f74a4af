package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/driver/agents"
	"legate/internal/hosts"
)

func installCommand(a *app) *cobra.Command {
	var (
		flags serverFlags
		opts  hosts.Options
	)
	cmd := &cobra.Command{
		Use:   "install HOST",
		Short: "Give legate's tools to claude, codex, copilot, gemini, opencode or dsh",
		Long: `Give legate's tools to a host: claude, codex, copilot, gemini, opencode or dsh.
Run it again to change the options. The host's other settings stay as they are.`,
		Example: `  legate install claude --prefer codex
  legate install codex --permission readonly --dry-run`,
		Args: hostOperand, ValidArgsFunction: completeHost,
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := a.namedHost(cmd, args[0])
			if err != nil {
				return err
			}
			if opts.Permission, err = flags.ceiling(); err != nil {
				return err
			}
			opts.Prefer = strings.TrimSpace(flags.prefer)
			if err := a.checkPreferred(opts.Prefer, host); err != nil {
				return err
			}
			if !opts.DryRun && !a.json && isTerminal(a.stdin) && isTerminal(a.stderr) {
				opts.DSH.Confirm = newInterview(cmd.Context(), a, false).offer
			}
			report, err := hosts.Install(cmd.Context(), a.paths, host, opts)
			return a.reportHost(report, err, "Installed in %s.", "Already installed in %s.")
		},
	}
	flags.register(cmd)
	registerDSHFlags(cmd, &opts.DSH)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "say what would be done, and change nothing")
	a.completeFlags(cmd)
	return cmd
}

func uninstallCommand(a *app) *cobra.Command {
	var opts hosts.Options
	cmd := &cobra.Command{
		Use:     "uninstall HOST",
		Short:   "Take out of a host what install put in",
		Long:    "Take out of a host what install put in. Children, packs and legate's config stay.",
		Example: "  legate uninstall claude\n  legate uninstall dsh --profile web",
		Args:    hostOperand, ValidArgsFunction: completeHost,
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := a.namedHost(cmd, args[0])
			if err != nil {
				return err
			}
			report, err := hosts.Uninstall(cmd.Context(), a.paths, host, opts)
			return a.reportHost(report, err, "Removed from %s.", "Not installed in %s.")
		},
	}
	cmd.Flags().StringVar(&opts.DSH.Profile, "profile", "", "dsh: only this `PROFILE` (default: all)")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "say what would be done, and change nothing")
	return cmd
}

func registerDSHFlags(cmd *cobra.Command, opts *hosts.DSHOptions) {
	flags := cmd.Flags()
	flags.StringVar(&opts.Profile, "profile", "", "dsh: only this `PROFILE` (default: web, headless and an existing desktop)")
	flags.BoolVar(&opts.Orchestrator, "orchestrator", false, "dsh: make the main agent a lean one that delegates")
	flags.BoolVar(&opts.Replace, "replace", false, "dsh: import and disable the plugins that legate replaces, without asking")
	flags.BoolVar(&opts.ECC, "ecc", false, "dsh: download the ECC pack, without asking")
}

// namedHost returns a host's own name. It refuses DSH's flags for any other, where they would do nothing.
func (a *app) namedHost(cmd *cobra.Command, typed string) (string, error) {
	host, err := hosts.Describe(a.paths, typed)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"profile", "orchestrator", "replace", "ecc"} {
		if cmd.Flags().Changed(name) && host.Name != hosts.DSH {
			return "", api.Errorf(api.InvalidInput, "--%s applies only to dsh: leave it out", name)
		}
	}
	return host.Name, nil
}

func hostOperand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("missing HOST, one of %s", strings.Join(hosts.Names(), ", "))
	}
	return operands("HOST")(cmd, args)
}

// checkPreferred refuses a name that is no agent's. One that is only missing
// here may yet be installed, or be on a worker.
func (a *app) checkPreferred(name, host string) error {
	if name == "" || host == hosts.DSH && strings.EqualFold(name, hosts.DSH) {
		return nil
	}
	cfg, err := config.Load(a.paths, a.dir)
	if err != nil {
		return err
	}
	if _, err = agents.Find(name, cfg, os.Environ()); api.Is(err, api.AgentUnavailable) {
		a.notef("legate: %v", err)
		return nil
	}
	return err
}

// reportHost prints the steps and one of two outcomes, each a format for the host's title.
// After a failure it names the steps that were taken before it.
func (a *app) reportHost(report hosts.Report, failure error, changed, unchanged string) error {
	if failure != nil {
		if len(report.Steps) == 0 {
			return failure
		}
		for _, step := range report.Steps {
			a.notef("done: %s", step)
		}
		a.exit(failure)
		return exitFailed // A refusal's status would say that nothing was changed.
	}
	return a.report(report, func() {
		for _, step := range report.Steps {
			a.printf("- %s\n", step)
		}
		switch {
		case len(report.Steps) == 0:
			a.printf(unchanged+"\n", report.Title)
		case report.DryRun:
			a.printf("Dry run: nothing was changed.\n")
			return
		default:
			a.printf(changed+"\n", report.Title)
		}
		for _, note := range report.Notes {
			a.notef("%s", note)
		}
	})
}
