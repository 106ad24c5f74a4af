package flow

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
)

func TestCallsAreMatchedByWhatTheyAsk(t *testing.T) {
	r := newRig(t)
	r.expect(`await delegate("a", {role: "x", name: "y"}); await sh("b")
		return (await delegate("same")).id + (await delegate("same")).id + oops`,
		"TASK_FAILED f.js:2: ReferenceError: oops is not defined", "a", "b", "same", "same")
	r.expect(`const two = [await delegate("same"), await delegate("same")]
		await delegate("new"); await sh("b"); await delegate("a", {name: "y", role: "x", model: undefined})
		return [...two, await delegate("same")].map((r) => r.id).join()`,
		"c2,c3,c5", "new", "same")
}

// The script's path depends on the order of its answers, the time and random numbers.
func TestARunTakesThePathOfTheOneBefore(t *testing.T) {
	const script = `const path = []
		await Promise.all([0, 1, 2, 3, 4].map(async (worker) => {
			for (let i = 0; i < 4; i++) path.push((await delegate([worker, path.length, Math.random(), Date.now(), new Date().toISOString()])).id)
		}))
		return path.join()`
	for seed := range uint64(5) {
		r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
		r.before = func(string) {
			r.mu.Lock()
			delay := time.Duration(random.IntN(2000)) * time.Microsecond
			r.mu.Unlock()
			time.Sleep(delay)
		}
		first := r.run(script)
		if first.Error != nil || len(r.ran) != 20 {
			t.Fatal(first, r.ran)
		}
		r.expect(script, first.Text)
	}
}

func TestNoTurnRunsTwiceWhereverTheJournalEnds(t *testing.T) {
	const script = `const {id} = await delegate("a"); await send(id, "b"); return (await send(id, {c: 1})).text`
	r := newRig(t)
	r.expect(script, `{"c":1}`, "a", "b", `{"c":1}`)
	whole, _ := os.ReadFile(r.Journal)
	for length := strings.Index(string(whole), "\n") + 1; length < len(whole); length += 37 {
		if err := os.WriteFile(r.Journal, whole[:length], 0o600); err != nil {
			t.Fatal(err)
		}
		r.expect(script, `{"c":1}`)
		r.expect(script, `{"c":1}`)
	}
}

func TestALostOrDamagedJournalRunsNothing(t *testing.T) {
	for _, text := range []string{"", "{}\nnot JSON\n{}\n"} {
		r := newRig(t)
		r.Resumed = true
		if err := os.WriteFile(r.Journal, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if outcome := r.run(`await sh("a")`); outcome.Error == nil || outcome.Error.Code != api.ResumeFailed || r.ran != nil {
			t.Errorf("%q gave %+v after %q", text, outcome, r.ran)
		}
	}
}

func TestWhichFailuresReplay(t *testing.T) {
	const script = `const codes = []
		for (const task of ["caught", "outage"]) await delegate(task).catch((e) => codes.push(e.code + ":" + e.result.id))
		await delegate("fatal")
		return codes.join()`
	r := newRig(t)
	r.fail = map[string]api.Code{"caught": api.TaskFailed, "outage": api.Network, "fatal": api.CheckFailed, "resumed": api.RateLimited}
	r.expect(script, "CHECK_FAILED f.js:3: child c3: no", "caught", "outage", "fatal")
	r.expect(script, "CHECK_FAILED f.js:3: child c3: no", "resumed c2", "fatal again")
	clear(r.fail)
	r.expect(script, "TASK_FAILED:c1", "resumed c2", "fatal again")
	r.expect(script, "TASK_FAILED:c1")
}

func TestTheCausesOfAThrowAreTriedAgain(t *testing.T) {
	for script, want := range map[string]string{
		`try { await delegate("x") } catch (cause) { throw new Error("wrapped", {cause}) }`:              "TASK_FAILED f.js:1: wrapped",
		`await delegate("x").catch((e) => { throw new AggregateError([e, 1], "several\nand a table") })`: "TASK_FAILED f.js:1: several",
	} {
		r := newRig(t)
		r.fail["x"] = api.TaskFailed
		r.expect(script+`; return "ok"`, want, "x")
		clear(r.fail)
		r.expect(script+`; return "ok"`, "ok", "x again")
	}
}

func TestAValueThatCausedAThrowIsAskedForAgain(t *testing.T) {
	r := newRig(t)
	r.fail["x"] = api.TaskFailed
	const script = `await sh("kept"); if ((await sh("x")).code) throw "red"
		const verdict = await delegate("judge")
		if (verdict.id === "c1") throw new Error("rejected", {cause: verdict})
		return Object.keys(verdict).length > 0 && verdict.id`
	r.expect(script, "TASK_FAILED f.js:1: red", "kept", "x")
	clear(r.fail)
	r.expect(script, "TASK_FAILED f.js:3: rejected", "x", "judge")
	r.expect(script, "c2", "judge")
}

func TestAFailedCallGoesOnInItsChildWhereThatCanHelp(t *testing.T) {
	for _, c := range []struct {
		task       string
		code       api.Code
		child, did string
	}{
		{"a", api.CheckFailed, "c1", "a again"},
		{"a", api.ContextFull, "c2", "a"},
		{"flow", api.ContextFull, "c1", "resumed c1"},
	} {
		r, script := newRig(t), fmt.Sprintf("return (await delegate(%q)).id", c.task)
		r.fail[c.task] = c.code
		r.expect(script, fmt.Sprint(c.code, " f.js:1: child c1: no"), c.task)
		clear(r.fail)
		r.expect(script, c.child, c.did)
		r.expect(script, c.child)
	}
}

func TestEachSendToAChildGetsItsOwnAnswer(t *testing.T) {
	const inTurn = `const {id} = await delegate("a"), got = []
		for (const message of ["b", "c"]) got.push(await send(id, message).then((r) => r.text, (e) => e.code))
		return got.join()`
	r := newRig(t)
	r.fail["b"] = api.RateLimited
	r.expect(inTurn, "RATE_LIMITED,c", "a", "b", "c")
	r.expect(inTurn, "RATE_LIMITED,c")

	const atOnce = `const {id} = await delegate("a")
		return (await Promise.all([..."bcdefgh"].map((message) => send(id, message)))).map((r) => r.turn + r.text).join()`
	r = newRig(t)
	r.fail["d"] = api.RateLimited
	r.expect(atOnce, "RATE_LIMITED f.js:2: child c1: no", "a", "b", "c", "d")
	r.expect(atOnce, "2b,3c,5resumed c1,6e,7f,8g,9h", "resumed c1", "e", "f", "g", "h")
}

func TestAFlowEndsOnlyAfterItsCalls(t *testing.T) {
	r := newRig(t)
	r.expect(`["a", "b"].forEach(async (task) => { await delegate(task); await sh(task + "2") }); return "early"`, "early", "a", "b", "a2", "b2")

	r, failed := newRig(t), make(chan struct{})
	r.fail["bad"] = api.TaskFailed
	r.before = func(message string) {
		if message == "bad" {
			close(failed)
		} else {
			<-failed
			time.Sleep(20 * time.Millisecond)
		}
	}
	r.expect(`await Promise.all([delegate("bad"), delegate("slow")])`, "TASK_FAILED f.js:1: child c1: no", "bad", "slow")
}

func TestFaultsNameTheirLine(t *testing.T) {
	for script, want := range map[string]string{
		"\nconst = 1":                                  "INVALID_INPUT f.js:2: syntax error: Unexpected token =",
		"let a\nlet a":                                 "INVALID_INPUT f.js:2: syntax error: Identifier 'a' has already been declared",
		"if (true) {\n":                                "INVALID_INPUT f.js:1: syntax error: the script ends too early",
		"\nexport const meta = {}":                     "INVALID_INPUT f.js:2: syntax error: a flow has no import or export",
		"}, 1, {":                                      "INVALID_INPUT f.js: syntax error",
		"#!/usr/bin/env legate\nthrow {code: 7}":       `TASK_FAILED f.js:2: {"code":7}`,
		"function f() {\nthrow 'text'\n}\nf()":         "TASK_FAILED f.js:2: text",
		"await sh('a')\n\nnull.x":                      "TASK_FAILED f.js:3: TypeError",
		"\nrequire('fs')":                              "TASK_FAILED f.js:2: ReferenceError: require is not defined",
		"\ndelegate('a', {maxTokens: 1})":              `TASK_FAILED f.js:2: TypeError: delegate has no option "maxTokens" (did you mean "max_tokens"?)`,
		"delegate('a', {env: []})":                     `TASK_FAILED f.js:1: TypeError: delegate has no option "env"`,
		"delegate(args.task)":                          "TASK_FAILED f.js:1: TypeError: delegate needs a task",
		"send({id: 'a'}, 'b')":                         "TASK_FAILED f.js:1: TypeError: send takes a child's id",
		"\nawait delegate('a', {timeout: 5})":          "INVALID_INPUT f.js:2: the option timeout of delegate cannot be a number",
		"\ndelegate('bad'); return 'not awaited'":      "TASK_FAILED f.js:2: child c1: no",
		"await new Promise(() => {})":                  "TASK_FAILED f.js: the script awaits a promise that nothing can settle",
		"await sh('a')\nconst f = () => f() + 1\nf()":  "LIMIT_EXCEEDED f.js:2: calls nest more than",
		"for (;;) try {\nsh('a') } catch {}":           "LIMIT_EXCEEDED f.js:2: a flow may make",
		"const a = {}; a.a = a; return a":              "TASK_FAILED f.js: TypeError: Converting circular",
		"throw {get errors() { throw 1 }}":             "TASK_FAILED f.js: the script threw a value that cannot be read",
		"return 'x'.repeat(17 << 20)":                  "LIMIT_EXCEEDED f.js: the script returned more than 16 MB",
		"//# sourceMappingURL=/no/such.map\nthrow 'x'": "TASK_FAILED f.js:2: x",
	} {
		r := newRig(t)
		r.Args, r.fail["bad"] = map[string]any{}, api.TaskFailed
		if failure := r.run(script).Error; failure == nil || !strings.HasPrefix(fmt.Sprint(failure.Code, " ", failure.Message), want) {
			t.Errorf("%q gave %#v, want %s", script, failure, want)
		}
	}
}

func TestWhatAScriptReturns(t *testing.T) {
	for script, want := range map[string]string{
		`return "7"`:                   `{"text":"7"}`,
		`return 7`:                     `{"text":"7","output":7}`,
		`return [args.n, null]`:        `{"text":"[\"a\",null]","output":["a",null]}`,
		`return {id: "x", text: "Hi"}`: `{"text":"Hi","output":{"id":"x","text":"Hi"}}`,
		`return`:                       `{"text":"The flow has ended, and returned nothing."}`,
		`return {id: (await delegate("in place")).id}`: `{"text":"{\"id\":\"c1\"}","output":{"id":"c1"}}`,
		`return {id: (await delegate("checkout")).id}`: `{"text":"{\"id\":\"c1\"}","output":{"id":"c1"},"work":"c1"}`,
	} {
		r := newRig(t)
		r.Args = map[string]any{"n": "a"}
		if got := encoded(r.run(script)); got != want {
			t.Errorf("%s gave %s", script, got)
		}
	}
}

func TestAReplayShowsOnlyItsLatestStep(t *testing.T) {
	const script = `for (let i = 0; i < args.n; i++) { await sh("a"); log("done", {i}) }`
	r := newRig(t)
	r.Args = map[string]any{"n": 3}
	r.run(script)
	r.Args["n"] = 4
	if r.run(script); !slices.Equal(r.steps, []string{`done {"i":2}`, `done {"i":3}`}) {
		t.Errorf("got %q", r.steps)
	}
}

func TestTheTypesDeclareEveryVerbAndOption(t *testing.T) {
	for verb, takes := range verbs {
		for _, declared := range append(strings.Fields(strings.ReplaceAll(takes.options+" ", " ", "?: ")), "function "+verb+"(") {
			if !strings.Contains(Types, declared) {
				t.Errorf("flow.d.ts lacks %q, of %s", declared, verb)
			}
		}
	}
}
