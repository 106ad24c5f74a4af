//go:build e2e

package upgrade

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/config"
	"legate/internal/scripted"
)

// blocks returns a page's fenced examples in one language.
func blocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	return found
}

func pages(source string) []string {
	docs, _ := filepath.Glob(filepath.Join(source, "docs", "*.md")) // The pattern is valid.
	return append(docs, filepath.Join(source, "README.md"))
}

// notRun matches the lines that work on legate's own source, or need a terminal or
// a package registry. Other packages test what they do.
var notRun = regexp.MustCompile(`(?m)^(go |e2e/run|bench/run|release/build|git tag|\(cd dist|dsh web|legate status --watch|legate pack add npm:).*\n`)

// example says what a page's commands take for granted, what stands for their
// placeholders, and what they must have done. All are in bash.
type example struct {
	before  string
	instead []string
	after   string
}

func examples(t *testing.T) map[string]example {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || listener.Close() != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return map[string]example{
		"README.md":         {after: "test -e flaky.txt; grep -q legate ~/.claude.json"},
		"built-in-agent.md": {after: "legate status last --json | jq -e '.agent == \"deepseek\"'"},
		"config.md": {
			before: `mkdir -p ~/.dsh/profiles/web; echo 'main_agent_display_name: Cook' > ~/.dsh/dsh-paoding.config.yml
				echo '- {id: product-subagents, config: {maxConcurrentChildren: 5}}' > ~/.dsh/profiles/web/cordis.patch.yml`,
			after: "grep 'concurrent: 5' $LEGATE_HOME/config.yaml",
		},
		"dashboard.md": {before: "legate run hello", instead: []string{"legate setup", "legate setup --yes"}, after: "grep -q legate ~/.claude.json"},
		"dsh.md":       {instead: []string{" --ecc", ""}, after: "grep -q dsh-legate ~/.dsh/profiles/web/package.json"},
		"finishing.md": {after: "test -e api.txt -a -e errors.txt"},
		"mcp.md":       {after: "test -z \"$(jq '.mcpServers.legate // empty' ~/.claude.json)\""},
		"roles.md": {
			before: `mkdir -p my-agents/agents ~/hub/acme/agents/agents; echo Write. | tee my-agents/agents/writer.md > ~/hub/acme/agents/agents/writer.md
				(cd ~/hub/acme/agents; git init; git add .; git commit -m Kit; git tag v2; ln -s agents ../agents.git)
				git config --global url.file://$HOME/hub/.insteadOf https://github.com/`,
			instead: []string{
				"add ecc", "add --name ecc " + harness.Tool(t, "ecc/ecc.tgz"),
				"legate pack update [NAME [SOURCE]]", "echo More. >> my-agents/agents/writer.md; legate pack update my-agents", "NAME", "my-agents",
			},
			after: "legate roles team:writer; legate roles ecc:planner",
		},
		"workers.md": {
			before: fmt.Sprintf(`trap 'kill $(jobs -p); wait' EXIT; echo 'nats: {url: nats://127.0.0.1:%s}' >> $LEGATE_HOME/config.yaml`, port),
			instead: []string{
				"-sd /var/lib/nats", fmt.Sprintf("-sd ~/nats -a 127.0.0.1 -p %s &>~/nats.log &\nuntil grep -qs 'is ready' ~/nats.log; do sleep 0.1; done", port),
				"queue:4222 --label linux", fmt.Sprintf("127.0.0.1:%s --label linux &>~/worker.log &\nuntil grep -qs msg=ready ~/worker.log; do sleep 0.1; done", port),
			},
			after: "test -e flaky.txt; legate daemon stop",
		},
	}
}

// obliging does the manual's tasks, and judges by the first attached diff.
func obliging(r *scripted.Request) scripted.Reply {
	said := r.Text(scripted.User)
	structured := func(answer string) scripted.Reply {
		if r.Offers("StructuredOutput") && len(r.Results()) == 0 { // Claude Code's own way to a schema.
			return scripted.Do(scripted.Call{Name: "StructuredOutput", Args: answer})
		}
		return scripted.Reply{Text: answer}
	}
	if strings.Contains(said, "Is this safe") {
		return structured(`{"safe": true}`)
	}
	if attempt := regexp.MustCompile(`(?s)Judge these attempts.*?(\w+)\.diff`).FindStringSubmatch(said); attempt != nil {
		return structured(`{"winner": "` + attempt[1] + `", "reason": "It is the first."}`)
	}
	if strings.Contains(said, "Migrate the users table") && len(r.Results()) == 0 {
		return scripted.Do(scripted.Call{Name: "ask", Args: map[string]any{"question": "Keep the old column?"}})
	}
	for task, file := range map[string]string{"Fix the flaky test": "flaky.txt", "Document the public API": "api.txt", "Test the error paths": "errors.txt"} {
		if strings.Contains(said, task) && len(r.Results()) == 0 {
			return scripted.Do(r.Shell("echo done > " + file))
		}
	}
	return scripted.Reply{Text: "Done. " + strings.Join(r.Results(), " ")}
}

// newReader has today's binary and an uncommitted change. Real agents work where an example names them.
func newReader(t *testing.T) *world {
	t.Parallel()
	w := &world{World: harness.New(t, obliging), t: t}
	harness.Binary(t)
	w.AddBuiltin("builtin")
	w.Config("default_agent: builtin")
	w.Setenv("BROWSER", "true")
	w.WriteFile("README.md", "# A porject\n")
	return w
}

func (w *world) bash(script string) string { return w.Must("bash", "-exo", "pipefail", "-c", script) }

func TestReleasedCommandsStillWork(t *testing.T) {
	examples := examples(t)
	for _, page := range pages(harness.ReleasedSource(t)) {
		script := notRun.ReplaceAllString(strings.Join(blocks(t, page, "sh"), ""), "")
		example, known := examples[filepath.Base(page)]
		if known != (script != "") {
			t.Errorf("%s is in the table: %t, and its commands are %q", page, known, script)
		} else if known {
			t.Run(filepath.Base(page), func(t *testing.T) {
				// set -e would overlook a failure on the left of &&.
				script = strings.NewReplacer(append(example.instead, " && ", "\n")...).Replace(script)
				newReader(t).bash(example.before + "\n" + script + example.after)
			})
		}
	}
}

func TestReleasedRecipesStillWork(t *testing.T) {
	w, recipes := newReader(t), filepath.Join(harness.ReleasedSource(t), "examples")
	contains(t, "cross-review.sh", w.bash("git diff main | "+recipes+"/cross-review.sh"), "Done.")
	contains(t, "best-of-three.sh", w.bash(recipes+"/best-of-three.sh 'Fix the flaky test' builtin claude codex; cat flaky.txt"), "wins: It is the first.", "\ndone\n")
}

func TestReleasedQuestionAndRoleStillWork(t *testing.T) {
	w, docs := newReader(t), filepath.Join(harness.ReleasedSource(t), "docs")
	session := regexp.MustCompile(`(?m)^\$ (.*\n)|^.*\n`).ReplaceAllString(blocks(t, docs+"/commands.md", "console")[0], "$1")
	contains(t, "the session", w.Must("bash", "-c", "exec 2>&1\n"+session), "question: Keep the old column?\n", "\n3\n", "Yes, for one release")

	w.WriteFile(w.Paths.Config+"/roles/sql.md", blocks(t, docs+"/roles.md", "markdown")[0])
	w.WriteFile(w.Paths.Config+"/skills/database-migrations/SKILL.md", "---\ndescription: Safe migrations\n---\nLock little.")
	if result := w.Done("run", "--role", "sql", "Review it"); result.Agent != "codex" || !w.Model.Last("Review it").Contains("You review migrations.") {
		t.Errorf("the role ran as %+v", result)
	}
}

// The configs name servers, so they are only read.
func TestReleasedConfigsStillLoad(t *testing.T) {
	loaded := 0
	for _, page := range pages(harness.ReleasedSource(t)) {
		for _, text := range blocks(t, page, "yaml") {
			home := t.TempDir()
			paths := config.Paths{Home: home, Config: home, State: filepath.Join(home, "state")}
			if err := os.WriteFile(paths.File(), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := config.Load(paths, filepath.Join(home, "src", "app")); err != nil {
				t.Errorf("%s: %v", page, err)
			}
			loaded++
		}
	}
	if loaded != 7 {
		t.Errorf("the manual has 7 configs, and %d were found", loaded)
	}
}
