package engine_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/engine"
	"legate/internal/grant"
	"legate/internal/store"
)

func TestAReportedFailureIsNeitherDoneNorRetriedNorChecked(t *testing.T) {
	r := newRig(t)
	for _, text := range []string{"FAILED: tests still fail", "**FAILED:** tests still fail", "## FAILED: tests still fail", "**FAILED**: tests still fail"} {
		result := r.run(api.RunRequest{Task: "!say " + text, Fallback: []string{"two"}, Check: "echo > checked", Schema: []byte(`{}`)})
		r.wantFailed(result, api.TaskFailed)
		equal(t, "the agent and its text", result.Agent+" "+result.Text, "one "+text)
		equal(t, "the check", result.Check, nil)
		equal(t, "being resumable", result.Resumable || result.Error.Retryable, false)
	}
	r.wantDone(r.ask(`!say Fixed. Before, it printed\nFAILED: TestX`))
}

func TestATurnWithNoAnswerIsDoneOnlyIfItWorked(t *testing.T) {
	r := newRig(t)
	r.wantFailed(r.ask("!say"), api.AgentError)
	r.wantDone(r.ask("!tool build !say"))
}

func TestAFailedCheckIsRepaired(t *testing.T) {
	r := newRig(t)
	const check = `test -e fixed || { echo "no file named fixed" >&2; exit 7; }`
	result := r.run(api.RunRequest{Task: "!next write fixed 1 !next message", Check: check})
	r.wantDone(result, "no file named fixed", "exit status 7")
	equal(t, "the check", *result.Check, api.Check{Command: check, Passed: true, Attempts: 2})
	equal(t, "the turn", result.Turn, 1)
}

func TestARepairWithoutWordsKeepsTheAnswer(t *testing.T) {
	r := newRig(t)
	r.wantDone(r.run(api.RunRequest{Task: "!next write fixed 1 !next say !say the report", Check: "test -e fixed"}), "the report")
}

func TestACheckEndsWithItsShell(t *testing.T) {
	r := newRig(t)
	r.wantDone(r.run(api.RunRequest{Task: "x", Check: "/bin/sleep 3600 & true"}))
}

func TestACheckThatKeepsFailingFailsTheTurnAndHoldsForLaterOnes(t *testing.T) {
	r := newRig(t)
	result := r.run(api.RunRequest{Task: "!write work.txt kept", Check: `i=0; while [ $i -lt 9000 ]; do echo "line $i"; i=$((i+1)); done; false`})
	r.wantFailed(result, api.CheckFailed)
	equal(t, "the runs", result.Check.Attempts, 4)
	equal(t, "the output being a tail", strings.HasSuffix(result.Check.Output, "line 8999") && len(result.Check.Output) < 5000, true)
	equal(t, "the files", strings.Join(result.ChangedFiles, " "), "work.txt")

	r.restart()
	r.wantFailed(r.send(result.ID, "anything"), api.CheckFailed)
	r.wantDone(r.wait(r.post(result.ID, api.SendRequest{Message: "x", Check: "true"})))
	r.wantDone(r.wait(r.post(result.ID, api.SendRequest{Message: "x", NoCheck: true})))
	equal(t, "the check once it is off", r.send(result.ID, "!write more.txt 1").Check, nil)
}

func TestAChangeToAnIgnoredFileIsChecked(t *testing.T) {
	r := newRepositoryRig(t, ".env\n")
	child := r.run(api.RunRequest{Task: "!write .env good", Check: "grep -q good .env"})
	r.wantDone(child)
	equal(t, "the runs after no change", r.send(child.ID, "!tool look").Check.Attempts, 0)
	r.wantFailed(r.send(child.ID, "!write .env bad"), api.CheckFailed)

	r.wantDone(r.send(child.ID, "!write .env good"))
	r.wantFailed(r.send(child.ID, "!write .env bad !say FAILED: stuck"), api.TaskFailed)
	r.wantFailed(r.send(child.ID, "!tool look"), api.CheckFailed) // the change was never checked
}

func TestAChangeInsideAnIgnoredFolderIsChecked(t *testing.T) {
	r := newRepositoryRig(t, "dist/\n")
	for _, worktree := range []bool{true, false} {
		child := r.run(api.RunRequest{Task: "!write dist/app good", Check: "grep -q good dist/app", Worktree: worktree})
		r.wantDone(child)
		r.write(filepath.Join(cmp.Or(child.Worktree, r.dir), "dist/app"), "bad") // as by a command, which names no file
		r.wantFailed(r.send(child.ID, "!tool build"), api.CheckFailed)
	}
}

func TestApplyingWorkThatFailedItsCheckSaysSo(t *testing.T) {
	r := newRepositoryRig(t, "")
	child := r.run(api.RunRequest{Task: "!write a.txt bad", Check: "grep -q good a.txt", Worktree: true})
	r.wantFailed(child, api.CheckFailed)
	applied, err := r.Apply(t.Context(), r.user, child.ID, api.ApplyRequest{Env: r.env})
	must(t, err)
	r.wantNotice(api.Result{Notices: applied.Notices}, api.NoticeNotChecked, "grep -q good a.txt")
}

func TestACheckShowsAsTheStepAndMeetsTheTimeout(t *testing.T) {
	r := newRig(t)
	turn := r.start(r.user, api.RunRequest{Task: "x", Check: "/bin/sleep 3600"})
	r.until("the check", func() bool { return r.now(turn).Step == "checking /bin/sleep 3600" })
	equal(t, "the state", r.stop(turn.ID).State, api.Stopped)
	r.wantFailed(r.wait(r.post(turn.ID, api.SendRequest{Message: "x", Timeout: api.Duration(time.Second)})), api.Timeout)
}

func TestAUsualCheckRunsOnlyAfterATopLevelChange(t *testing.T) {
	r := newRig(t, "limits: {repairs: 0}", "projects: {~/project: {check: 'false'}}")
	question := r.ask("!tool look")
	r.wantDone(question)
	r.wantFailed(r.send(question.ID, "!write a.txt 1"), api.CheckFailed)
	r.wantNotice(r.send(question.ID, "!say It is fixed"), api.NoticeNotChecked, "failed when it last did")
	r.wantDone(r.run(api.RunRequest{Task: "!write b.txt 1", NoCheck: true}))
	r.wantDone(r.wait(r.start(as(question), api.RunRequest{Task: "!write c.txt 1"})))

	cut := r.ask("!write d.txt 1 !crash")
	r.wantFailed(r.resume(cut.ID), api.CheckFailed) // the change was never checked
}

func TestAWorkerWithoutASandboxRunsNoCommandAboveItsCeiling(t *testing.T) {
	r := newRig(t)
	remote, rule := api.Caller{Dir: r.dir, Ceiling: api.Workspace}, store.CheckRule{Command: "true"}
	request := api.RunRequest{Task: "x", Agent: "cc", Env: r.env}
	guest := engine.Guest{Guest: &grant.Guest{Role: api.Role{Name: "general", Permission: api.Workspace}, Check: rule}}
	_, err := r.RunGuest(t.Context(), remote, request, guest)
	r.wantRefusal(err, api.PermissionDenied, "ceiling")

	guest.Check, guest.Setup = store.CheckRule{}, "true"
	_, err = r.RunGuest(t.Context(), remote, request, guest)
	r.wantRefusal(err, api.PermissionDenied, "worktree_setup")

	guest.Setup = ""
	child, err := r.RunGuest(t.Context(), remote, request, guest)
	must(t, err)
	_, err = r.SendGuest(t.Context(), remote, child.ID, api.SendRequest{Message: "x", Env: r.env}, rule, false)
	r.wantRefusal(err, api.PermissionDenied, "ceiling")
}

func TestOnlyTheUsersRolesSupplyACheck(t *testing.T) {
	r := newRig(t, "limits: {repairs: 0}")
	const role = "---\ndescription: d\ncheck: echo > ran; false\n---\nx"
	r.write(filepath.Join(r.dir, ".legate", "roles", "theirs.md"), role)
	theirs := r.run(api.RunRequest{Task: "!write a.txt 1", Role: "theirs"})
	r.wantDone(theirs)
	r.wantNotice(theirs, api.NoticeNotApplied, "check")
	_, err := os.Stat(filepath.Join(r.dir, "ran"))
	equal(t, "the command having run", err == nil, false)

	r.write(filepath.Join(r.paths.Config, "roles", "mine.md"), role)
	r.wantFailed(r.run(api.RunRequest{Task: "!write b.txt 1", Role: "mine"}), api.CheckFailed)
}

func TestACheckGivesNoShellAndStoresNoSecret(t *testing.T) {
	r := newRig(t)
	r.write(filepath.Join(r.paths.Config, "roles", "editor.md"), "---\ndescription: d\ntools: [read, edit]\ndelegate: true\n---\nx")
	editor := r.busy(r.user, api.RunRequest{Role: "editor"})
	_, err := r.try(as(editor), api.RunRequest{Task: "x", Check: "true"})
	r.wantRefusal(err, api.PermissionDenied, "bash")
	below := r.wait(r.start(as(editor), api.RunRequest{Task: "x"}))
	_, err = r.Send(t.Context(), as(editor), below.ID, api.SendRequest{Message: "x", Check: "true"})
	r.wantRefusal(err, api.PermissionDenied, "bash")

	_, err = r.try(r.user, api.RunRequest{Task: "x", Check: "deploy --token s3cr3t-0123456789", Env: []string{"DEPLOY_TOKEN=s3cr3t-0123456789"}})
	r.wantRefusal(err, api.InvalidInput, "DEPLOY_TOKEN")
}
