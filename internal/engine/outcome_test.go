package engine_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
)

func TestEachFaultHasOneOutcomeAndTheChildGoesOn(t *testing.T) {
	for script, code := range map[string]api.Code{
		"!crash":                     api.AgentExited,
		"!grandchild !crash":         api.AgentExited,
		"!limit 3h":                  api.RateLimited,
		"!error 401 invalid api key": api.Auth,
		"!stop max_tokens":           api.AgentError,
		"!stop refusal":              api.AgentError,
		"!retry 401 !retry 401 !retry 401 !sleep 1h": api.Auth,
	} {
		t.Run(script, func(t *testing.T) {
			r := newRig(t)
			result := r.run(api.RunRequest{Task: script, Agent: "cc"})
			r.wantFailed(result, code)
			r.wantDone(r.send(result.ID, "go on"), "go on")
			r.restart()
			r.wantFailed(r.now(result), code)
		})
	}
}

func TestTimeoutFailsTheTurnAndEndsTheProcess(t *testing.T) {
	r := newRig(t)
	result := r.run(api.RunRequest{Task: "!hang", Timeout: api.Duration(300 * time.Millisecond)})
	r.wantFailed(result, api.Timeout)
	equal(t, "the processes", r.processes(), 0)
}

func TestStopEndsEveryTurnAndKeepsThePartialAnswer(t *testing.T) {
	r := newRig(t)
	running := r.start(r.user, api.RunRequest{Task: "!say half way !sleep 1h"})
	queued := r.post(running.ID, api.SendRequest{Message: "later"})
	r.until("text", func() bool { return r.now(running).Step == "typing" })
	stopped := r.stop(running.ID)
	equal(t, "the outcome", string(stopped.State)+" "+string(stopped.StopReason)+" "+strings.TrimSpace(stopped.Text), "stopped aborted half way")
	equal(t, "the queued turn", r.now(queued).State, api.Stopped)
	equal(t, "the processes", r.processes(), 0)
	r.wantDone(r.send(running.ID, "!history"), "half way")
}

func TestStoppingAQueuedTurnSparesTheRunningOne(t *testing.T) {
	r := newRig(t)
	running := r.busy(r.user, api.RunRequest{})
	result, err := r.Stop(t.Context(), r.user, r.post(running.ID, api.SendRequest{Message: "later"}).Ref())
	must(t, err)
	equal(t, "the queued turn", result.State, api.Stopped)
	equal(t, "the running turn", r.now(running).State, api.Running)
}

func TestAgentsOwnRetryShowsAsItHappens(t *testing.T) {
	r := newRig(t)
	turn := r.start(r.user, api.RunRequest{Task: "!retry 429 !sleep 1h", Agent: "cc"})
	r.until("the retry", func() bool { return strings.Contains(r.now(turn).Step, "RATE_LIMITED") })
}

func TestNetworkFailureIsRetriedTwiceAtMost(t *testing.T) {
	r := newRig(t)
	result := r.ask("!error 0 connect ECONNREFUSED")
	r.wantFailed(result, api.Network)
	r.wantNotice(result, api.NoticeRetried, "attempt 2")
	equal(t, "the tries", strings.Count(r.send(result.ID, "!history").Text, "ECONNREFUSED"), 3)
}

func TestRetryContinuesTheConversation(t *testing.T) {
	r := newRig(t)
	result := r.ask("!tool build !next history !error 0 connect ECONNREFUSED")
	r.wantDone(result, "!tool build")
	r.wantNotice(result, api.NoticeRetried, "NETWORK")
}

func TestFallbackCarriesTheWorkAndPassesOverTheLimited(t *testing.T) {
	r := newRig(t)
	first := r.run(api.RunRequest{Task: "plan the shed", Fallback: []string{"two"}})
	result := r.send(first.ID, "build it !if ONE write shed.txt walls !if ONE usage 5 0 1 !if ONE limit 3h !message")
	r.wantDone(result, "plan the shed", "shed.txt", "build it")
	equal(t, "who finished", result.Agent, "two")
	r.wantNotice(result, api.NoticeFallback, "RATE_LIMITED")

	next := r.run(api.RunRequest{Task: "!env TWO", Fallback: []string{"two"}})
	r.wantDone(next, "1")
	r.wantNotice(next, api.NoticeFallback, "rate limited until")
	equal(t, "the agent without a fallback", r.ask("hello").Agent, "one")
	equal(t, "the agent once it has answered again", r.run(api.RunRequest{Task: "hello", Fallback: []string{"two"}}).Agent, "one")

	status, err := r.Status(r.user, api.StatusRequest{})
	must(t, err)
	for _, row := range status.Usage {
		equal(t, "the tokens of "+row.Agent, row.Usage.Tokens(), map[string]int64{"one": 6}[row.Agent])
	}
}

func TestFallbackIsToldWhatWasSaidDuringTheTurn(t *testing.T) {
	r := newRig(t)
	asking := r.run(api.RunRequest{Task: "!if ONE ask Which colour? !if ONE crash !message", Fallback: []string{"two"}})
	r.wantDone(r.send(asking.ID, "ochre"), "Which colour?\n</answer>\n<message>\nochre")
}

func TestFallbackTriesEachAgentOnce(t *testing.T) {
	r := newRig(t)
	result := r.run(api.RunRequest{Task: "!crash", Fallback: []string{"two"}})
	r.wantFailed(result, api.AgentExited)
	equal(t, "the last agent", result.Agent, "two")
}

func TestForkStartsFromCompletedTurnsOnly(t *testing.T) {
	r := newRig(t)
	source := r.run(api.RunRequest{Task: "review the shed", Agent: "cc", Role: "code-review"})
	native := r.run(api.RunRequest{Task: "!history", Fork: source.ID, Role: "implement"})
	equal(t, "the native fork", native.Agent+" "+string(native.Permission)+" "+strings.TrimSpace(native.Text), "cc workspace review the shed")

	inFlight := r.post(source.ID, api.SendRequest{Message: "unfinished !sleep 1h"})
	briefed := r.run(api.RunRequest{Task: "!message", Fork: inFlight.ID, Agent: "two"})
	r.wantDone(briefed, "review the shed")
	equal(t, "the role", briefed.Role, "code-review")
	equal(t, "the turn in flight being told", strings.Contains(briefed.Text, "unfinished"), false)
}

func TestForkIntoAnotherRoleTakesThatRolesEffort(t *testing.T) {
	r := newRig(t)
	r.write(r.paths.Config+"/roles/thinker.md", "---\ndescription: d\neffort: high\n---\nThink.")
	source := r.run(api.RunRequest{Task: "x", Agent: "cc", Model: "large", Effort: "low"})
	fork := r.run(api.RunRequest{Task: "x", Fork: source.ID, Role: "thinker"})
	equal(t, "the fork", fork.Agent+" "+fork.Model+" "+fork.Effort, "cc large high")
}

func TestSchemaIsCheckedAndRepairedOnce(t *testing.T) {
	r := newRig(t)
	schema := json.RawMessage(`{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`)
	repaired := r.run(api.RunRequest{Task: "!next say ```json\\n{\"n\": 2}\\n``` !say {\"n\": \"two\"}", Schema: schema})
	r.wantDone(repaired)
	equal(t, "the output", string(repaired.Output), `{"n":2}`)

	invalid := r.run(api.RunRequest{Task: "!next say still prose !next next say {\"n\": 3} !say prose", Schema: schema})
	r.wantFailed(invalid, api.OutputInvalid)
	equal(t, "the text", invalid.Text, "still prose")
}

func TestRefusalLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.write(filepath.Join(r.paths.Config, "roles", "picky.md"), "---\ndescription: d\nagent: two\nmodel: large\n---\nx")
	must(t, os.Mkdir(filepath.Join(r.dir, "source"), 0o700))
	for _, c := range []struct {
		request api.RunRequest
		code    api.Code
		part    string
	}{
		{api.RunRequest{Task: " "}, api.InvalidInput, "empty"},
		{api.RunRequest{Task: strings.Repeat("x", api.MaxMessage+1)}, api.LimitExceeded, "32"},
		{api.RunRequest{Task: "x", Agent: "tw"}, api.AgentNotFound, `"two"`},
		{api.RunRequest{Task: "x", Agent: "dsh"}, api.AgentUnavailable, "DeepSeek Harness"},
		{api.RunRequest{Task: "x", Fallback: []string{"nobody"}}, api.AgentNotFound, "nobody"},
		{api.RunRequest{Task: "x", Role: "explor"}, api.RoleNotFound, `"explore"`},
		{api.RunRequest{Task: "x", Role: "search_external", Agent: "api"}, api.InvalidInput, "mcp_servers"},
		{api.RunRequest{Task: "x", Cwd: "sourc"}, api.InvalidInput, `"source"`},
		{api.RunRequest{Task: "x", Permission: "root"}, api.InvalidInput, "readonly"},
		{api.RunRequest{Task: "x", Agent: "cc", Effort: "heroic"}, api.EffortUnsupported, "heroic"},
		{api.RunRequest{Task: "x", Name: "last"}, api.InvalidInput, "name"},
		{api.RunRequest{Task: "x", Fork: "parent"}, api.InvalidInput, "DeepSeek Harness"},
		{api.RunRequest{Task: "x", Role: "picky", Agent: "one", Strict: true}, api.InvalidInput, "large"},
		{api.RunRequest{Task: "x", Schema: json.RawMessage(`{"type": 3}`)}, api.InvalidInput, "schema"},
		{api.RunRequest{Task: "x", Schema: json.RawMessage(`{"anyOf": [{"$ref": "#"}]}`)}, api.InvalidInput, "back to itself"},
	} {
		_, err := r.try(r.user, c.request)
		r.wantRefusal(err, c.code, c.part)
	}
	left, _ := os.ReadDir(r.paths.Work(""))
	equal(t, "what is left", len(r.children())+r.processes()+len(left), 0)
}

func TestModelsUnknownRoleRunsReadOnly(t *testing.T) {
	r := newRig(t)
	result := r.wait(r.start(api.Caller{Dir: r.dir, Model: true}, api.RunRequest{Task: "x", Role: "explor", Permission: "workspace"}))
	equal(t, "the grant", result.Role+" "+string(result.Permission), "general readonly")
	r.wantNotice(result, api.NoticeUnknownRole, `"explore"`)
}
