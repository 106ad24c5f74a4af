//go:build e2e

package workers

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

func TestEachAgentRepairsAFailedCheckOnAWorker(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.WriteGoModule()
	m := f.newMachine("builder", harness.BreakThenRepair.Play)
	m.UseGo()
	f.start(m, (*exec.Cmd).Start)
	for _, agent := range harness.Sample() {
		result := f.Done("run", "--on", "any", "--agent", agent, "--check", harness.GoCheck, "tidy the sum")
		if diff := f.Must("legate", "diff", result.ID); result.Check == nil || result.Check.Attempts != 2 || !strings.Contains(diff, "b + a") {
			t.Errorf("%s: the check is %+v, and the diff:\n%s", agent, result.Check, diff)
		}
	}
}

func TestAWorkersChildIsTreatedAsALocalOne(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	m := f.newMachine("same", scripted.Say("Brief."))
	m.Config("agents: {fake: {effort: high}}")
	f.start(m, (*exec.Cmd).Start)
	refused := func(code api.Code, part string, args ...string) {
		t.Helper()
		if refusal := f.Refusal(args...); refusal.Code != code || !strings.Contains(refusal.Message, part) {
			t.Errorf("%q was refused with %+v", args, refusal)
		}
	}
	f.WriteFile(filepath.Join(f.Paths.Config, "roles", "reader.md"), "---\ndescription: d\ntools: [read]\n---\nRead.")
	refused(api.InvalidInput, "strict", "run", "--on", "any", "--strict", "--role", "reader", "x")
	refused(api.EffortUnsupported, "heroic", "run", "--on", "any", "--agent", "claude-code", "--effort", "heroic", "x")
	f.Setenv("DEPLOY_TOKEN", "s3cr3t-0123456789")
	refused(api.InvalidInput, "DEPLOY_TOKEN", "run", "--on", "any", "use s3cr3t-0123456789")

	f.WriteFile(filepath.Join(f.Paths.Config, "roles", "small.md"), "---\ndescription: d\nagent: claude-code\nmodel: haiku\n---\nBe brief.")
	if aliased := f.Done("run", "--on", "any", "--role", "small", "--agent", "claude", "x"); aliased.Model != "haiku" {
		t.Errorf("the role's model became %q", aliased.Model)
	}

	child := f.Done("run", "--on", "any", "remember WOMBAT")
	if child.Effort != "high" {
		t.Errorf("the worker's default effort shows as %q", child.Effort)
	}
	f.want(f.Result("send", child.ID, "--model", "large", "!settings !history"), api.Done, "", `"large"`, "WOMBAT")
	f.want(f.Result("send", child.ID, "!say FAILED: no"), api.Failed, api.TaskFailed, "FAILED: no")
	f.want(f.Result("send", child.ID, "!tool build !if AGENT=fake limit 2h"), api.Failed, api.RateLimited)
	f.want(f.Result("resume", child.ID), api.Done, "", "Continue where you left off")

	other := f.Done("run", "--on", "any", "remember NUMBAT")
	moved := f.Result("send", other.ID, "--agent", "spare", "!env AGENT !message")
	f.want(moved, api.Done, "", "spare", "remember NUMBAT")
	if !slices.ContainsFunc(moved.Notices, func(n api.Notice) bool { return n.Code == api.NoticeMoved }) {
		t.Errorf("the move has the notices %v", moved.Notices)
	}
	f.want(f.Result("run", "--on", "any", "--wait-for-limit", "!tool build !next limit 1s !next next limit 1s !limit 1s"), api.Done, "", "Continue where you left off")
}
