//go:build e2e

package e2e

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/client"
)

func TestWorktreeBelowAWorktree(t *testing.T) {
	t.Parallel()
	w := withFakeAgent(t)
	w.WriteFile("task.txt", "!write inner.txt kept")
	parent := w.Done("run", "--worktree", "!sh legate run --worktree --name inner - < task.txt")

	bounded := client.New(w.Paths, api.Caller{Dir: w.Dir, Ceiling: api.Workspace})
	defer bounded.Close()
	if _, err := bounded.Send(t.Context(), "inner", api.SendRequest{Message: "again", Env: w.Environ()}); err != nil {
		t.Errorf("a caller that may direct the parent cannot direct its child: %v", err)
	}
	inner := w.Done("wait", "inner")
	if refusal := w.Refusal("discard", parent.ID); refusal.Code != api.Conflict || !strings.Contains(refusal.Message, inner.ID) {
		t.Fatalf("got %+v", refusal)
	}
	w.Must("legate", "apply", inner.ID)
	w.Must("legate", "apply", parent.ID)
	w.Must("legate", "discard", parent.ID)
	if got := strings.TrimSpace(w.ReadFile("inner.txt")); got != "kept" {
		t.Errorf("the file holds %q", got)
	}
}

func TestReadOnlyChildCannotWriteItsWorktree(t *testing.T) {
	t.Parallel()
	w := withFakeAgent(t)
	result := w.Done("run", "--worktree", "--permission", "readonly", "!sh touch x 2>/dev/null || git log --oneline | wc -l")
	if diff := w.Must("legate", "diff", result.ID); strings.TrimSpace(result.Text) != "1" || diff != "" {
		t.Errorf("it answered %q and changed %q", result.Text, diff)
	}
}

// The JSON is public: it may grow, but not change.
func TestJSONOfDiffApplyAndDiscard(t *testing.T) {
	t.Parallel()
	w := withFakeAgent(t)
	id := w.Done("run", "--worktree", `!write a.txt one\n`).ID
	prints := func(command string, want map[string]any) {
		t.Helper()
		var got map[string]any
		w.JSON(&got, command, id)
		want["id"] = id
		for key, value := range want {
			if !reflect.DeepEqual(got[key], value) {
				t.Errorf("%s printed %s: %#v, want %#v", command, key, got[key], value)
			}
		}
	}
	prints("diff", map[string]any{"changed_files": []any{"a.txt"}, "diff": "diff --git a/a.txt b/a.txt\nnew file mode 100644\n" +
		"index 0000000..5626abf\n--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+one\n"})
	prints("apply", map[string]any{"changed_files": []any{"a.txt"}, "diff": nil})
	prints("diff", map[string]any{"changed_files": []any{}, "diff": nil})
	w.Done("send", id, "!write b.txt two")
	prints("discard", map[string]any{"changed_files": []any{"b.txt"}})
}

func withFakeAgent(t *testing.T) *harness.World {
	w := harness.New(t, nil)
	w.Config(fmt.Sprintf("default_agent: fake\nagents: {fake: {type: acp, command: [%q, acp]}}",
		harness.Build(t, "legate/internal/driver/drivertest/cmd/fakeagent")))
	return w
}
