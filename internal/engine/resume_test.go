package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"legate/internal/api"
)

func (r *rig) resume(id string) api.Result {
	r.Helper()
	accepted, err := r.Resume(r.Context(), r.user, id, api.ResumeRequest{Env: r.env})
	must(r.T, err)
	return r.wait(accepted)
}

// failWithQueue fails a first turn while the messages are queued behind it, and returns the last of them.
func (r *rig) failWithQueue(ending string, messages ...string) (last api.Result) {
	r.Helper()
	gate := filepath.Join(r.TempDir(), "gate")
	first := r.start(r.user, api.RunRequest{Task: "!tool build !await " + gate + " " + ending})
	for _, message := range messages {
		last = r.post(first.ID, api.SendRequest{Message: message})
	}
	r.write(gate, "")
	return r.wait(last)
}

func (r *rig) wantHistory(id string, parts ...string) {
	r.Helper()
	lines := strings.Split(strings.TrimSpace(r.send(id, "!history").Text), "\n")
	if !slices.EqualFunc(lines, parts, strings.Contains) {
		r.Fatalf("the agent got %q, want %q", lines, parts)
	}
}

func TestMessagesBehindAFailureAreHeldUntilResume(t *testing.T) {
	r := newRig(t)
	held := r.failWithQueue("!limit 2h", "second", "third")
	r.wantFailed(held, api.RateLimited)
	equal(t, "being held", held.Held && held.Resumable && held.Undelivered, true)
	r.restart()
	r.wantDone(r.resume(held.ID), "third")
	r.wantHistory(held.ID, "build", "Continue where you left off", "second", "third")
	equal(t, "being held afterwards", r.now(held).Held, false)
	_, err := r.Resume(t.Context(), r.user, held.ID, api.ResumeRequest{})
	r.wantRefusal(err, api.InvalidInput, "nothing to resume")
}

func TestTheNextSendDeliversHeldMessagesFirstAndNoneTwice(t *testing.T) {
	r := newRig(t)
	held := r.failWithQueue("!say FAILED: no", "second", "third")
	r.wantFailed(held, api.TaskFailed)
	again := r.send(held.ID, "third")
	r.wantNotice(again, api.NoticeHeldDelivered, "turn 4")
	r.wantHistory(held.ID, "build", "second", "third")
}

func TestStopDropsAndNamesWhatWasNotDelivered(t *testing.T) {
	r := newRig(t)
	held := r.failWithQueue("!crash", "push it")
	r.wantNotice(r.stop(held.ID), api.NoticeMessageDropped, "push it")
	resumed, err := r.ResumeAll(t.Context(), r.user, api.ResumeRequest{Env: r.env})
	must(t, err)
	equal(t, "the children to resume", len(resumed.Results), 0)
	r.wantHistory(held.ID, "build")

	running := r.busy(r.user, api.RunRequest{})
	r.post(running.ID, api.SendRequest{Message: "tag it"})
	r.wantNotice(r.stop(running.ID), api.NoticeMessageDropped, "tag it")
}

func TestResumeAllFinishesWhatASignalCut(t *testing.T) {
	r := newRig(t, "limits: {concurrent: 1}")
	const secret = "s3cr3t-0123456789"
	r.env = append(r.env, "DEPLOY_TOKEN="+secret)
	stopped := r.busy(r.user, api.RunRequest{})
	r.stop(stopped.ID)
	running := r.busy(r.user, api.RunRequest{})
	task := "!size\n" + strings.Repeat("x", 3*api.MaxEvent) + secret
	queued := r.start(r.user, api.RunRequest{Task: task})
	r.Interrupt()
	r.restart()

	resumed, err := r.ResumeAll(t.Context(), r.user, api.ResumeRequest{Env: r.env})
	must(t, err)
	equal(t, "the children resumed", len(resumed.Results), 2)
	r.wantDone(r.wait(resumed.Results[0]), "Continue where")
	equal(t, "the first", resumed.Results[0].ID, running.ID)
	r.wantDone(r.wait(resumed.Results[1]), strconv.Itoa(len(task)))
	kept, _ := filepath.Glob(filepath.Join(r.paths.Records(queued.ID), "turn-*.json"))
	equal(t, "the messages still kept", len(kept), 0)
}

func TestUndoneWorkIsResumedOnlyByNameAndFromItsStart(t *testing.T) {
	r := newRepositoryRig(t, "")
	child := r.ask("!write one.txt 1 !limit 2h")
	_, err := r.Undo(t.Context(), r.user, child.ID, api.UndoRequest{Env: r.env})
	must(t, err)
	resumed, err := r.ResumeAll(t.Context(), r.user, api.ResumeRequest{Env: r.env})
	must(t, err)
	equal(t, "the children resumed", len(resumed.Results), 0)
	r.wantDone(r.resume(child.ID), "have been undone")
}

func TestACorrectionJoinsAQueuedTask(t *testing.T) {
	r := newRig(t, "limits: {concurrent: 1}")
	ahead := r.busy(r.user, api.RunRequest{})
	queued := r.start(r.user, api.RunRequest{Task: "!message\nDelete the table"})
	equal(t, "the turn", r.post(queued.ID, api.SendRequest{Message: "No, keep it", Now: true}).Turn, 1)
	r.stop(ahead.ID)
	r.wantDone(r.wait(queued), "Delete the table\n\nNo, keep it")
}

func TestAnInterruptingMessageHidesNoLaterFailure(t *testing.T) {
	r := newRig(t)
	running := r.busy(r.user, api.RunRequest{})
	queued := r.post(running.ID, api.SendRequest{Message: "!say FAILED: no"})
	r.wantDone(r.wait(r.post(running.ID, api.SendRequest{Message: "first this", Now: true})))
	r.wait(queued)
	r.wantFailed(r.wait(api.Result{ID: running.ID}), api.TaskFailed)
}

func TestTheClockStopsWhileATurnWaitsForAPerson(t *testing.T) {
	r := newRig(t)
	warm := r.ask("hello")
	asking := r.wait(r.post(warm.ID, api.SendRequest{Message: "!ask Drop the table?", Timeout: api.Duration(3 * time.Second)}))
	time.Sleep(3200 * time.Millisecond)
	r.wantDone(r.send(asking.ID, "yes"), "answer: yes")
}

func TestAnAnswerNamesItsQuestion(t *testing.T) {
	r := newRig(t)
	first := r.ask("!ask Run the tests? !ask Drop the table?")
	later := r.post(first.ID, api.SendRequest{Message: "afterwards", Queue: true})
	second := r.wait(r.post(first.ID, api.SendRequest{Message: "yes", Answers: first.QuestionID}))
	equal(t, "the question", second.Question, "Drop the table?")
	_, err := r.Send(t.Context(), r.user, first.ID, api.SendRequest{Message: "yes", Answers: first.QuestionID})
	r.wantRefusal(err, api.Conflict, "closed")
	r.wantDone(r.send(first.ID, "no"), "answer: no")
	r.wantDone(r.wait(later), "afterwards")
}

func TestARequestWithAKeyHappensOnce(t *testing.T) {
	r := newRig(t)
	var requests sync.WaitGroup
	for range 4 {
		requests.Go(func() {
			if _, err := r.try(r.user, api.RunRequest{Task: "x", Key: "start"}); err != nil {
				t.Error(err)
			}
		})
	}
	requests.Wait()
	equal(t, "the children", len(r.children()), 1)
	id := r.children()[0].ID
	sent := r.wait(r.post(id, api.SendRequest{Message: "y", Key: "next"}))
	r.restart()
	equal(t, "the repeated turn", r.post(id, api.SendRequest{Message: "y", Key: "next"}).Turn, sent.Turn)
	other := r.start(api.Caller{Dir: r.dir, Owner: "host"}, api.RunRequest{Task: "x", Key: "start"})
	equal(t, "another caller's child being the same", other.ID == id, false)
}

func TestWaitForLimitGoesOnAfterTheFallbacks(t *testing.T) {
	r := newRig(t)
	turn := r.start(r.user, api.RunRequest{Task: "!tool build !limit 3h", Fallback: []string{"two"}, WaitForLimit: true})
	r.until("the wait", func() bool {
		return strings.Contains(r.now(turn).Step, "RATE_LIMITED") && r.processes() == 0 && r.now(turn).Agent == "two"
	})
	equal(t, "the state", r.now(turn).State, api.Running)

	// legate's own two retries come first.
	result := r.run(api.RunRequest{Task: "!tool build !next limit 1s !next next limit 1s !limit 1s", Agent: "cc", WaitForLimit: true})
	r.wantDone(result, "Continue where you left off")
	r.wantNotice(result, api.NoticeRetried, "waited until")
}

func TestWaitForLimitTakesTheAgentWhoseLimitLiftsFirst(t *testing.T) {
	r := newRig(t)
	turn := r.start(r.user, api.RunRequest{Task: "!if ONE limit 3h !if TWO limit 90h", Fallback: []string{"two"}, WaitForLimit: true})
	r.until("the wait", func() bool { return strings.Contains(r.now(turn).Step, "RATE_LIMITED") })
	r.until("its notice", func() bool { return len(r.now(turn).Notices) > 1 })
	r.wantNotice(r.now(turn), api.NoticeRetried, "one was at its limit")
}

func TestResumeRepeatsAnUnansweredMessageWithItsSecrets(t *testing.T) {
	r := newRig(t)
	const secret = "s3cr3t-0123456789"
	ledger := filepath.Join(r.paths.Home, "ledger")
	r.env = append(r.env, "DEPLOY_TOKEN="+secret, "FAKE_AGENT_LEDGER="+ledger)
	cut := r.run(api.RunRequest{Task: "Use " + secret + " !unless MENDED crash"})
	r.wantFailed(cut, api.AgentExited)
	r.env = append(r.env, "MENDED=1")
	r.wantDone(r.resume(cut.ID), "the same request", "Use [redacted]")
	got, err := os.ReadFile(ledger)
	must(t, err)
	equal(t, "the messages with the real value", strings.Count(string(got), "Use "+secret), 2)
	saved, _ := filepath.Glob(filepath.Join(r.paths.Records(cut.ID), "turn-*.json"))
	equal(t, "the messages still saved", len(saved), 0)
}

func TestASendNamesAMessageThatACrashMayHaveTaken(t *testing.T) {
	r := newRig(t)
	cut := r.ask("Rename the module !crash")
	r.wantNotice(r.send(cut.ID, "Now push"), api.NoticeMessageDropped, "Rename the module")
	reacted := r.ask("Rename the module !tool mv !crash")
	equal(t, "the notices", len(r.send(reacted.ID, "Now push").Notices), len(r.send(reacted.ID, "Again").Notices))
}

func TestResumeAfterAStopNeverRunsWhatThatDropped(t *testing.T) {
	r := newRig(t)
	running := r.busy(r.user, api.RunRequest{})
	r.post(running.ID, api.SendRequest{Message: "push it"})
	r.stop(running.ID)
	r.wantDone(r.resume(running.ID), "Continue where")
	r.wantHistory(running.ID, "waiting", "Continue where")

	held := r.failWithQueue("!say FAILED: no", "push it")
	r.stop(held.ID)
	_, err := r.Resume(t.Context(), r.user, held.ID, api.ResumeRequest{})
	r.wantRefusal(err, api.InvalidInput, "dropped")
}

func TestASteerThatTheAgentNeverReadIsDeliveredInTheSameTurn(t *testing.T) {
	r := newRig(t)
	gate := filepath.Join(t.TempDir(), "gate")
	turn := r.start(r.user, api.RunRequest{Agent: "cx", Task: "!tool waiting !await " + gate + " !say the report"})
	r.until("the tool call", func() bool { return strings.Contains(r.now(turn).Step, "waiting") })
	equal(t, "the turn", r.post(turn.ID, api.SendRequest{Message: "!say the addition", Now: true}).Turn, 1)
	r.write(gate, "")
	r.wantDone(r.wait(turn), "the report\n\nthe addition")
}

func TestADeletedStoreRefusesTurns(t *testing.T) {
	r := newRig(t)
	must(t, os.Remove(r.paths.Store()))
	_, err := r.try(r.user, api.RunRequest{Task: "x"})
	r.wantRefusal(err, api.Internal, "deleted")
}
