package engine_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
)

// told returns the first message that a new conversation got. It reads the fake's ledger, since the commands in a brief run again.
func (r *rig) told(act func(env []string) api.Result) (string, api.Result) {
	r.Helper()
	ledger := r.TempDir() + "/ledger"
	result := r.wait(act(append(slices.Clone(r.env), "FAKE_AGENT_LEDGER="+ledger)))
	data, err := os.ReadFile(ledger)
	must(r.T, err)
	first, _, _ := strings.Cut(string(data), "\n")
	return first, result
}

func (r *rig) wantParts(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Fatalf("%q lacks %q", api.Cut(text, 3000), part)
		}
	}
}

func TestAForkIsToldSteersAnswersLongReviewsAndTheCutTurn(t *testing.T) {
	r := newRig(t)
	source := r.start(r.user, api.RunRequest{Task: "!unless TWO tool review !unless TWO steered !unless TWO long 30000", Agent: "cc"})
	r.until("the tool call", func() bool { return strings.Contains(r.now(source).Step, "review") })
	r.wantDone(r.wait(r.post(source.ID, api.SendRequest{Message: "Never touch PANGOLIN", Now: true})))
	r.send(source.ID, "!unless TWO ask Which database?")
	r.wantDone(r.send(source.ID, "COCKROACH"))
	r.wantFailed(r.send(source.ID, "Rename WOMBAT !unless TWO write w.txt 1 !unless TWO limit 2h"), api.RateLimited)

	told, fork := r.told(func(env []string) api.Result {
		return r.start(r.user, api.RunRequest{Task: "carry on", Fork: source.ID, Agent: "two", Env: env})
	})
	r.wantParts(told, "PANGOLIN", "Which database?", "COCKROACH", "WOMBAT", "Files changed: w.txt", strings.Repeat("x", 30000), "carry on")
	equal(t, "the fork's source", fork.ForkedFrom, source.ID)
}

func TestAFirstTurnAtItsLimitMovesToAnotherAgent(t *testing.T) {
	r := newRig(t)
	limited := r.ask("Port WOMBAT !if ONE tool ls !if ONE limit 2h")
	told, moved := r.told(func(env []string) api.Result {
		return r.post(limited.ID, api.SendRequest{Message: "carry on", Agent: "two", Env: env})
	})
	r.wantParts(told, "Port WOMBAT", "This turn failed", "carry on")
	r.wantNotice(moved, api.NoticeMoved, "two")
	r.restart()
	equal(t, "the agent of a later turn", r.send(limited.ID, "x").Agent, "two")
}

func TestAMovedChildDoesNotFallBackToItsFormerAgent(t *testing.T) {
	r := newRig(t)
	moved := r.wait(r.post(r.ask("hello").ID, api.SendRequest{Message: "!if TWO limit 2h", Agent: "two"}))
	r.wantFailed(moved, api.RateLimited)
	equal(t, "the agent", moved.Agent, "two")
}

func TestALongHistoryGoesInAFile(t *testing.T) {
	r := newRig(t)
	first := r.ask("START " + strings.Repeat("a", 90_000) + " MIDDLE " + strings.Repeat("b", 90_000) + " !say ok")
	told, moved := r.told(func(env []string) api.Result {
		return r.post(first.ID, api.SendRequest{Message: "go on", Agent: "two", Env: env})
	})
	r.wantNotice(moved, api.NoticeHistoryCut, "100 KB")
	equal(t, "the prompt being bounded", len(told) < 110_000, true)
	whole, err := os.ReadFile(regexp.MustCompile(`/\S+\.txt`).FindString(told))
	must(t, err)
	r.wantParts(string(whole), "START", "MIDDLE", strings.Repeat("b", 90_000))
}

func TestAModelAndAnEffortChangeInPlace(t *testing.T) {
	r := newRig(t)
	first := r.run(api.RunRequest{Task: "remember this", Agent: "cc"})
	_, err := r.Send(t.Context(), r.user, first.ID, api.SendRequest{Message: "x", Effort: "heroic", Env: r.env})
	r.wantRefusal(err, api.EffortUnsupported, "heroic")
	changed := r.wait(r.post(first.ID, api.SendRequest{Message: "!settings !history", Model: "large", Effort: "high"}))
	r.wantDone(changed, `"large"`, `"high"`, "remember this")
	equal(t, "the choice", changed.Model+" "+changed.Effort, "large high")
}

func TestAnAlteredAnswerAndARestartHaveNotices(t *testing.T) {
	r := newRig(t)
	const secret = "s3cr3t-0123456789"
	first := r.run(api.RunRequest{Task: "!tool serve !say it is " + secret, Env: append(slices.Clone(r.env), "DEPLOY_TOKEN="+secret)})
	r.wantNotice(first, api.NoticeRedacted, "[redacted]")
	r.wantNotice(r.send(first.ID, "x"), api.NoticeRestarted, "environment")
}
