package acp

import (
	"testing"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/drivertest"
	"legate/internal/driver/stdio"
)

func TestUsageCountsEachTokenOnce(t *testing.T) {
	for reported, want := range map[string]api.Usage{
		`{"inputTokens":1100,"cachedReadTokens":1000,"outputTokens":10,"totalTokens":1110}`:                    {Input: 100, Cached: 1000, Output: 10},
		`{"inputTokens":100,"cachedReadTokens":1000,"outputTokens":10,"totalTokens":1110}`:                     {Input: 100, Cached: 1000, Output: 10},
		`{"inputTokens":1100,"cachedReadTokens":1000,"outputTokens":10,"thoughtTokens":5,"totalTokens":1115}`:  {Input: 100, Cached: 1000, Output: 15},
		`{"inputTokens":100,"outputTokens":10,"thoughtTokens":5,"totalTokens":110}`:                            {Input: 100, Output: 10},
		`{"inputTokens":100,"cachedReadTokens":50,"cachedWriteTokens":20,"outputTokens":10,"totalTokens":180}`: {Input: 120, Cached: 50, Output: 10},
		`null`: {},
	} {
		if got := usageOf(gjson.Parse(reported)); got != want {
			t.Errorf("%s gave %+v, want %+v", reported, got, want)
		}
	}
}

func TestErrorRepliesGetTheirCodes(t *testing.T) {
	own := api.Error{Code: api.BudgetExceeded, Message: "rate limit", Retryable: true}
	if got := translate(&stdio.RPCError{Code: 401, Data: gjson.Parse(`{"code":"BUDGET_EXCEEDED","message":"rate limit","retryable":true}`)}); *got != own {
		t.Errorf("an api.Error became %+v", got)
	}
	for reply, want := range map[*stdio.RPCError]api.Code{
		{Code: 429, Message: "no"}: api.RateLimited,
		{Code: -32603, Message: "Internal error", Data: gjson.Parse(`{"details":"quota exceeded"}`)}: api.RateLimited,
		{Code: -32603, Message: "no", Data: gjson.Parse(`{"statusCode":401}`)}:                       api.Auth,
		{Code: -32000, Message: "Auth needed"}:                                                       api.Auth,
		{Code: -32000, Message: "it broke", Data: gjson.Parse(`{"code":"EPIPE","message":"x"}`)}:     api.AgentError,
	} {
		if got := translate(reply); got.Code != want {
			t.Errorf("%+v gave %+v, want %s", reply, got, want)
		}
	}
}

func TestAModelThatIsNotOfferedIsRefused(t *testing.T) {
	b := drivertest.NewBench(t, fake(t))
	b.Spec.Model = "larg"
	b.Fails(b.Open(), api.ModelNotFound, `did you mean "large"`)
}

func TestAToolListGetsANotice(t *testing.T) {
	notices, err := fake(t).Driver.Check(t.Context(), driver.Spec{Tools: api.ToolSet{Allow: []string{api.ToolRead}}})
	if err != nil || len(notices) != 1 || !notices[0].Unmet() {
		t.Errorf("got %v, %v", notices, err)
	}
}

func TestASavedLoginIsSelected(t *testing.T) {
	for _, c := range []struct {
		needed, configured string
		works              bool
	}{{"cached_token", "", true}, {"company", "company", true}, {"company", "", false}} {
		b := drivertest.NewBench(t, drivertest.Fake("acp", func(program stdio.Program) driver.Driver {
			program.Env, program.Product.AuthMethod = []string{"FAKE_AGENT_LOGIN=" + c.needed}, c.configured
			return Plain(program)
		})(t))
		if err := b.Open(); (err == nil) != c.works || err != nil && !api.Is(err, api.Auth) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
