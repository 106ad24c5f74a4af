package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/config"
	"legate/internal/driver/agents"
	"legate/internal/hosts"
	"legate/internal/notify"
	"legate/internal/sandbox"
)

// health grades a finding. An error stops legate from working; a warning, only a feature.
type health string

const (
	healthy health = "ok"
	warning health = "warning"
	broken  health = "error"
)

type finding struct {
	Name   string `json:"name"`
	Status health `json:"status"`
	Detail string `json:"detail"`
}

// checkup is what doctor reports.
type checkup struct {
	OK      bool      `json:"ok"`
	Version string    `json:"version"`
	Checks  []finding `json:"checks"`
}

func (c *checkup) add(name string, status health, format string, args ...any) {
	c.Checks = append(c.Checks, finding{name, status, fmt.Sprintf(format, args...)})
	c.OK = c.OK && status != broken
}

func doctorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the setup, and say how to fix it",
		Long: `Check the config, the daemon, the agents, the sandbox, the roles, the hosts and
the programs that legate uses, and say how to fix what is wrong. It calls no
model, so it cannot tell whether an agent is logged in. It exits 1 if legate
cannot work.`,
		Example: "  legate doctor",
		Args:    operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c := a.examine(cmd.Context())
			err := a.report(c, func() {
				rows := [][]string{{string(healthy), "version", c.Version}}
				for _, f := range c.Checks {
					rows = append(rows, []string{string(f.Status), f.Name, f.Detail})
				}
				a.table(rows)
			})
			if err == nil && !c.OK {
				return exitFailed
			}
			return err
		},
	}
}

func (a *app) examine(ctx context.Context) *checkup {
	c := &checkup{OK: true, Version: config.Version()}
	a.checkDaemon(ctx, c)
	if cfg, err := config.Load(a.paths, a.dir); err != nil {
		c.add("config", broken, "%v", err)
	} else {
		c.checkConfigFile(a.paths.File())
		c.checkAgents(cfg)
		c.checkSandbox(cfg.Sandbox)
		a.checkCatalog(c, cfg)
		a.checkNotify(c, cfg.Notify)
	}
	c.checkProgram("git", "--worktree and packs from git")
	c.checkProgram("npm", "packs from npm")
	for _, host := range hosts.List(a.paths) {
		switch {
		case host.Problem != "":
			c.add("host", warning, "%s: %s", host.Title, host.Problem)
		case host.Installed:
			c.add("host", healthy, "legate is installed in %s", host.Title)
		case host.Found:
			c.add("host", healthy, "%s can delegate too, after `legate install %s`", host.Title, host.Name)
		}
		if host.Name == hosts.DSH && host.Installed {
			c.add("host", healthy, "%s", hosts.DescribeDSHVersion())
		}
	}
	return c
}

func (a *app) checkDaemon(ctx context.Context, c *checkup) {
	if _, err := a.client.Status(ctx, api.StatusRequest{Limit: 1}); err != nil {
		c.add("daemon", broken, "%v", err)
	} else if hello, running := a.client.Probe(ctx); running && hello.Version != c.Version {
		c.add("daemon", warning, "it runs version %s: `legate daemon stop` makes way for this one, and stops running turns", hello.Version)
	} else {
		c.add("daemon", healthy, "it answers, and keeps its state in %s", a.paths.State)
	}
}

func (c *checkup) checkConfigFile(path string) {
	if _, err := os.Stat(path); err != nil {
		path = "none at " + path + ", so the defaults apply"
	}
	c.add("config", healthy, "%s", path)
}

func (c *checkup) checkAgents(cfg *config.Config) {
	all := agents.List(cfg, os.Environ())
	none := !slices.ContainsFunc(all, func(agent api.AgentInfo) bool { return agent.Available })
	if none {
		c.add("agent", broken, "none is ready: set up one of these")
	}
	for _, agent := range all {
		if _, declared := cfg.Agents[agent.Name]; agent.Available {
			c.add("agent", healthy, "%s: %s", agent.Name, agent.Path)
		} else if none || declared {
			c.add("agent", warning, "%s: %s", agent.Name, agent.Problem)
		}
	}
	if cfg.DefaultAgent != "" && !strings.EqualFold(cfg.DefaultAgent, "dsh") {
		if _, err := agents.Find(cfg.DefaultAgent, cfg, os.Environ()); err != nil {
			c.add("agent", broken, "default_agent: %v", err)
		}
	}
}

func (c *checkup) checkSandbox(setting string) {
	chosen, err := sandbox.Choose(setting)
	switch {
	case err != nil:
		c.add("sandbox", broken, "%v", err)
		return
	case setting == "off":
		c.add("sandbox", warning, "it is off in the config, so only an agent's own flags hold a permission")
		return
	case chosen == api.ByNone:
		c.add("sandbox", warning, "none works here, so only an agent's own flags hold a permission")
	}
	for _, d := range sandbox.Diagnose() {
		if d.Mechanism == chosen {
			c.add("sandbox", healthy, "%s: %s", d.Mechanism, d.Detail)
			for _, gap := range d.Gaps {
				c.add("sandbox", warning, "%s", gap)
			}
			return
		}
		if !d.Works { // It would have been preferred.
			c.add("sandbox", warning, "%s: %s", d.Mechanism, d.Detail)
		}
	}
}

func (a *app) checkCatalog(c *checkup, cfg *config.Config) {
	all := catalog.New(a.paths)
	defer all.Close()
	view := all.In(a.dir, cfg).WithEnv(os.Environ())
	c.add("catalog", healthy, "roles: %d, skills: %d", len(view.Roles("")), len(view.Skills("")))
	for _, problem := range view.Problems() {
		c.add("catalog", warning, "%s", problem)
	}
}

func (a *app) checkNotify(c *checkup, command []string) {
	if len(command) == 0 {
		return
	}
	if path, err := exec.LookPath(command[0]); err != nil {
		c.add("notify", warning, "%s cannot be run: install it, or correct notify in %s", command[0], a.paths.File())
	} else if failure := notify.LastFailure(a.paths); failure != nil {
		c.add("notify", warning, "its last run, at %s, failed: %s", failure.Time.Local().Format(time.DateTime), failure.Message)
	} else {
		c.add("notify", healthy, "%s runs when a turn ends or asks", path)
	}
}

func (c *checkup) checkProgram(name, features string) {
	if path, err := exec.LookPath(name); err != nil {
		c.add(name, warning, "it is not on PATH: install it for %s", features)
	} else {
		c.add(name, healthy, "%s", path)
	}
}
