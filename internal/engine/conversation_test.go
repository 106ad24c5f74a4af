package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/driver/drivertest"
)

func TestFollowUpReusesTheProcessAndCountsItsOwnUsage(t *testing.T) {
	r := newRig(t)
	first := r.ask("!usage 10 20 3 !pid")
	second := r.send(first.ID, "!usage 1 2 4 !pid")
	r.wantDone(second)
	equal(t, "the process", second.Text, first.Text)
	equal(t, "the turn", second.Turn, 2)
	equal(t, "the usage", second.Usage, api.Usage{Input: 1, Cached: 2, Output: 4})
	equal(t, "the total", second.TotalUsage, api.Usage{Input: 11, Cached: 22, Output: 7})
	r.wantNotice(second, api.NoticeNoSandbox, "off")
}

func TestResumeKeepsTheWholeGrantWhateverChangedSince(t *testing.T) {
	r := newRig(t)
	role := filepath.Join(r.paths.Config, "roles", "poet.md")
	r.write(role, "---\ndescription: d\npermission: readonly\n---\nWrite in verse.")
	first := r.run(api.RunRequest{Task: "remember this", Agent: "cc", Role: "poet", Model: "large", Effort: "high"})
	r.wantDone(first)
	r.write(role, "---\ndescription: d\npermission: full\n---\nWrite in prose.")
	r.restart()

	r.wantDone(r.send(first.ID, "!history"), "remember this")
	result := r.send(first.ID, "!settings")
	var settings drivertest.Settings
	must(t, json.Unmarshal([]byte(result.Text), &settings))
	equal(t, "the model and effort", settings.Model+" "+settings.Effort, "large high")
	equal(t, "the persona", strings.TrimSpace(settings.Persona), "Write in verse.")
	equal(t, "the permission", result.Permission, api.ReadOnly)
	equal(t, "the enforcer", result.EnforcedBy, api.ByAgent)
}

func TestLostConversationFailsAndNeverStartsAfresh(t *testing.T) {
	r := newRig(t)
	first := r.ask("hello !forget")
	r.restart()
	r.wantFailed(r.send(first.ID, "again"), api.ResumeFailed)
	r.wantFailed(r.send(first.ID, "and again"), api.ResumeFailed)
}

func TestLostConversationWithNoCompletedTurnIsToldTheTask(t *testing.T) {
	r := newRig(t)
	first := r.ask("find the needle !forget !crash")
	r.wantFailed(first, api.AgentExited)
	r.send(first.ID, "go on")
	turns, err := r.Turns(r.user, first.ID)
	must(t, err)
	r.wantNotice(turns[1].Result, api.NoticeNewConversation, "")
}

func TestAgentRemovedFromConfigIsAMissingBinding(t *testing.T) {
	r := newRig(t)
	first := r.ask("hello")
	r.restart()
	r.write(r.paths.File(), "sandbox: auto")
	r.wantFailed(r.send(first.ID, "again"), api.ResumeBindingMissing)
}

func TestChangedEnvironmentRestartsTheProcess(t *testing.T) {
	r := newRig(t)
	first := r.ask("!pid")
	moved := r.wait(r.post(first.ID, api.SendRequest{Message: "!pid", Env: append(slices.Clone(r.env), "PWD=/elsewhere", "SHLVL=3")}))
	equal(t, "the process after a change of folder", moved.Text, first.Text)
	changed := append(slices.Clone(r.env), "COLOUR=blue", "CLAUDECODE=marked")
	result := r.wait(r.post(first.ID, api.SendRequest{Message: "!env COLOUR !env CLAUDECODE !history", Env: changed}))
	r.wantDone(result, "blue", "!pid")
	equal(t, "the host's mark being seen", strings.Contains(result.Text, "marked"), false)
}

func TestMessagesToABusyChildRunInOrder(t *testing.T) {
	r := newRig(t)
	gate := filepath.Join(r.dir, "gate")
	first := r.start(r.user, api.RunRequest{Task: "first !await " + gate})
	second := r.post(first.ID, api.SendRequest{Message: "second"})
	third := r.post(first.ID, api.SendRequest{Message: "!history"})
	equal(t, "the state", second.State, api.Queued)
	r.write(gate, "")
	equal(t, "the history", strings.TrimSpace(r.wait(third).Text), "first !await "+gate+"\nsecond")
}

func TestNowSteersOrInterrupts(t *testing.T) {
	r := newRig(t)
	steerable := r.start(r.user, api.RunRequest{Task: "!tool x !steered", Agent: "cc"})
	r.until("the tool call", func() bool { return r.now(steerable).Step != "" })
	joined := r.post(steerable.ID, api.SendRequest{Message: "turn left", Now: true})
	equal(t, "the steered turn", joined.Turn, 1)
	r.wantDone(r.wait(joined), "turn left")

	plain := r.busy(r.user, api.RunRequest{})
	r.wantDone(r.wait(r.post(plain.ID, api.SendRequest{Message: "instead", Now: true})), "instead")
	equal(t, "the interrupted turn", r.now(plain).State, api.Stopped)
}

func TestLongAnswerIsCutAndKeptWhole(t *testing.T) {
	r := newRig(t)
	result := r.ask("!long 300000")
	whole, err := os.ReadFile(result.TextPath)
	must(t, err)
	equal(t, "the whole's length", len(whole), 300000)
	equal(t, "the answer being cut", len(result.Text) <= api.MaxText, true)
	for _, event := range r.events(result.ID) {
		equal(t, "an event being bounded", len(event.Text) <= api.MaxEvent, true)
	}
}

func TestBurstIsStoredWhole(t *testing.T) {
	r := newRig(t)
	result := r.ask("!stream 20000")
	var text int
	for _, event := range r.events(result.ID) {
		if event.Kind == api.EventText {
			text += len(event.Text)
		}
	}
	equal(t, "the text in the log", text, 20000)
}

func TestFilesAreAttached(t *testing.T) {
	r := newRig(t)
	result := r.run(api.RunRequest{Task: "!message\n!settings", Agent: "cc", Files: []api.Attachment{
		{Name: "a.diff", Data: []byte("+added")}, {Name: "b.png", MediaType: "image/png", Data: []byte("png")},
	}})
	r.wantDone(result, "a.diff", "+added", `"images":1`)
}

func TestQuestionWakesTheWaitAndSendAnswers(t *testing.T) {
	r := newRig(t, "limits: {concurrent: 1}")
	asking := r.ask("!ask Which one?")
	equal(t, "the state", asking.State, api.Asking)
	equal(t, "the question", asking.Question, "Which one?")
	r.wantDone(r.ask("an asking child holds no slot"))
	answered := r.wait(r.post(asking.ID, api.SendRequest{Message: "the red one", Timeout: 1}))
	r.wantNotice(answered, api.NoticeNotApplied, "timeout")
	r.wantDone(answered, "answer: the red one")
	equal(t, "the turn", answered.Turn, 1)

	declined := r.run(api.RunRequest{Task: "!ask Which one?", NoAsk: true})
	r.wantDone(declined, "declined")
	r.wantNotice(declined, api.NoticeQuestionDeclined, "Which one?")
}

func TestApprovalsFollowTheLevel(t *testing.T) {
	r := newRig(t)
	r.wantDone(r.ask("!approve edit inside.txt"), "approved")
	must(t, os.Symlink(r.paths.Config, filepath.Join(r.dir, "link")))
	outside := r.ask("!approve edit link/new.txt")
	r.wantDone(outside, "denied")
	equal(t, "the denials", len(outside.Denied), 1)
	must(t, os.Symlink("../new.txt", filepath.Join(r.dir, "dangling")))
	r.wantDone(r.ask("!approve edit dangling"), "denied")
}

func TestSecretsAreNeitherSharedNorStored(t *testing.T) {
	r := newRig(t)
	const own, other = "own-key-0123456789", "other-key-0123456789"
	env := append(slices.Clone(r.env), "ANTHROPIC_API_KEY="+own, "DEEPSEEK_API_KEY="+other)
	result := r.run(api.RunRequest{Task: "use " + own + " !say [ !env ANTHROPIC_API_KEY !env DEEPSEEK_API_KEY !env LEGATE_TOKEN !say ]", Agent: "cc", Env: env})
	equal(t, "the redactions", strings.Count(result.Text, "[redacted]"), 2)
	r.wantFailed(r.run(api.RunRequest{Task: "!tool work !crash " + own, Agent: "cc", Env: env}), api.AgentExited)
	r.stop(r.run(api.RunRequest{Task: "!crash " + own, Agent: "cc", Env: env}).ID) // until then, resume needs the unanswered message
	r.wantDone(r.run(api.RunRequest{Task: "!ask " + strings.Repeat("x", 285) + own, NoAsk: true, Env: env}), "declined")
	withNoEnv, err := r.Send(t.Context(), r.user, r.busy(r.user, api.RunRequest{Agent: "cc", Env: env}).ID, api.SendRequest{Message: own})
	must(t, err)
	r.stop(withNoEnv.ID)
	r.restart()
	must(t, filepath.WalkDir(r.paths.State, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), own[:12]) {
			t.Errorf("%s holds the key", path)
		}
		return err
	}))
}

func TestWrittenFilesAreListed(t *testing.T) {
	r := newRig(t)
	result := r.ask("!write b.txt 1 !write a.txt 2")
	equal(t, "the files", strings.Join(result.ChangedFiles, " "), "a.txt b.txt")
}

func TestALongListOfWrittenFilesIsCutWithANotice(t *testing.T) {
	r := newRig(t)
	var script strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&script, " !write %04d.txt x", i)
	}
	result := r.ask(script.String())
	equal(t, "the files", len(result.ChangedFiles), 1000)
	r.wantNotice(result, api.NoticeChangesCut, "1001 files")
}
