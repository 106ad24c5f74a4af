package codex

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
)

func TestOnlyStrictSchemasGoNatively(t *testing.T) {
	const closed = `{"type":"object","additionalProperties":false,"required":["a"],"properties":{"a":%s}}`
	for schema, want := range map[string]bool{
		fmt.Sprintf(closed, `{"type":"array","items":{"type":"string","enum":["x"]}}`): true,
		fmt.Sprintf(closed, `{"type":"object"}`):                                       false,
		fmt.Sprintf(closed, `{"type":"array"}`):                                        false,
		fmt.Sprintf(closed, `{"oneOf":[]}`):                                            false,
		fmt.Sprintf(closed, `{"type":"string"},"b":{"type":"string"}`):                 false,
		`{"type":"string"}`: false,
		``:                  false,
	} {
		if got := isStrict(gjson.Parse(schema), 0); got != want {
			t.Errorf("%s gave %v", schema, got)
		}
	}
}

func TestWhatCannotBeAppliedGetsANotice(t *testing.T) {
	for want, spec := range map[string]driver.Spec{
		"[]":             {Permission: api.ReadOnly, Tools: api.ToolSet{Allow: []string{"read", "bash"}}},
		"keeps bash":     {Permission: api.ReadOnly, Tools: api.ToolSet{Allow: []string{"read"}}},
		"write and edit": {Permission: api.Workspace, Tools: api.ToolSet{Allow: []string{"bash"}}},
		"no globs":       {Permission: api.ReadOnly, Tools: api.ToolSet{Allow: []string{"mcp__s__get*"}}, MCPServers: []driver.MCPServer{{Name: "s"}}},
	} {
		if notices := unapplied("codex", spec); len(notices) > 1 || !strings.Contains(fmt.Sprint(notices), want) {
			t.Errorf("%+v gave %v, want %s", spec.Tools, notices, want)
		}
	}
}

func TestARequirementNarrowsTheSandbox(t *testing.T) {
	const narrow = `{"allowedSandboxModes":["read-only","workspace-write"]}`
	for _, c := range []struct {
		spec               driver.Spec
		requirements, want string
	}{
		{driver.Spec{Permission: api.Workspace, Confined: true}, `null`, "externalSandbox never 0"},
		{driver.Spec{Permission: api.Workspace}, narrow, "workspaceWrite never 0"},
		{driver.Spec{Permission: api.Full}, narrow, "workspaceWrite never 1"},
		{driver.Spec{Permission: api.ReadOnly, Confined: true}, narrow, "readOnly never 1"},
		{driver.Spec{Permission: api.Full}, `{"allowedApprovalPolicies":["untrusted","on-request"]}`, "dangerFullAccess on-request 1"},
	} {
		held, notices := confine("codex", c.spec, gjson.Parse(c.requirements))
		if got := fmt.Sprintf("%s %s %d", held.sandbox["type"], held.approval, len(notices)); got != c.want {
			t.Errorf("%s under %s gave %s, want %s", c.spec.Permission, c.requirements, got, c.want)
		}
	}
}

func TestAServerGetsANameThatIsFree(t *testing.T) {
	own := gjson.Parse(`{"mcp_servers":{"t":{"url":"http://theirs"},"t2":{},"legate":{"args":["mcp"]}}}`)
	names := serverNames(driver.Spec{MCPServers: []driver.MCPServer{{Name: "t"}, {Name: "t3"}, {Name: "legate"}}}, own)
	if got := fmt.Sprint(names); got != "map[legate:legate t:t4 t3:t3]" {
		t.Errorf("got %s", got)
	}
}

func TestStructuredErrorsOutrankTheWording(t *testing.T) {
	for info, want := range map[string]api.Code{
		`"usageLimitExceeded"`: api.RateLimited, `"projectSpendLimitExceeded"`: api.RateLimited, `"unauthorized"`: api.Auth,
		`"modelNotFound"`: api.ModelNotFound, `"serverOverloaded"`: api.Network, `"contextWindowExceeded"`: api.ContextFull,
		`"flexUnavailable"`: api.Network, `"policyCapacityUnavailable"`: api.Network, `"inferenceHookDenied"`: api.PermissionDenied,
		`{"responseTooManyFailedAttempts":{"httpStatusCode":429}}`: api.RateLimited,
		`{"httpConnectionFailed":{"httpStatusCode":null}}`:         api.Network,
	} {
		if got := failureOf(gjson.Parse(`{"message":"no","codexErrorInfo":` + info + `}`)); got.Code != want {
			t.Errorf("%s gave %+v, want %s", info, got, want)
		}
	}
}

func TestAPolicyEndsATurnAsARefusal(t *testing.T) {
	for name, want := range map[string]bool{"cyberPolicy": true, "misalignmentPolicyViolation": true, "policyCapacityUnavailable": false} {
		if isRefusal(name) != want {
			t.Errorf("%s is a refusal: %v", name, !want)
		}
	}
}
