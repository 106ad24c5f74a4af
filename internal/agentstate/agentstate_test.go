//go:build unix

package agentstate

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/product"
)

type rig struct {
	State
	t *testing.T
}

func newRig(t *testing.T, agent string, mechanism api.Enforcer) rig {
	home := t.TempDir()
	return rig{State{
		Product: product.Named(agent), Mechanism: mechanism, Home: home, Dir: "/src/app", Project: "/src/app",
		Work: filepath.Join(home, "work"), Private: filepath.Join(home, "private"),
	}, t}
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) path(name string) string { return filepath.Join(r.Home, name) }

func (r rig) write(name, text string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.must(os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r rig) expect(texts map[string]string) {
	r.t.Helper()
	for name, want := range texts {
		if got, _ := os.ReadFile(r.path(name)); string(got) != want {
			r.t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestAChildChangesOnlyItsOwnConversation(t *testing.T) {
	r := newRig(t, "claude", api.ByBubblewrap)
	const user, child = ".claude/projects/-src-app/", "private/claude/projects/-src-app/"
	for _, name := range []string{"resumed-1.jsonl", "forked-12.jsonl", "another-1.jsonl", "memory/MEMORY.md"} {
		r.write(user+name, "before")
	}
	r.must(r.Prepare(Origin{Resume: "resumed-1", Fork: "forked-12"}))
	r.expect(map[string]string{child + "resumed-1.jsonl": "before", child + "forked-12.jsonl": "before", child + "memory/MEMORY.md": "before", child + "another-1.jsonl": ""})

	for _, name := range []string{"resumed-1.jsonl", "forked-12.jsonl", "another-1.jsonl", "memory/MEMORY.md", "planted-1.jsonl"} {
		r.write(child+name, "after")
	}
	r.must(r.Publish("resumed-1"))
	r.must(r.Publish("*********"))
	r.expect(map[string]string{
		user + "resumed-1.jsonl": "after", user + "forked-12.jsonl": "before", user + "another-1.jsonl": "before", user + "memory/MEMORY.md": "before", user + "planted-1.jsonl": "",
	})
}

func TestTheNewerCopyWinsOnceALinkIsBroken(t *testing.T) {
	r := newRig(t, "gemini", api.ByBubblewrap)
	const name = "tmp/app/chats/session-1-abcdefgh.jsonl"
	r.write("private/gemini/"+name, "one")
	r.write("private/gemini/tmp/app/.project_root", "/src/app")
	r.must(r.Publish("abcdefgh-1234"))
	r.expect(map[string]string{".gemini/" + name: "one", ".gemini/tmp/app/.project_root": "/src/app"})

	r.must(os.Remove(r.path(".gemini/" + name)))
	r.write(".gemini/"+name, "the user went on")
	r.must(os.Chtimes(r.path(".gemini/"+name), time.Time{}, time.Now().Add(time.Hour)))
	r.must(r.Publish("abcdefgh-1234"))
	r.must(r.Prepare(Origin{Resume: "abcdefgh-1234"}))
	r.expect(map[string]string{".gemini/" + name: "the user went on", "private/gemini/" + name: "the user went on"})
}

func TestAChildsLinksLeadNowhere(t *testing.T) {
	r := newRig(t, "claude", api.ByBubblewrap)
	r.write("secret/child-123.jsonl", "canary")
	r.write("private/claude/projects/file/other", "")
	r.must(os.Symlink(r.path("secret"), r.path("private/claude/projects/-src-app")))
	r.must(os.Symlink(r.path("secret/child-123.jsonl"), r.path("private/claude/projects/file/child-123.jsonl")))
	r.must(r.Publish("child-123"))
	if published, _ := filepath.Glob(r.path(".claude/projects/*/*")); len(published) > 0 {
		t.Errorf("%q was published", published)
	}
	r.write(".claude/projects/-src-app/memory/MEMORY.md", "planted")
	if err := r.Prepare(Origin{}); err == nil {
		t.Error("a link out of the child's folders was accepted")
	}
	r.expect(map[string]string{"secret/memory/MEMORY.md": ""})
}

func TestOneConversationIsCopiedFromADatabaseAndNoLogin(t *testing.T) {
	r := newRig(t, "opencode", api.ByLandlock)
	r.write(".local/share/opencode/opencode.db", "")
	user, err := sql.Open("sqlite", r.path(".local/share/opencode/opencode.db"))
	r.must(err)
	defer func() { _ = user.Close() }()
	_, err = user.Exec(`PRAGMA journal_mode = WAL;
		CREATE TABLE session (id); CREATE TABLE part (id, session_id); CREATE INDEX by_session ON part (session_id); CREATE TABLE migration (id); CREATE TABLE credential (id);
		INSERT INTO session VALUES ('mine'), ('other'); INSERT INTO part VALUES ('said', 'mine'), ('private', 'other');
		INSERT INTO migration VALUES ('first'); INSERT INTO credential VALUES ('login')`)
	r.must(err)
	r.must(r.Prepare(Origin{Resume: "mine"}))

	child, err := sql.Open("sqlite", strings.TrimPrefix(r.Variables()[0], "OPENCODE_DB="))
	r.must(err)
	defer func() { _ = child.Close() }()
	var rows string
	r.must(child.QueryRow(`SELECT group_concat(id) FROM (SELECT id FROM session UNION SELECT id FROM part UNION SELECT id FROM migration UNION SELECT id FROM credential)`).Scan(&rows))
	if rows != "first,mine,said" {
		t.Errorf("the child's database has %s", rows)
	}
}

func TestPathRulesSealOtherConversations(t *testing.T) {
	r := newRig(t, "claude", api.BySeatbelt)
	for _, name := range []string{"projects/-src-app/resumed-1.jsonl", "projects/-src-app/another-1.jsonl", "projects/-other/a.jsonl", "history.jsonl", ".credentials.json"} {
		r.write(".claude/"+name, "")
	}
	sealed := strings.ReplaceAll(strings.Join(r.Rules("resumed-1").Sealed, " "), r.path(".claude")+"/", "")
	if want := "history.jsonl projects/-other projects/-src-app/another-1.jsonl"; sealed != want {
		t.Errorf("sealed are %q, want %q", sealed, want)
	}
}

func TestPathRulesLeaveRoomForTheChildsConversation(t *testing.T) {
	for agent, c := range map[string]struct{ open, other string }{
		"copilot": {".copilot/session-state/resumed-1/inuse.1.lock .copilot/session-state/.session-operation-locks/a.lock", ".copilot/session-state/another-1"},
		"qwen":    {".qwen/oauth_creds.json", ".qwen/projects/-src-app/chats/another-1.jsonl"},
		"pi":      {".pi/agent/auth.json", ".pi/agent/sessions/--src-app--/1_another-1.jsonl"},
		"cline":   {".cline/data/settings/providers.json .cline/data/sessions/resumed-1/resumed-1.json", ".cline/data/sessions/another-1"},
	} {
		r := newRig(t, agent, api.BySeatbelt)
		for _, name := range strings.Fields(c.open + " " + c.other) {
			r.write(name, "")
		}
		if sealed := r.Rules("resumed-1").Sealed; !slices.Equal(sealed, []string{r.path(c.other)}) {
			t.Errorf("%s: sealed are %q, want %s", agent, sealed, c.other)
		}
	}
}

func TestAccessFollowsTheUsersSettings(t *testing.T) {
	for name, c := range map[string]struct{ agent, file, text, env, has, lacks string }{
		"a provider": {
			"codex", ".codex/config.toml", "\ufeff[model_providers.a]\r\nbase_url = 'https://llm.test/v1'\r\nenv_key = \"A_KEY\"\r\nenv_http_headers = {X = 'A_TOKEN'}\r\n" +
				"# model_provider = 'amazon-bedrock'\r\n[mcp_servers.b]\r\nbearer_token_env_var = 'B_TOKEN'\r\n", "", "A_KEY A_TOKEN llm.test:443", "B_TOKEN AWS_*",
		},
		"a reference": {
			"opencode", ".config/opencode/opencode.jsonc", `{"provider": {"a": {"options": {"apiKey": "{env:A_TOKEN}", "baseURL": "{env:A_URL}",}}}, "mcp": {"b": {"k": "{env:B_TOKEN}"}}}`,
			"A_URL=http://localhost:1234/v1", "A_TOKEN localhost:1234", "B_TOKEN",
		},
		"a cloud in the settings": {"claude", ".claude/settings.json", `{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_USE_VERTEX": "0"}}`, "", "AWS_* .aws", "GOOGLE_*"},
		"a cloud in a variable":   {"gemini", "none", "", "GOOGLE_GENAI_USE_VERTEXAI=true", "GOOGLE_* gcloud", "AWS_*"},
		"no cloud":                {"gemini", "none", "", "", "GEMINI_*", "GOOGLE_* gcloud"},
	} {
		r := newRig(t, c.agent, api.ByBubblewrap)
		r.write(c.file, c.text)
		r.Env = []string{c.env}
		access := r.Access("")
		all := slices.Concat(access.Keys, access.Hosts)
		for _, path := range access.Files {
			all = append(all, filepath.Base(path))
		}
		for _, word := range strings.Fields(c.has + " " + c.lacks) {
			if slices.Contains(all, word) != slices.Contains(strings.Fields(c.has), word) {
				t.Errorf("%s: wrong about %s in %q", name, word, all)
			}
		}
	}
}
