package catalog_test

import "testing"

func TestAnAgentsMovedFolderIsFound(t *testing.T) {
	w := newWorld(t, `
-- home/.claude/agents/both.md --
Usual.
-- home/.claude/agents/usual.md --
Usual.
-- work/agents/both.md --
Moved.
-- work/skills/deploy/SKILL.md --
Deploys.
-- app/ci/agents/local.toml --
developer_instructions = "In the project."
`)
	env := []string{"CLAUDE_CONFIG_DIR=" + w.path("work"), "CODEX_HOME=" + w.path("app/ci")}
	for name, want := range map[string]string{"both": "user Moved.", "usual": "user Usual.", "local": "project In the project."} {
		if role, err := w.in("app").WithEnv(env).Role(name); err != nil || role.Level+" "+role.Persona != want {
			t.Errorf("%s is %+v, %v", name, role, err)
		}
	}
	if _, err := w.in("app").WithEnv(env).Skill("deploy"); err != nil {
		t.Error(err)
	}
	if persona := w.role("both").Persona; persona != "Usual." {
		t.Errorf("another caller got %q", persona)
	}
}

func TestEveryProductsAgentFilesLoad(t *testing.T) {
	w := newWorld(t, `
-- app/.github/agents/api.agent.md --
---
name: API Architect
tools: ['read', 'search']
---
Design.
-- home/.qwen/agents/planner.md --
---
approvalMode: plan
---
Plan.
-- app/.cline/agents/reader.yaml --
---
name: cline-reader
tools: read_files, search_codebase
---
Read.
-- app/kilo.json --
{"agent": {"auditor": {"prompt": "Audit.", "permission": {"edit": "deny", "bash": "deny"}}}}
-- home/.pi/agent/agents/scout.md --
---
tools: read, grep, find, ls
---
Scout.
-- app/.cursor/agents/verifier.md --
---
readonly: true
---
Verify.
-- app/.kimi-code/agents/strict.md --
---
disallowedTools: [Bash, Write, Edit]
---
Review.
-- app/.factory/droids/security.md --
---
tools: read-only
---
Check.
`)
	for _, name := range []string{"api", "API Architect", "planner", "cline-reader", "auditor", "scout", "verifier", "strict", "security"} {
		if role := w.role(name); role.Permission != "readonly" || len(role.Notices) > 0 {
			t.Errorf("%s is %+v", name, role)
		}
	}
}
