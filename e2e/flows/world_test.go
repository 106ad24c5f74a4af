//go:build e2e

// Package flows tests flows through the real binary, in the sandbox, on real git.
package flows

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// newWorld has the built-in agent under each name, and no other agent.
func newWorld(t *testing.T, agents ...string) *harness.World {
	t.Parallel()
	w := harness.New(t, team)
	w.Setenv("PATH", "/usr/bin:/bin")
	for _, key := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY"} {
		w.Setenv(key, "")
	}
	for _, name := range agents {
		w.AddBuiltin(name)
		w.Config(fmt.Sprintf("agents: {%s: {model: scripted-model}}", name))
	}
	return w
}

var (
	commandInTask = regexp.MustCompile("run `([^`]*)`")
	bestAttempt   = regexp.MustCompile(`(?s).*# Attempt (\d).*?\+best`)
)

// team plays every part from the conversation alone, so that it goes on rightly after a crash.
func team(r *scripted.Request) scripted.Reply {
	said := r.Text(scripted.User)
	once := func(mark, command string) (scripted.Reply, bool) {
		return scripted.Do(r.Shell(command + "; echo " + mark + "$((1+1))")), !r.Said(scripted.Tool, mark+"2")
	}
	switch {
	case strings.Contains(said, "Pick the best"):
		return structured(r, `{"winner": `+bestAttempt.FindStringSubmatch(said)[1]+`, "reason": "It says so."}`)
	case strings.Contains(said, "Review the change made"):
		if reply, due := once("read", "cat answer.txt"); due {
			return reply
		}
		return structured(r, fmt.Sprintf(`{"approved": %t, "findings": "It lacks a comment."}`, r.Said(scripted.Tool, "# why")))
	case strings.Contains(said, "It lacks a comment") && !strings.Contains(said, "stubbornly"):
		if reply, due := once("fixed", `printf '42\n# why\n' > answer.txt`); due {
			return reply
		}
	case strings.Contains(said, "give up"):
		return scripted.Reply{Text: "FAILED: it is too hard."}
	}
	if command := commandInTask.FindStringSubmatch(said); command != nil {
		if reply, due := once("ran", command[1]); due {
			return reply
		}
	}
	return scripted.Reply{Text: "Did it."}
}

func structured(r *scripted.Request, answer string) scripted.Reply {
	if r.Offers("StructuredOutput") && !r.Said(scripted.Tool, "Structured output provided") { // Claude Code's own way to a schema.
		return scripted.Do(scripted.Call{Name: "StructuredOutput", Args: answer})
	}
	return scripted.Reply{Text: answer}
}

// childrenOf lists the latest turns of a flow's children.
func childrenOf(w *harness.World, flow string) []api.Result {
	var status api.Status
	w.JSON(&status, "status", "--limit", "1000")
	return slices.DeleteFunc(status.Children, func(c api.Result) bool { return c.Parent != flow })
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func fails(t *testing.T, result api.Result, code api.Code, words string) {
	t.Helper()
	if result.State != api.Failed || result.Error.Code != code || !strings.Contains(result.Error.Message, words) {
		t.Fatalf("got %s with %#v, want %s with %q", result.State, result.Error, code, words)
	}
}
