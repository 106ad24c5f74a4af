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
