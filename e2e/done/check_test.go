//go:build e2e

package done

import (
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

func TestEachAgentBreaksATestIsToldAndRepairsIt(t *testing.T) {
	for _, agent := range agents() {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, harness.BreakThenRepair.Play, agent)
			w.UseGo()
			w.WriteGoModule()
			result := w.Done("run", "--agent", agent, "--check", harness.GoCheck, "tidy the sum")
			if check := result.Check; check == nil || !check.Passed || check.Attempts != 2 || result.Text != "Repaired." || !strings.Contains(w.ReadFile("sum.go"), "b + a") {
				t.Errorf("the check is %+v, the answer %q, and the file:\n%s", check, result.Text, w.ReadFile("sum.go"))
			}
		})
	}
}

func TestACheckRunsInTheSandboxAndOnlyOnNewFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Turns{"look": {scripted.Say("Looked.")}, "edit": {scripted.Shell("echo more >> README.md"), scripted.Say("Edited.")}}.Play)
	w.Config("{default_agent: lean, limits: {repairs: 0}}")
	outside := w.WriteFile(w.Home+"/outside", "mine")
	output := w.Legate("run", "--check", "echo theirs > "+outside, "look")
	if output.Code != 1 || !strings.Contains(output.Stderr, string(api.CheckFailed)) || w.ReadFile(outside) != "mine" {
		t.Errorf("a check that writes outside left %q: %v", w.ReadFile(outside), output)
	}

	child := w.Done("run", "--check", "true", "edit")
	for _, step := range []struct {
		message string
		runs    int
	}{{"look", 0}, {"edit", 1}} {
		if check := w.Done("send", child.ID, step.message).Check; !check.Passed || check.Attempts != step.runs {
			t.Errorf("after %q the check is %+v", step.message, check)
		}
	}
	w.WriteFile("by-hand.txt", "new")
	if check := w.Done("send", child.ID, "look").Check; check.Attempts != 1 {
		t.Errorf("after the user's own edit the check is %+v", check)
	}
}

func TestWorkThatFailedItsCheckIsNotAppliedByALaterTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scripted.Turns{
		"break": {scripted.Shell("touch broken"), scripted.Say("Done.")},
		"claim": {scripted.Say("It is fixed.")},
		"mend":  {scripted.Shell("mv broken mended"), scripted.Say("Mended.")},
	}.Play)
	w.Config("{default_agent: lean, check: test ! -e broken, limits: {repairs: 0}}")
	child := w.Result("run", "--apply", "break")
	claimed := w.Result("send", child.ID, "claim")
	if claimed.Error == nil || claimed.Error.Code != api.CheckFailed || claimed.Text != "It is fixed." || w.Exists("broken") {
		t.Fatalf("a turn that mended nothing is %+v", claimed)
	}
	if w.Done("send", child.ID, "mend"); !w.Exists("mended") {
		t.Error("the mended work was not applied")
	}
}
