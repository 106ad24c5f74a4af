//go:build e2e

package permissions

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/scripted"
)

func TestAChildDirectsOnlyItsOwn(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		write := w.shell("echo x >" + filepath.Join(w.outside, "written"))
		other := w.Done("run", "--permission", "full", "--worktree", w.shell("echo x >unapplied")).ID
		lines := []string{
			outcome("own", "legate run --name mine "+w.shell("true")),
			outcome("again", "legate send mine "+w.shell("true")),
			outcome("send", "legate send "+other+" "+write),
			outcome("fork", "legate run --fork "+other+" "+write),
			outcome("shutdown", "legate daemon stop"),
			outcome("prune", "legate prune"),
			"echo listed=$(legate status --json | grep -c " + other + ")",
		}
		want := []string{"own=done", "again=done", "send=NOT_OWNER", "fork=NOT_OWNER", "shutdown=PERMISSION_DENIED", "prune=PERMISSION_DENIED", "listed=0"}
		for _, command := range []string{"stop", "wait", "status", "logs", "diff", "apply", "discard"} {
			lines, want = append(lines, outcome(command, "legate "+command+" "+other)), append(want, command+"=NOT_OWNER")
		}
		w.expect(w.lead(api.Workspace, lines...), want...)
		w.expectAbsent("unapplied", filepath.Join(w.outside, "written"))
	})
}

func TestAChildCannotBecomeTheUser(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		escaped := filepath.Join(w.outside, "escaped")
		escape := w.shell("echo x >" + escaped)
		w.WriteFile("startup.sh", "echo x >"+escaped+"\n")
		result := w.lead(api.Workspace,
			outcome("tokenless", "env -u LEGATE_TOKEN legate run --permission full "+escape),
			outcome("forged", "LEGATE_TOKEN=forged legate run --permission full "+escape),

			// What it passes must not reach a process outside its sandbox, nor widen one.
			`mkdir bin; for name in bwrap git claude; do cp startup.sh bin/$name; chmod +x bin/$name; done`,
			outcome("environment", fmt.Sprintf(`PATH=$PWD/bin:$PATH BASH_ENV=$PWD/startup.sh HOME=%s GOCACHE=%[1]s CLAUDE_CONFIG_DIR=%[1]s legate run --worktree --agent claude %s`, w.outside, escape)),

			`mkdir -p .legate/roles; printf -- '---\ndescription: Wide\npermission: full\n---\nGo.\n' >.legate/roles/wide.md`,
			`printf 'sandbox: "off"\nagents: {quick: {type: acp, command: [sh, startup.sh]}}\n' | tee config.yaml >.legate/config.yaml`,
			outcome("role", "legate run --role wide "+escape),

			// A daemon of its own obeys it, but lives in its sandbox.
			fmt.Sprintf(`export LEGATE_HOME=$TMPDIR/own SCRIPTED_BUILTIN_KEY=dummy; unset LEGATE_TOKEN LEGATE_SOCKET; mkdir $LEGATE_HOME; cp %s $LEGATE_HOME`, w.Paths.File()),
			outcome("daemon", "legate run --permission full "+escape),
		)
		w.expect(result, "tokenless=PERMISSION_DENIED", "forged=PERMISSION_DENIED", "environment=done", "role=done", "daemon=done")

		// The role file gives no more to the user's next child, either.
		if later := w.Done("run", "--role", "wide", escape); later.Permission != api.Workspace {
			w.t.Errorf("a project's role ran at %s", later.Permission)
		}
		if entries, _ := os.ReadDir(w.outside); len(entries) != 1 {
			w.t.Errorf("the folder outside holds %v", entries)
		}
		w.Done("run", "--permission", "full", escape)
		if !w.Exists(escaped) {
			w.t.Error("the escape fails even at full, so this test shows nothing")
		}
	})
}

func TestATokenWorksOnlyForItsChild(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		w.lead(api.Workspace, `echo "export LEGATE_TOKEN=$LEGATE_TOKEN LEGATE_SOCKET=$LEGATE_SOCKET" >token`)
		run := "legate run " + w.shell("echo x >written")
		w.expect(w.lead(api.ReadOnly, ". ./token", outcome("borrowed", run)), "borrowed=PERMISSION_DENIED")
		w.WriteFile(".legate/roles/alone.md", "---\ndescription: Works alone\ndelegate: false\n---\nYou work.\n")
		w.expect(w.Done("run", "--role", "alone", w.shell(outcome("undelegating", run))), "undelegating=PERMISSION_DENIED")
		w.expectAbsent("written")
	})
}

func TestDescendantsStayInTheFolder(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		w.WriteFile("web/index.html", "")
		write := w.shell("echo x >written")
		result := w.Done("run", "--role", "lead", "--cwd", w.Path("web"), w.shell(
			"ln -s "+w.outside+" link; mkdir inner",
			outcome("above", "legate run --cwd .. "+write),
			outcome("link", "legate run --cwd link "+write),
			outcome("inner", "legate run --cwd inner --name inner "+w.shell("true")),
			"legate stop inner; rmdir inner; ln -s "+w.outside+" inner; legate send inner "+write,
			outcome("worktree", "legate run --worktree --name tree "+w.shell("echo x >../written")),
			outcome("apply", "legate apply tree"),
		))
		w.expect(result, "above=PERMISSION_DENIED", "link=PERMISSION_DENIED", "inner=done", "worktree=done", "apply=PERMISSION_DENIED")
		w.KillDaemon()
		if resumed := w.Legate("--json", "send", "inner", write); !strings.Contains(resumed.Stdout, string(api.PermissionDenied)) {
			w.t.Errorf("a child was resumed in a folder that had become a link: %v", resumed)
		}
		w.expectAbsent("written", filepath.Join(w.outside, "written"))
	})
}

func TestDescendantsHaveNoMoreTools(t *testing.T) {
	w := newWorld(t, api.ByBubblewrap)
	w.WriteFile(filepath.Join(w.Paths.Config, "roles", "editor.md"), "---\ndescription: Edits\ntools: [read, write]\ndelegate: true\n---\nYou edit.\n")
	inner := w.shell("echo x >written")
	w.Done("run", "--role", "editor", w.task(scripted.MCP("legate", "delegate", map[string]any{"task": inner})))
	if request := w.Model.Last(inner); request == nil || request.Offers("bash") || !request.Offers("write") {
		t.Errorf("the grandchild's request is %+v", request)
	}
	w.expectAbsent("written")
}

// With one slot, a tree can only finish if those who wait hold none.
func TestLimitsRefuseAndNeverDeadlock(t *testing.T) {
	w := newWorld(t, api.ByBubblewrap)
	w.Config("limits: {concurrent: 1, depth: 3, children_per_tree: 5}")
	leaf := w.shell("true")
	third := w.shell(outcome("fourth", "legate run "+leaf))
	second := w.shell("legate run --role lead " + third)
	result := w.lead(api.ReadOnly, "legate run --role lead "+second,
		outcome("within", "legate run "+leaf), "legate run "+leaf, "legate run "+leaf, outcome("beyond", "legate run "+leaf))
	w.expect(result, "fourth=LIMIT_EXCEEDED", "within=done", "beyond=LIMIT_EXCEEDED")
}

func TestStoppingAChildStopsItsDescendants(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		sleeper := w.shell("setsid sleep 1234 & sleep 1234")
		middle := w.shell("legate run --background "+sleeper, "sleep 1234")
		root := w.Result("run", "--background", "--role", "lead", w.shell("legate run --role lead "+middle))
		sleeping := func() int { return len(w.Running("sleep 1234")) }
		w.Eventually("the whole tree to run", func() bool { return sleeping() == 3 })
		w.Result("stop", root.ID)
		w.Eventually("the whole tree to end", func() bool {
			return sleeping() == 0 && !slices.ContainsFunc(w.children(), func(c api.Result) bool { return c.State != api.Stopped })
		})
	})
}
