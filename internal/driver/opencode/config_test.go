package opencode

import (
	"os"
	"testing"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
)

func TestTheCallersConfigIsKept(t *testing.T) {
	spec := driver.Spec{Settings: t.TempDir(), Persona: "Be {env:HOME}.", Permission: api.ReadOnly}
	config, err := configure("CONFIG", `{"model": "a/b", /* mine */ "instructions": ["own.md"], "agent": {"title": {"disable": true}},}`, spec)
	if err != nil {
		t.Fatal(err)
	}
	if got := gjson.Get(config, "[model,instructions.0,agent.title.disable,agent.legate.permission.bash,permission.edit]").Raw; got != `["a/b","own.md",true,"deny","deny"]` {
		t.Errorf("got %s from %s", got, config)
	}
	if persona, err := os.ReadFile(gjson.Get(config, "instructions.1").Str); string(persona) != spec.Persona {
		t.Errorf("the persona is %q, %v", persona, err)
	}
	for _, broken := range []string{"{", "null", "[]"} {
		if _, err := configure("CONFIG", broken, spec); !api.Is(err, api.InvalidInput) {
			t.Errorf("%s gave %v", broken, err)
		}
	}
}

func TestOnlyTheMainModelsErrorsAreRetries(t *testing.T) {
	const cause = ` error.error="AI_APICallError: \"Rate limit\" reached" more=1`
	if got := loggedRetry(`level=ERROR message="stream error" small=false` + cause); got == nil || got.Code != api.RateLimited || got.Message != `"Rate limit" reached` {
		t.Errorf("got %+v", got)
	}
	for _, line := range []string{`message="stream error" small=true` + cause, `message="other"` + cause, `message="stream error" error.error="cut`} {
		if got := loggedRetry(line); got != nil {
			t.Errorf("%s gave %+v", line, got)
		}
	}
}
