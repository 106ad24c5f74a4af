package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"legate/internal/api"
	"legate/internal/catalog/migrate"
	"legate/internal/catalog/pack"
	"legate/internal/config"
	"legate/internal/driver/agents"
	"legate/internal/hosts"
)

func setupCommand(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Find agents and hosts, and connect them",
		Long: `Find the agents and hosts on this machine, and offer to choose the default agent,
to add ECC's roles and skills, and to install legate in each host. Nothing changes
until the last question is answered, and it is safe to run again.

The defaults: the first agent found, every host found, and no download of ECC.`,
		Example: "  legate setup\n  legate setup --yes",
		Args:    operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s := setup{app: a, interview: newInterview(cmd.Context(), a, yes), found: setupReport{Changes: []setupChange{}}}
			for _, offer := range []func() error{s.offerAgent, s.offerECC, s.offerHosts} {
				if err := offer(); err != nil {
					return err
				}
			}
			return s.finish(cmd.Context())
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "take the defaults without asking")
	return cmd
}

// setup collects the changes that the user agrees to, and then makes them.
type setup struct {
	*app
	interview *interview
	found     setupReport
}

// setupReport is what --json prints. Agents and Hosts are as setup found them.
type setupReport struct {
	Agents  []api.AgentInfo `json:"agents"`
	Hosts   []hosts.Info    `json:"hosts"`
	Changes []setupChange   `json:"changes"`
}

type setupChange struct {
	Description string     `json:"description"`
	Notes       []string   `json:"notes,omitempty"`
	Error       *api.Error `json:"error,omitempty"`

	do func(context.Context) (notes []string, err error)
}

func (s *setup) plan(description string, do func(context.Context) ([]string, error)) {
	s.found.Changes = append(s.found.Changes, setupChange{Description: description, do: do})
}

// say prints a line, except under --json, where the report has it.
func (s *setup) say(format string, args ...any) {
	if !s.json {
		s.printf(format+"\n", args...)
	}
}

func (s *setup) offerAgent() error {
	cfg, err := config.Load(s.paths, "")
	if err != nil {
		return err
	}
	s.found.Agents = agents.List(cfg, os.Environ())
	var ready []string
	for _, agent := range s.found.Agents {
		if agent.Available {
			ready = append(ready, agent.Name)
			s.say("Found the agent %s (%s).", agent.Name, agent.Path)
		}
	}
	if len(ready) == 0 {
		s.say("No agent is ready. `legate agents` says what each one needs.")
		return nil
	}
	usual := cfg.DefaultAgent
	if usual == "" {
		usual = ready[0]
	} else if !slices.Contains(ready, usual) {
		ready = append(ready, usual)
	}
	chosen, err := s.interview.choose("Which agent should work when none is named?", ready, usual)
	if err == nil && chosen != cfg.DefaultAgent {
		s.plan(fmt.Sprintf("make %s the default agent in %s", chosen, s.paths.File()), func(context.Context) ([]string, error) {
			return nil, config.Set(s.paths, []string{"default_agent"}, chosen)
		})
	}
	return err
}

func (s *setup) offerECC() error {
	installed, err := pack.Installed(s.paths)
	if err != nil || slices.ContainsFunc(installed, func(p pack.Pack) bool { return p.Name == "ecc" }) {
		return err
	}
	wanted, err := s.interview.confirm("Download ECC, a community pack of roles and skills (`legate pack add ecc`)?", false)
	if wanted {
		s.plan("add the pack ecc", func(ctx context.Context) ([]string, error) {
			_, err := pack.Add(ctx, s.paths, "ecc", pack.Options{Progress: func(step string) { s.notef("%s", step) }})
			return nil, err
		})
	}
	return err
}

func (s *setup) offerHosts() error {
	s.found.Hosts = hosts.List(s.paths)
	if !slices.ContainsFunc(s.found.Hosts, func(host hosts.Info) bool { return host.Found }) {
		s.say("No host is on the PATH. Any MCP host can run `legate mcp`.")
	}
	for _, host := range s.found.Hosts {
		// Installing again would reset the options that it was installed with.
		if host.Installed {
			s.say("%s.", joinSet(", but ", host.Title+" has legate already", host.Problem))
		}
		if host.Installed || !host.Found {
			continue
		}
		wanted, err := s.interview.confirm(fmt.Sprintf("Give legate's tools to %s?", host.Title), true)
		if err != nil {
			return err
		}
		if wanted {
			s.plan("install legate in "+host.Title, func(ctx context.Context) ([]string, error) {
				report, err := hosts.Install(ctx, s.paths, host.Name, hosts.Options{})
				return report.Notes, err
			})
		}
	}
	return nil
}

// finish makes each change, whether or not the one before it failed.
func (s *setup) finish(ctx context.Context) error {
	var outcome error
	s.say("")
	for i := range s.found.Changes {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		change := &s.found.Changes[i]
		notes, err := change.do(ctx)
		if err != nil {
			change.Error, outcome = api.AsError(err, api.Internal), exitFailed
			s.say("Failed to %s: %v", change.Description, err)
			continue
		}
		change.Notes = notes
		s.say("Done: %s.", change.Description)
		for _, note := range notes {
			s.say("  %s", note)
		}
	}
	if len(s.found.Changes) == 0 {
		s.say("Nothing was changed.")
	}
	for _, file := range migrate.Find(s.paths) {
		s.say("To carry an older plugin's settings over: legate import %s", file)
	}
	if err := s.report(s.found, func() { s.printf("Next: legate run \"TASK\", or legate ui\n") }); err != nil {
		return err
	}
	return outcome
}
