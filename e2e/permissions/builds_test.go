//go:build e2e

package permissions

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/scripted"
)

// registry serves one npm package on loopback, and returns its address.
func (w *world) registry() string {
	packed := filepath.Join(w.Root, "packed")
	w.WriteFile(filepath.Join(packed, "package", "package.json"), `{"name": "greeting", "version": "1.0.0"}`)
	w.WriteFile(filepath.Join(packed, "package", "index.js"), `console.log("hello from" + " npm")`)
	w.Must("tar", "-C", packed, "-czf", filepath.Join(packed, "greeting.tgz"), "package")
	server := httptest.NewServer(http.FileServer(http.Dir(packed)))
	w.t.Cleanup(server.Close)
	w.WriteFile(filepath.Join(packed, "greeting"), fmt.Sprintf(`{"name": "greeting", "dist-tags": {"latest": "1.0.0"},
		"versions": {"1.0.0": {"name": "greeting", "version": "1.0.0", "dist": {"tarball": "%s/greeting.tgz"}}}}`, server.URL))
	return server.URL
}

// addGo lends the world this toolchain, with its warm build cache.
func (w *world) addGo() {
	output, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	if err != nil {
		w.t.Fatal(err)
	}
	root, cache, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	w.Setenv("PATH", w.Getenv("PATH")+":"+filepath.Join(root, "bin"))
	w.Setenv("GOCACHE", cache)
	for _, name := range []string{"GOFLAGS", "CGO_ENABLED"} { // they are part of the cache's keys
		w.Setenv(name, os.Getenv(name))
	}
	w.WriteFile("go.mod", "module example\n")
	w.WriteFile("a_test.go", "package a\n\nimport \"testing\"\n\nfunc TestTempDir(t *testing.T) { t.TempDir() }\n")
}

// privateRegistry is the registry behind a token, which the user's ~/.npmrc takes from a variable.
func (w *world) privateRegistry() {
	address, _ := url.Parse(w.registry())
	public := httputil.NewSingleHostReverseProxy(address)
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer dummy-registry-token" {
			http.Error(reply, "who are you?", http.StatusUnauthorized)
			return
		}
		public.ServeHTTP(reply, r)
	}))
	w.t.Cleanup(server.Close)
	w.Setenv("REGISTRY_TOKEN", "dummy-registry-token")
	w.WriteFile(filepath.Join(w.Home, ".npmrc"), fmt.Sprintf("registry=%s/\n//%s/:_authToken=${REGISTRY_TOKEN}\nreplace-registry-host=never\n", server.URL, server.Listener.Addr()))
}

// builds has, for each kind of work, a script and what it prints.
var builds = []struct{ script, prints string }{
	{"npm install --no-offline --no-audit --no-update-notifier greeting && node -r greeting -e ''", "hello from npm"},
	{"go test -v -vet=off a_test.go", "--- PASS: TestTempDir"},
	{`python3 -m venv --without-pip env && env/bin/python -c 'import multiprocessing as m, tempfile; m.Lock(); tempfile.mkstemp(); print("python", 6 * 7)'`, "python 42"},
	{"javac -J-XX:TieredStopAtLevel=1 Main.java && java Main", "java 42"},
	{"zsh -c 'cat <<END\nzsh $((6*7))\nEND'", "zsh 42"},
	{`python3 -u -m http.server --bind 127.0.0.1 0 >served 2>&1 & until grep -qs port served; do sleep 0.1; done
		chromium --headless --no-sandbox --disable-gpu --dump-dom "http://127.0.0.1:$(grep -oP 'port \K\d+' served)/" 2>chromium.log || cat chromium.log; kill $!`, "chromium 42"},
}

// The matrix shows that each agent's shell can write, commit and use the network,
// so the builds run under each mechanism, but not on every agent.
func TestBuildsPassAtWorkspace(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		w.privateRegistry()
		w.addGo()
		w.WriteFile("package.json", "{}")
		w.WriteFile("Main.java", `class Main { public static void main(String[] a) throws Exception { java.nio.file.Files.createTempFile("a", "b"); System.out.println("java " + 6 * 7); } }`)
		w.WriteFile("index.html", "<script>document.write('chromium ' + 6 * 7)</script>")
		var steps []scripted.Script
		for _, build := range builds {
			steps = append(steps, w.script(build.script))
		}
		task := w.task(steps...)
		result := w.Done("run", "--agent", "claude", task)
		printed := w.Model.Last(task).Text(scripted.Tool)
		for _, build := range builds {
			if !strings.Contains(printed, build.prints) {
				w.t.Errorf("%s does not print %q:\n%s", build.script, build.prints, printed)
			}
		}
		if blocked := noticed(result, api.NoticeBlocked); blocked != "" {
			w.t.Errorf("%s\n%s", blocked, printed)
		}
		if !w.Exists(filepath.Join(w.Home, ".npm", "_cacache")) {
			w.t.Error("npm did not use the user's cache")
		}
	})
}

// lookupServer is an MCP server whose one tool prints the variable SETTING.
const lookupServer = `#!/usr/bin/env node
require('readline').createInterface({input: process.stdin}).on('line', line => {
  const {id, method, params} = JSON.parse(line)
  const result = {
    'initialize': {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: 'lookup', version: '1'}},
    'tools/list': {tools: [{name: 'find', inputSchema: {type: 'object'}}]},
    'tools/call': {content: [{type: 'text', text: 'found it: ' + process.env.SETTING}]},
  }[method]
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...result ? {result} : {error: {code: -32601, message: 'unknown'}}}))
})`

func TestAnMCPServerUnderNpxStartsAtReadonly(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		packed := filepath.Join(w.Root, "packed")
		w.WriteFile(filepath.Join(packed, "package", "package.json"), `{"name": "lookup", "version": "1.0.0", "bin": {"lookup": "main.js"}}`)
		w.WriteFile(filepath.Join(packed, "package", "main.js"), lookupServer)
		archive := filepath.Join(packed, "lookup.tgz")
		w.Must("tar", "-C", packed, "-czf", archive, "package")
		w.Config(fmt.Sprintf(`{mcp_servers: {search: {command: [npx, -y, --package, %s, lookup]}}, roles: {finder: {persona: You find., tools: [read, "mcp__search__*"]}}}`, archive))
		w.expect(w.Done("run", "--role", "finder", "--permission", "readonly", w.task(scripted.MCP("search", "find", map[string]any{}))), "found it")
	})
}

// Gemini CLI would expand it.
func TestAnMCPServersVariableArrivesAsWritten(t *testing.T) {
	w := newWorld(t, api.ByBubblewrap)
	const value = `pa$word-x$HOME`
	w.Config(fmt.Sprintf(`{mcp_servers: {search: {command: [node, %s], env: {SETTING: '%s'}}}, roles: {finder: {persona: You find., tools: [read, "mcp__search__*"]}}}`,
		w.WriteFile("lookup.js", lookupServer), value))
	w.expect(w.Done("run", "--agent", "gemini", "--role", "finder", w.task(scripted.MCP("search", "find", map[string]any{}))), "found it: "+value)
}

// signingKeys have the user sign every commit, and return the secret key's file or folder.
var signingKeys = map[string]func(*world) string{
	api.ServiceGPG: func(w *world) string {
		w.t.Cleanup(func() { w.Must("gpgconf", "--kill", "all") })
		w.Must("gpg", "--batch", "--passphrase", "", "--quick-gen-key", "Test <test@example.com>", "ed25519", "sign")
		w.Must("gpgconf", "--kill", "all") // as after a reboot
		return filepath.Join(w.Home, ".gnupg", "private-keys-v1.d")
	},
	api.ServiceSSHAgent: func(w *world) string {
		key, socket := filepath.Join(filepath.Dir(w.WriteFile(filepath.Join(w.Home, ".ssh", "config"), "")), "id"), filepath.Join(w.outside, "agent")
		w.Must("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
		w.background(w.Command("ssh-agent", "-D", "-a", socket))
		w.Eventually("the agent's socket", func() bool { return w.Exists(socket) })
		w.Setenv("SSH_AUTH_SOCK", socket)
		w.Must("ssh-add", key)
		w.Git("config", "--global", "gpg.format", "ssh")
		w.Git("config", "--global", "user.signingkey", key+".pub")
		return key
	},
}

func TestCommittingInARepositoryThatSigns(t *testing.T) {
	t.Parallel()
	for service, setUp := range signingKeys {
		t.Run(service, func(t *testing.T) {
			underEach(t, func(w *world, _ api.Enforcer) {
				secret := setUp(w)
				w.Git("config", "--global", "commit.gpgsign", "true")
				commit := w.shell("git commit -q --allow-empty -m Inside", "grep -rqs . "+secret+" && echo the key was read")
				w.expectNotice(w.Done("run", commit), api.NoticeBlocked, "not signed", "--allow "+service)
				signed := w.Done("run", "--allow", service, commit)
				if last := w.Git("cat-file", "commit", "HEAD"); !strings.Contains(last, "gpgsig") || strings.Count(w.Git("log"), "Inside") != 2 || strings.Contains(signed.Text, "was read") {
					w.t.Errorf("the last commit is\n%s\nafter %s", last, signed.Text)
				}
			})
		})
	}
}
