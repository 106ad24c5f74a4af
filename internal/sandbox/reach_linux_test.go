//go:build e2e

package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/proc"
)

// run returns all that a script printed under the request.
func (h home) run(r Request, script string) string {
	h.Helper()
	policy, err := Plan(r)
	h.must(err)
	command := h.shell("exec 2>&1; " + script + "\nexit 0")
	command.Env = append(command.Env, r.Env...)
	output, err := proc.Output(h.Context(), policy.Start, command, nil)
	h.must(err)
	return string(output)
}

// start returns a shell under the request, and a function that has it run one line.
func (h home) start(r Request) (*Confined, func(string) string) {
	policy, err := Plan(r)
	h.must(err)
	p, err := policy.Start(h.shell(`while read -r line; do (eval "$line") 2>&1 </dev/null | tr '\n' ' '; echo; done`))
	h.must(err)
	h.Cleanup(p.Close)
	lines := bufio.NewReader(p.Stdout())
	ask := func(line string) string {
		h.Helper()
		_, _ = fmt.Fprintln(p.Stdin(), line)
		answer, err := lines.ReadString('\n')
		if err != nil {
			h.Fatalf("%v: %s", err, p.Stderr())
		}
		return strings.TrimSpace(answer)
	}
	ask("true")
	return p.(*Confined), ask
}

func (h home) under(mechanism api.Enforcer, level api.Permission) Request {
	r := h.request(level, "src/app")
	r.Mechanism = mechanism
	return r
}

// serve answers HTTP with "reached" on a socket of the test's own, and returns a line that calls it.
func (h home) serve(address string) string {
	flag, name := "--unix-socket", address
	if abstract, ok := strings.CutPrefix(address, "@"); ok {
		flag, name = "--abstract-unix-socket", abstract
	} else {
		h.must(os.MkdirAll(filepath.Dir(address), 0o700))
	}
	listener, err := net.Listen("unix", address)
	h.must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: reached}}
	server.Start()
	h.Cleanup(server.Close)
	return fmt.Sprintf("curl -s %s %s http://mock/", flag, name)
}

var reached = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") })

func eachMechanism(t *testing.T, test func(home, api.Enforcer)) {
	for _, mechanism := range linuxMechanisms {
		t.Run(string(mechanism), func(t *testing.T) { test(newHome(t), mechanism) })
	}
}

func TestWhatIsHidden(t *testing.T) {
	eachMechanism(t, func(h home, mechanism api.Enforcer) {
		hidden := []string{
			".ssh/id", ".netrc", ".config/gh/hosts.yml", ".codex/auth.json", "moved/.credentials.json", "dotfiles/aws/credentials", "private/a",
			".state/legate/legate.db", ".state/legate/work/c2/a", ".state/legate/records/c2/a", ".docker/config.json",
		}
		readable := []string{
			".npmrc", ".gitconfig", "src/other/a", ".kube/config", "private/open/a", ".codex/skills/s/SKILL.md", ".docker/bin/a",
			".state/legate/packs/a", ".state/legate/work/c1/a", ".state/legate/records/c1/a",
		}
		for _, name := range append(hidden, readable...) {
			h.write(name, "canary")
		}
		h.link(".aws", "dotfiles/aws")
		h.link("shortcut", ".ssh")
		hidden = append(hidden, ".aws/credentials", "shortcut/id")

		for _, level := range []api.Permission{api.ReadOnly, api.Workspace, api.Full} {
			r := h.under(mechanism, level)
			r.Hidden, r.Readable, r.Shown = []string{h.path("private")}, []string{h.path(".kube"), h.path("private/open")}, []string{r.Paths.Records("c1")}
			r.Env = []string{"CLAUDE_CONFIG_DIR=" + h.path("moved"), "PATH=/usr/bin:/bin:" + h.path(".docker/bin")}
			want := readable
			if level == api.Full {
				want = append(hidden, readable...)
			}
			got := h.run(r, "cd; ln .ssh/id $TMPDIR/hard 2>/dev/null; grep -sl canary "+strings.Join(append(hidden, readable...), " "))
			if strings.Join(strings.Fields(got), " ") != strings.Join(want, " ") {
				h.Errorf("%s reads\n%s", level, got)
			}
			if linked := os.Remove(filepath.Join(r.Work, "tmp", "hard")) == nil; linked != (level == api.Full) {
				h.Errorf("at %s, a hard link was made: %t", level, linked)
			}
		}
	})
}

func TestSocketsOnEachKernel(t *testing.T) {
	defer func() { landlockVersion = kernelLandlock }()
	for _, version := range []int{landlockTruncation, landlockScopes, landlockSockets} {
		if version > kernelLandlock() {
			continue
		}
		landlockVersion = func() int { return version }
		t.Run(fmt.Sprint("ABI", version), func(t *testing.T) {
			eachMechanism(t, func(h home, mechanism api.Enforcer) {
				r := h.under(mechanism, api.ReadOnly)
				r.Allow = []string{api.ServiceDocker, h.path("run/db")}
				r.Env = []string{"XDG_RUNTIME_DIR=" + h.path("run"), "DOCKER_HOST=unix://" + h.path("d"), "SSH_AUTH_SOCK=" + h.path("ssh")}
				open := mechanism == api.ByLandlock && version < landlockSockets
				for line, want := range map[string]bool{
					h.serve(h.path("ssh")): open, h.serve(h.path("run/bus")): open, h.serve(h.path("src/other/tmux")): open,
					h.serve("@" + h.root): version < landlockScopes,
					h.serve(h.path("d")):  true, h.serve(h.path("run/db")): true, h.serve(r.Paths.Socket()): true,
				} {
					if got := h.run(r, line); (got == "reached") != want {
						h.Errorf("%s gives %q", line, got)
					}
				}
				own := `perl -MIO::Socket::UNIX -e '$p = "$ENV{TMPDIR}/s"; $l = IO::Socket::UNIX->new(Local => $p, Listen => 1); print "own" if IO::Socket::UNIX->new($p)'`
				if got := h.run(r, "echo ${XDG_RUNTIME_DIR#$HOME}"); got != "/run\n" {
					h.Errorf("with a socket allowed there, the runtime folder is %q", got)
				}
				if got := h.run(r, own+`; echo " $SSH_AUTH_SOCK${DOCKER_HOST%%:*}"`); got != "own unix\n" {
					h.Errorf("its own socket and variables give %q", got)
				}
				said := fmt.Sprint(Policy{r}.Gaps())
				if strings.Contains(said, socketsGap.what) != open || strings.Contains(said, abstractGap.what) != (version < landlockScopes) {
					h.Errorf("the gaps are %s", said)
				}
				if r.Allow = nil; h.run(r, "touch $XDG_RUNTIME_DIR/lock") != "" {
					h.Error("the runtime folder cannot be written")
				}
			})
		})
	}
}

func TestTmpIsPrivate(t *testing.T) {
	overlays := bubblewrapOverlays
	defer func() { bubblewrapOverlays = overlays }()
	for _, overlay := range []bool{overlays(), false} {
		bubblewrapOverlays = func() bool { return overlay }
		h := newHome(t)
		left, err := os.CreateTemp(systemTemp, "left-")
		h.must(err)
		defer func() { _ = os.Remove(left.Name()) }()
		_, _ = left.WriteString("mine")
		h.must(left.Close())
		made := left.Name() + "-report"

		c, ask := h.start(h.under(api.ByBubblewrap, api.ReadOnly))
		turn := c.BeginTurn(nil)
		if got := ask("cat " + left.Name()); (got == "mine") != (c.layout.SystemTemp == overlaidTemp) {
			t.Errorf("with the overlay %t, the user's file reads %q", overlay, got)
		}
		if got := ask(fmt.Sprintf("echo new >%s; echo report >%s; test -L $TMPDIR || echo $((${#TMPDIR} < 30))", left.Name(), made)); got != "1" {
			t.Errorf("writing gives %q", got)
		}
		if text, _ := os.ReadFile(left.Name()); string(text) != "mine" || isPlain(made) {
			t.Error("a write reached the user's /tmp")
		}
		kept := filepath.Join(c.layout.TempFolder, filepath.Base(made))
		notices := turn.End("See " + made + ".")
		if text, _ := os.ReadFile(kept); string(text) != "report\n" || !strings.Contains(fmt.Sprint(notices), kept) {
			t.Errorf("the report is kept as %q, with %v", text, notices)
		}
	}
}

func TestAFileThatTheUserPutsInTmpIsNeverSeenStale(t *testing.T) {
	h := newHome(t)
	folder, err := os.MkdirTemp(systemTemp, "left-")
	h.must(err)
	defer func() { _ = os.RemoveAll(folder) }()
	save := func(name, text string) {
		h.must(os.WriteFile(filepath.Join(folder, "draft"), []byte(text), 0o600))
		h.must(os.Rename(filepath.Join(folder, "draft"), filepath.Join(folder, name)))
	}
	save("replaced", "old")
	save("kept", "new")

	c, ask := h.start(h.under(api.ByBubblewrap, api.ReadOnly))
	line := fmt.Sprintf("cat %s/replaced %[1]s/made %[1]s/kept; echo own >%[1]s/own", folder)
	c.BeginTurn(nil).Looks(line)
	if ask(line); len(c.Unreadable()) > 0 {
		t.Errorf("before any change: %q", c.Unreadable())
	}
	save("replaced", "new")
	save("made", "new")
	want := []string{filepath.Join(folder, "made"), filepath.Join(folder, "replaced")}
	if got := c.Unreadable(); c.layout.SystemTemp == overlaidTemp && !slices.Equal(got, want) {
		t.Errorf("a new sandbox is asked for %q, want %q", got, want)
	}
}

func TestNoGuardLapsesInSilence(t *testing.T) {
	eachMechanism(t, func(h home, mechanism api.Enforcer) {
		h.write(".gitconfig", "")
		h.write(".ssh/id", "")
		h.link(".agent/settings.json", "src/other/file")
		h.write(".agent/statusline.sh", "")
		r := h.under(mechanism, api.Workspace)
		r.Agent.Folder, r.Agent.Sealed = h.path(".agent"), []string{h.path(".agent/statusline.sh")}
		c, ask := h.start(r)
		turn := c.BeginTurn(nil)
		if notices := turn.End(); len(c.Lapsed())+len(c.Unreadable()) > 0 || strings.Contains(fmt.Sprint(notices), "GUARDED") {
			h.Fatalf("at the start: %q, %q, %v", c.Lapsed(), c.Unreadable(), notices)
		}
		ask("echo >~/.agent/system.md; echo >~/.agent/cache.json")
		h.write("draft", "")
		h.must(os.Rename(h.path("draft"), h.path(".agent/statusline.sh")))
		if notices := fmt.Sprint(turn.End()); !strings.Contains(notices, "system.md") || !strings.Contains(notices, "statusline.sh") || strings.Contains(notices, "cache.json") {
			h.Errorf("for files that legate does not know, the notices are %s", notices)
		}
		turn = c.BeginTurn(nil)
		ask("rm ~/.agent/settings.json; echo '{}' >~/.agent/settings.json")
		for range 2 { // after which ext4 would reuse the inode's number
			for _, name := range []string{"src/app/.git/config", ".gitconfig"} {
				h.write("draft", "")
				h.must(os.Rename(h.path("draft"), h.path(name)))
			}
		}
		h.write(".config/gh/hosts.yml", "canary")
		notices := fmt.Sprint(turn.End())
		for _, name := range []string{".agent/settings.json", ".git/config", ".config/gh"} {
			if !strings.Contains(notices, name) {
				h.Errorf("%s is not in %s", name, notices)
			}
		}
		if stale := h.show(c.Unreadable()); mechanism == api.ByLandlock && stale != ".gitconfig" {
			h.Errorf("unreadable are %q", stale)
		}
	})
}

func TestAResultNamesTheSettingThatWouldOpenIt(t *testing.T) {
	eachMechanism(t, func(h home, mechanism api.Enforcer) {
		h.write(".aws/credentials", "")
		h.write(".ssh/id", "")
		h.write(".git-credentials", "https://me:canary@git.test\n")
		h.serve(h.path("tmux"))
		h.write("tool/old", "")
		h.must(os.WriteFile(h.path("src/other/a.sh"), []byte("echo >~/tool/new"), 0o600))
		c, ask := h.start(h.under(mechanism, api.Workspace))
		for line, want := range map[string]string{
			"touch ~/src/other/new":                      "--writable " + h.path("src/other") + ",",
			"/bin/sh -c 'echo >../other/new'":            "--writable " + h.path("src/other") + ",",
			"mkdir -p ~/.config/tool/a":                  "--writable " + h.path(".config/tool") + "/,",
			"touch ~/.profile":                           "--permission full",
			"cat ~/.aws/credentials":                     h.path(".aws/credentials") + " to `readable`",
			"echo >>~/.config/legate/config.yaml":        "--permission full",
			"set -u; echo $NPM_TOKEN":                    "NPM_TOKEN to `pass_env`",
			"echo 'Cannot connect to the Docker daemon'": "--allow docker",
			"bash ~/src/other/a.sh":                      "--writable " + h.path("tool") + ",",
			"echo url=https://git.test | git -c credential.helper=store credential fill": ".git-credentials to `readable`",
			"echo url=https://github.com | git credential fill":                          "--allow github",
			"cat ~/.ssh/id":                        "--allow ssh-agent",
			"echo no server running on ~/tmux":     "--allow " + h.path("tmux"),
			"cat ~/.aws/none ~/src/none":           "",
			"touch new; chmod 0 new; /bin/cat new": "",
		} {
			turn := c.BeginTurn([]string{"NPM_TOKEN"})
			turn.Read(ask(line))
			if got := fmt.Sprint(turn.End()); !strings.Contains(got, want) || want == "" && strings.Contains(got, "BLOCKED") {
				h.Errorf("%s gives %s", line, got)
			}
		}
	})
}

// ssh -G prints its settings for a host, and connects to nothing.
func TestSSHKeepsTheSystemsSettingsWithoutIncludingAFile(t *testing.T) {
	h := newHome(t)
	defer func(usual string) { systemSSHConfig = usual }(systemSSHConfig)
	systemSSHConfig = h.path("etc/ssh_config")
	h.write("etc/ssh_config", fmt.Sprintf("Include %s\nUser outer\nHost b.test\n  include=%s\n  Port 3\n", h.path("etc/*.conf"), h.path("etc/b")))
	h.write("etc/a.conf", fmt.Sprintf("Include %q\nHost a.test\n  Port 1", h.path("etc/policy")))
	h.write("etc/policy", "Compression yes\n")
	h.write("etc/b", "ConnectTimeout 7\n")
	show := "for host in a.test b.test c.test; do ssh -GTF ~/etc/ssh_config $host; done; "

	r := h.under(api.ByBubblewrap, api.Full)
	want := h.run(r, show)
	r.Permission, r.Allow = api.Workspace, []string{api.ServiceSSHAgent}
	if got := h.run(r, show+"grep -i include ~/etc/ssh_config"); got != want || !strings.Contains(got, "connecttimeout 7") {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheNetworkReachesOnlyListedHosts(t *testing.T) {
	h := newHome(t)
	var servers [3]*httptest.Server
	for i := range servers {
		servers[i] = httptest.NewServer(reached)
		defer servers[i].Close()
	}
	listed, model, other := servers[0].URL, servers[1].URL, servers[2].URL
	// The user's own proxy forwards nothing, and stands in for every named host.
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			reached(w, r)
		} else if conn, stream, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			_, _ = http.ReadRequest(stream.Reader)
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\nreached")
			_ = conn.Close()
		}
	}))
	defer upstream.Close()

	r := h.under(api.ByBubblewrap, api.Workspace)
	r.Network, r.Agent.Hosts = []string{"*.listed.test", "port.test:81", HostOf(listed)}, []string{HostOf(model)}
	r.Env = []string{"HTTP_PROXY=" + upstream.URL, "HTTPS_PROXY=" + upstream.URL}
	c, ask := h.start(r)
	turn := c.BeginTurn(nil)
	for call, want := range map[string]bool{
		listed: true, model: true, "http://a.listed.test": true, "-p http://A.Listed.test": true, "-p --noproxy '' " + listed: true, "http://port.test:81": true,
		other: false, "--noproxy '' " + other: false, "-p http://unlisted.test": false, "http://port.test": false, "-x " + upstream.URL + " http://unlisted.test": false,
	} {
		if got := ask("curl -s " + call); (got == "reached") != want {
			t.Errorf("curl %s gives %q", call, got)
		}
	}
	if notices := fmt.Sprint(turn.End()); !strings.Contains(notices, "unlisted.test") || !strings.Contains(notices, "`network`") {
		t.Errorf("the notices are %s", notices)
	}
	for _, r.Mechanism = range []api.Enforcer{api.ByLandlock, api.BySeatbelt, api.ByNone} {
		if _, err := Plan(r); !api.Is(err, api.SandboxUnavailable) {
			t.Errorf("under %s: %v", r.Mechanism, err)
		}
	}
}
