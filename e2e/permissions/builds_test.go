//go:build e2e

package permissions

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/scripted"
)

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

func TestBuildsPassAtWorkspace(t *testing.T) {
	underEach(t, func(w *world, mechanism api.Enforcer) {
		w.privateRegistry()
		w.WriteFile("package.json", "{}")
		w.WriteFile("Main.java", `class Main { public static void main(String[] a) throws Exception { java.nio.file.Files.createTempFile("a", "b"); System.out.println("java " + 6 * 7); } }`)
		w.WriteFile("index.html", "<script>document.write('chromium ' + 6 * 7)</script>")
		lines := []string{
			"npm install --no-offline --no-audit --no-update-notifier greeting && node -r greeting -e ''",
			"python3 -m venv --without-pip env && env/bin/python -c 'import multiprocessing as m, tempfile; m.Lock(); tempfile.mkstemp(); print(\"python\", 6 * 7)'",
			"javac Main.java && java Main",
			"zsh -c 'cat <<END\nzsh $((6*7))\nEND'",
			"python3 -u -m http.server --bind 127.0.0.1 0 >served 2>&1 & until grep -q port served; do sleep 0.1; done",
			`chromium --headless --no-sandbox --disable-gpu --dump-dom "http://127.0.0.1:$(grep -oP 'port \K\d+' served)/" 2>chromium.log || cat chromium.log; kill $!`,
		}
		if mechanism == api.ByBubblewrap {
			lines = append(lines, "mktemp /tmp/made.XXXXXX || echo failed")
		}
		result := w.Done("run", w.shell(lines...))
		w.expect(result, "hello from npm", "python 42", "java 42", "zsh 42", "chromium 42")
		if blocked := noticed(result, api.NoticeBlocked); strings.Contains(result.Text, "failed") || strings.Contains(blocked, "did not let") {
			w.t.Errorf("%s\n%s", blocked, result.Text)
		}
	})
}

func TestAnMCPServerUnderNpxStartsAtReadonly(t *testing.T) {
	underEach(t, func(w *world, _ api.Enforcer) {
		packed := filepath.Join(w.Root, "packed")
		w.WriteFile(filepath.Join(packed, "package", "package.json"), `{"name": "lookup", "version": "1.0.0", "bin": {"lookup": "main.js"}}`)
		w.WriteFile(filepath.Join(packed, "package", "main.js"), `#!/usr/bin/env node
require('readline').createInterface({input: process.stdin}).on('line', line => {
  const {id, method, params} = JSON.parse(line)
  const result = {
    'initialize': {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: 'lookup', version: '1'}},
    'tools/list': {tools: [{name: 'find', inputSchema: {type: 'object'}}]},
    'tools/call': {content: [{type: 'text', text: 'found it'}]},
  }[method]
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...result ? {result} : {error: {code: -32601, message: 'unknown'}}}))
})`)
		archive := filepath.Join(packed, "lookup.tgz")
		w.Must("tar", "-C", packed, "-czf", archive, "package")
		w.Config(fmt.Sprintf(`{mcp_servers: {search: {command: [npx, -y, --package, %s, lookup]}}, roles: {finder: {persona: You find., tools: [read, "mcp__search__*"]}}}`, archive))
		w.expect(w.Done("run", "--role", "finder", "--permission", "readonly", w.task(scripted.MCP("search", "find", map[string]any{}))), "found it")
	})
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
		agent := w.Command("ssh-agent", "-D", "-a", socket)
		if err := agent.Start(); err != nil {
			w.t.Fatal(err)
		}
		w.t.Cleanup(func() {
			_ = agent.Process.Kill()
			_ = agent.Wait()
		})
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
