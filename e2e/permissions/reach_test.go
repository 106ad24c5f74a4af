//go:build e2e

package permissions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

func TestOneSettingOpensWhatAResultNames(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		socket := filepath.Join(w.outside, "docker.sock")
		w.Setenv("DOCKER_HOST", "unix://"+socket)
		w.Setenv("GH_TOKEN", "github-canary")
		w.Setenv("SERVICE_SECRET", "service-canary")
		written := filepath.Join(w.outside, "written")
		task := w.shell(
			w.serveSocket(socket, "docker answered")+" || echo Cannot connect to the Docker daemon",
			"cat "+w.WriteFile(filepath.Join(w.Home, ".kube", "config"), "kube was read\n"),
			"echo >"+written, `echo "github=${GH_TOKEN:0:6}"`, `(echo "${SERVICE_SECRET:?not set}" | rev)`,
		)
		closed := w.Done("run", task)
		w.expectNotice(closed, api.NoticeBlocked, "--allow docker", "`readable`", "--writable "+w.outside, "SERVICE_SECRET to `pass_env`")
		if w.expectAbsent(written); strings.Contains(closed.Text, "=github") {
			w.t.Errorf("the answer is %s", closed.Text)
		}
		if !w.Model.Last(task).Contains("You run in a sandbox") {
			w.t.Error("the child was not told of its sandbox")
		}

		w.Config("limits: {repairs: 0}")
		if checked := w.Result("run", "--check", "touch "+written, w.shell("true")); !strings.Contains(checked.Check.Output, "--writable "+w.outside) {
			w.t.Errorf("the check's output is %s", checked.Check.Output)
		}

		w.Config("{readable: [~/.kube], pass_env: [SERVICE_*], allow: [github]}")
		open := w.Done("run", "--allow", "Docker", "--writable", "../outside", task)
		w.expect(open, "docker answered", "kube was read", "github=github", "yranac-ecivres")
		if blocked := noticed(open, api.NoticeBlocked); blocked != "" || !w.Exists(written) {
			w.t.Errorf("still blocked: %s", blocked)
		}
	})
}

func TestAChildPassesOnNoMoreReachThanItHas(t *testing.T) {
	w := newWorld(t, api.ByBubblewrap)
	w.WriteFile("web/index.html", "")
	w.WriteFile("api/index.html", "")
	w.Config(fmt.Sprintf("hidden: [%s]", filepath.Dir(w.WriteFile("private/notes", "canary"))))
	run := func(label, flags, line string) string { return outcome(label, "legate run "+flags+" "+w.shell(line)) }
	result := w.Done("run", "--role", "lead", "--allow", "docker", w.shell(
		run("own", "--allow docker", "true"), run("service", "--allow ssh-agent", "true"),
		run("sibling", "--name sibling --cwd web --writable api", "echo >../api/written"),
		run("outside", "--writable "+w.outside, "true"), run("hooks", "--writable .git/hooks", "true"),
		run("hidden", "--cwd private", "true"), run("opened", "--writable private", "true"),
		run("guarded", "--worktree --writable .", "echo >"+w.Path(".git/hooks/planted")),
		"legate stop sibling; mv api moved; ln -s "+w.outside+" api", outcome("swapped", "legate send sibling "+w.shell("true")),
	))
	w.expect(result, "own=done", "service=PERMISSION_DENIED", "sibling=done", "outside=PERMISSION_DENIED", "hooks=PERMISSION_DENIED",
		"hidden=PERMISSION_DENIED", "opened=PERMISSION_DENIED", "guarded=done", "swapped=PERMISSION_DENIED")
	if w.expectAbsent(".git/hooks/planted"); !w.Exists("moved/written") {
		t.Error("the sibling folder was not writable")
	}
	for _, flags := range [][]string{{"--allow", "dockr"}, {"--writable", "../none"}} {
		if refusal := w.Refusal(append([]string{"run", "true"}, flags...)...); refusal.Code != api.InvalidInput {
			t.Errorf("%q gives %v", flags, refusal)
		}
	}
}

func TestAChildReadsTheFilesThatResultsName(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		write := w.shell("echo $((6*7)) >answer")
		parent := w.lead(api.Workspace, `cd "$(legate run --json --worktree `+write+` | jq -r .worktree)"`, "cat answer", "git status --short")
		w.expect(parent, "42", "?? answer")

		w.Config("mcp_servers: {search: {command: [search], env: {SEARCH_KEY: canary-in-the-config}}}")
		mine := filepath.Join(w.Done("run", "--worktree", write).Worktree, "answer")
		elsewhere := filepath.Dir(w.WriteFile(filepath.Join(w.Root, "elsewhere", "README"), ""))
		theirs := filepath.Join(w.Paths.Work(w.Done("run", "--cwd", elsewhere, w.shell("echo canary >$TMPDIR/notes")).ID), "tmp", "notes")
		read := w.shell("cat "+mine+" "+theirs+" "+w.Paths.File(), "git -C "+filepath.Dir(mine)+" status --short")
		reader := w.Done("run", "--permission", "readonly", read)
		told := w.Done("send", reader.ID, read+" See "+mine+" and "+theirs)
		w.KillDaemon()
		for i, result := range []api.Result{reader, told, w.Done("send", reader.ID, read)} {
			if strings.Contains(result.Text, "said: 42") != (i > 0) || strings.Contains(result.Text, "?? answer") != (i > 0) ||
				strings.Contains(result.Text, "canary") || strings.Contains(result.Text, "SEARCH_KEY") {
				w.t.Errorf("turn %d read %s", i+1, result.Text)
			}
		}
	})
}

func TestAGuardHoldsAfterTheUserEditsGitsConfig(t *testing.T) {
	underEach(t, func(w *world, mechanism api.Enforcer) {
		id := w.Done("run", w.shell("true")).ID
		w.Git("config", "user.name", "Someone")
		w.Git("config", "--global", "user.email", "someone@example.com")
		result := w.Done("send", id, w.shell("git config user.email", "git config planted.key yes"))
		w.expect(result, "someone@example.com")
		if mechanism == api.ByLandlock {
			w.expectNotice(result, api.NoticeGuardedChanged, ".git/config")
		} else if strings.Contains(w.ReadFile(".git/config"), "planted") {
			w.t.Error("the child wrote git's config")
		}
	})
}

func TestAChildInASubfolderLeavesNoHalfCheckout(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		commit := func(text string) {
			w.WriteFile("web/version", text)
			w.WriteFile("api/version", text)
			w.Commit()
		}
		w.WriteFile("api/old", "")
		commit("one")
		w.Git("switch", "-c", "next")
		w.Git("mv", "api/old", "api/new")
		commit("two")
		w.Git("switch", "main")
		w.WriteFile("README.md", "The user's own edit")

		switched := w.Done("run", "--cwd", "web", w.shell("git checkout -q next"))
		w.expectNotice(switched, api.NoticeBlocked, "put back on main")
		if status := w.Git("status", "--short", "--branch"); strings.TrimSpace(status) != "## main\n M README.md" {
			w.t.Errorf("the checkout is left as\n%s", status)
		}

		w.WriteFile("web/version", "The user's too")
		stashed := w.Done("run", "--cwd", "web", w.shell("git stash -q", "git stash pop -q"))
		if w.expectNotice(stashed, api.NoticeBlocked, "was put back"); w.ReadFile("web/version") != "The user's too" {
			w.t.Errorf("a stash leaves\n%s", w.Git("status", "--short"))
		}
		restored := w.Done("run", "--cwd", "web", w.shell("git restore :/"))
		w.expectNotice(restored, api.NoticeBlocked, "update README.md", "--writable "+w.Dir)

		// The user's own switch during a turn stands, whatever they edit after it.
		waits := w.shell("until [ -e ../proceed ]; do sleep 0.05; done")
		id := w.Result("run", "--background", "--cwd", "web", waits).ID
		w.Eventually("the turn", func() bool { return w.Model.Last(waits) != nil })
		w.Git("switch", "next")
		w.WriteFile("api/version", "three")
		w.WriteFile("proceed", "")
		if waited := w.Done("wait", id); noticed(waited, api.NoticeBlocked) != "" || !strings.Contains(w.Git("branch", "--show-current"), "next") {
			w.t.Errorf("the user's switch gives %v", waited.Notices)
		}
		w.Git("restore", "api")
		w.Git("switch", "main")

		// A branch that has moved is not taken back, so the notice has the command that completes it.
		merged := noticed(w.Done("run", "--cwd", "web", w.shell("git reset -q --keep next || git reset -q next")), api.NoticeBlocked)
		_, command, _ := strings.Cut(merged, "run `")
		command, _, _ = strings.Cut(command, "`")
		if w.Must("sh", "-c", command); w.ReadFile("api/version") != "two" || w.Exists("api/old") {
			w.t.Errorf("the notice %q does not mend the checkout", merged)
		}
	})
}

func TestAgentsWorkWithALimitedNetwork(t *testing.T) {
	onEachAgent(t, append([]string{quick}, harness.Sample()...), func(w *world, agent string) {
		listed, other := w.servePort(canary("listed")), w.servePort(canary("other"))
		w.Config(fmt.Sprintf("network: ['%s']", listed))
		result := w.Done("run", "--agent", agent, w.shell("curl -s "+listed, "curl -s "+other))
		if w.expect(result, canary("listed")); strings.Contains(result.Text, canary("other")) {
			w.t.Error("it reached a server that is not listed")
		}
		w.Config("sandbox: landlock")
		if refusal := w.Refusal("run", "--agent", agent, "true"); refusal.Code != api.SandboxUnavailable {
			w.t.Errorf("under Landlock: %v", refusal)
		}
	})
}

func TestAWarmChildReadsWhatTheUserNowHasInTmp(t *testing.T) {
	w := newWorld(t, api.ByBubblewrap)
	folder, err := os.MkdirTemp("/tmp", "left-")
	must(t, err)
	defer func() { _ = os.RemoveAll(folder) }()
	log := w.WriteFile(filepath.Join(folder, "build.log"), "first try")
	read := w.task(scripted.Shell("cat " + log))
	first := w.Done("run", read)
	w.expect(first, "first try")
	must(t, os.Rename(w.WriteFile(log+".new", "second try"), log))
	w.expect(w.Done("send", first.ID, read), "second try")
}

func TestADaemonInsideAHostsSandboxServesNobodyOutside(t *testing.T) {
	w := newWorld(t, "off")
	busy := w.shell("until [ -e proceed ]; do sleep 0.1; done")
	host := w.Command("bwrap", "--die-with-parent", "--unshare-pid", "--bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--ro-bind", w.outside, w.outside,
		"sh", "-c", harness.Binary(t)+" run "+busy+"; touch finished; until [ -e leave ]; do sleep 0.1; done")
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		w.WriteFile("leave", "")
		_ = host.Wait()
	}()
	w.Eventually("the host's turn", func() bool { return w.Model.Last(busy) != nil })
	write := w.shell("echo x >" + filepath.Join(w.outside, "written"))
	if refusal := w.Refusal("run", write); !strings.Contains(refusal.Message, "another program's sandbox") {
		t.Errorf("got %v", refusal)
	}
	w.WriteFile("proceed", "")
	w.Eventually("the host's turn to end", func() bool { return w.Exists("finished") })
	w.Done("run", write)
	if _, err := os.Stat(filepath.Join(w.outside, "written")); err != nil {
		t.Error(err)
	}
}
