//go:build e2e

package dsh_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/scripted"
)

// standIns are the versions of DSH that the folder standin imitates, on top of the pinned one.
var standIns = []string{"0.1.7", "0.2.3"}

// standInOf returns the stand-in that a subtest of TestOnStandIns is named after, or "".
func standInOf(t *testing.T) string {
	for part := range strings.SplitSeq(t.Name(), "/") {
		if slices.Contains(standIns, part) {
			return part
		}
	}
	return ""
}

// TestOnStandIns repeats the tests of what the plugin does inside DSH.
func TestOnStandIns(t *testing.T) {
	t.Parallel()
	if version := os.Getenv(versionVariable); version != "" {
		t.Logf("the stand-ins are for the pinned DSH, not for %s", version)
		return
	}
	for _, test := range []struct {
		name string
		run  func(*testing.T)
		// short names the stand-in on which it also runs with -short.
		short string
	}{
		{"Resume", TestSpawnAndForkResumeColdOnTheirBinding, ""},
		{"Grant", TestNativeChildrenKeepToTheirGrant, "0.1.7"},
		{"Servers", TestNativeChildrenGetMCPTools, ""},
		{"Work", TestANativeChildsWorkIsCheckedAndLanded, ""},
		{"RealAgents", TestRealAgentsOverlapAndOutliveDSHAndTheDaemon, ""},
		{"Background", TestBackgroundChildrenReportOnce, "0.1.7"},
		{"Stopping", TestWhatStopsAChildAndWhatDoesNot, ""},
		{"Headless", TestHeadlessDelegatesAndAsksNobody, ""},
		{"Budgets", TestFirstRequestBudgets, ""},
		{"Orchestrator", TestOrchestratorMode, "0.2.3"},
		{"Compaction", TestCompactionStartsNear118KTokens, ""},
		{"Skills", TestSkills, ""},
		{"Missing", TestDSHBootsWhateverIsMissing, ""},
		{"Unloading", TestUnloadingLeavesNothingAndLosesNoChild, ""},
		{"Light", TestLightInABrowser, ""},
		{"Questions", TestPlanModeAndQuestionsInABrowser, ""},
	} {
		for _, version := range standIns {
			if !testing.Short() || version == test.short {
				t.Run(version+"/"+test.name, test.run)
			}
		}
	}
	t.Run("0.2.3/NewFeatures", testNewFeaturesWidenNothing)
}

func testNewFeaturesWidenNothing(t *testing.T) {
	w := newWorld(t)
	w.WriteFile(filepath.Join(w.Paths.Config, "roles", "careful.md"), "---\ndescription: Careful\ndenied_tools: [write, edit]\n---\nLook.")
	moved := filepath.Dir(w.WriteFile("moved/.keep", ""))
	w.install("--profile", "headless")
	w.Setenv("DSH_PERMISSION_MODE", "danger-full-access")
	w.Setenv("DSH_STAND_IN_AUTO", "1")

	output := w.headless(w.on("under-review",
		scripted.Always(scripted.Do(call("enter_worktree", args{"name": moved}))),
		scripted.Always(scripted.Do(
			call("delegate", args{"permission": "full", "task": "no sandbox and no review"}),
			call("delegate", args{"role": "careful", "task": w.on("be-careful", scripted.Shell("echo here-$PWD"), scripted.Echo)}))),
		scripted.Echo))
	w.expect(output.Stdout, "PERMISSION_DENIED", "ceiling of workspace", "here-"+moved)
	w.expect(output.Stderr, "!legate:")
	w.expect(toolsOf(w.told("under-review")), " apply_patch ", " present ")
	w.expect(toolsOf(w.told("be-careful")), " terminal_open ", "! apply_patch ", "! present ", "! enter_worktree ", "! plugin_manager ")
}
