package driver

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // The test machine may have no zones.

	"pgregory.net/rapid"

	"legate/internal/api"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

func TestClassify(t *testing.T) {
	type report struct {
		status int
		text   string
	}
	for want, reports := range map[api.Code][]report{
		api.RateLimited: {
			{429, "slow down"}, {402, ""}, {429, "invalid api key"},
			{400, "Your credit balance is too low to access the API"},
			{403, "Quota exceeded for quota metric 'Requests'"},
			{500, "You have exhausted your capacity on this model."},
			{0, "You’ve hit your usage limit. Upgrade to Pro"}, {0, "You've hit your limit · resets 3pm"},
			{0, "Claude AI usage limit reached|1798268417"}, {0, "5-hour limit reached"}, {0, "You're out of extra usage"},
			{0, `{"error":{"status":"RESOURCE_EXHAUSTED"}}`}, {0, "insufficient_quota"}, {0, "Insufficient Balance"},
			{0, "exceeded retry limit, last status: 429"}, {0, "ThrottlingException"}, {0, "请求过于频繁"},
			{0, "You've used your included Fable usage for this week"}, {0, "Your org is out of usage"},
			{0, "Your workspace is out of credits. Add credits to continue."}, {0, "You hit your spend cap set in your workspace."},
			{400, "Too many tokens, please wait before trying again."}, {400, "You have reached your specified API usage limits."},
			{0, "You have exhausted your daily quota on this model."},
		},
		api.Auth: {
			{401, "rate limit"}, {403, "no"}, {400, "API key not valid. Please pass a valid API key."},
			{0, "Invalid API key · Please run /login"}, {0, "Not logged in"}, {0, "OAuth token has expired"},
			{0, "Authentication required"}, {0, "unexpected status 401"}, {0, "Gemini API key is missing or not configured."},
		},
		api.ModelNotFound: {
			{404, "model: claude-9"}, {500, "models/gemini-9 is not found for API version v1beta"},
			{400, "Model Not Exist"}, {0, "The model `gpt-9` does not exist"}, {0, "ProviderModelNotFoundError"},
		},
		api.Network: {
			{503, ""}, {529, "Overloaded"}, {408, ""}, {0, "connect ECONNREFUSED 127.0.0.1:1"}, {0, "TypeError: fetch failed"},
			{0, "stream disconnected before completion"}, {0, "API Error: 502 <html>"}, {0, "Selected model is at capacity."},
		},
		api.AgentError: {
			{0, ""}, {404, "no such page"}, {0, "write: disk quota exceeded"},
			{0, "syntax error at line 429"}, {0, "error: 4291 files"}, {0, "exit code 500.5"},
		},
		api.ContextFull: {
			{400, "prompt is too long: 429000 tokens"}, {400, "maximum context length exceeded; mind your usage limit"}, {413, ""},
			{0, "Codex ran out of room in the model's context window."}, {400, "Input is too long for requested model."},
			{400, "The request exceeded model token limit: 262144"}, {400, "Range of input length should be [1, 129024]"},
			{400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens."},
			{500, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."},
			{400, "prompt token count of 140000 exceeds the limit of 128000"}, {400, "Prompt exceeds max length"},
			{400, "Input tokens exceed the configured limit of 272000 tokens."}, {400, "the request exceeds the available context size"},
		},
	} {
		for _, r := range reports {
			if got := Classify(r.status, r.text); got.Code != want || got.Message == "" {
				t.Errorf("Classify(%d, %q) = %+v, want %s", r.status, r.text, got, want)
			}
		}
	}
}

func TestRetryAt(t *testing.T) {
	now := time.Date(2026, 12, 26, 10, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"Please try again in 20ms.":                          20 * time.Millisecond,
		"Please try again in 1m20.5s":                        80500 * time.Millisecond,
		"Try again in 4 days 2 hours and 5 minutes.":         98*time.Hour + 5*time.Minute,
		"Your quota will reset after 22h3m1s.":               22*time.Hour + 3*time.Minute + time.Second,
		`"retryDelay": "34s"`:                                34 * time.Second,
		"Retry-After: 120":                                   2 * time.Minute,
		`{"resets_in_seconds":90}`:                           90 * time.Second,
		"usage limit reached|1798282800":                     time.Hour,
		`{"resets_at":1798282800}`:                           time.Hour,
		"access resets on 2026-12-26T12:00:00+01:00.":        time.Hour,
		"limit · resets 3pm (Europe/Berlin)":                 4 * time.Hour,
		"or try again at 9:00 AM.":                           23 * time.Hour,
		"try again at 12:30 PM":                              150 * time.Minute,
		"try again at Jan 2nd, 2027 10:00 AM.":               7 * 24 * time.Hour,
		"resets Dec 27 at 10am":                              24 * time.Hour,
		"weekly limit · resets Mon 12am":                     38 * time.Hour,
		"You will regain access on 2026-12-27 at 00:00 UTC.": 14 * time.Hour,
		"It will reset at 2026-12-26 20:00:00 UTC+8":         2 * time.Hour,
		"resets at 2026-12-26T09:00:00.000-02:30":            90 * time.Minute,
		"It will reset at 2026-12-26 20:00:00":               0,
		"try again later":                                    0,
		"retry 3 more times":                                 0,
		"resets 3pm (Nowhere/Land)":                          0,
		"try again in 99999999999999999999999999 days":       0,
	} {
		if got := retryAt(text, now); want == 0 && !got.IsZero() || want != 0 && got.Sub(now) != want {
			t.Errorf("retryAt(%q) = %v, want %v later", text, got, want)
		}
	}
}

func TestRetryAtReadsAnyWait(t *testing.T) {
	now := time.Unix(1798279200, 0)
	rapid.Check(t, func(t *rapid.T) {
		wait := time.Duration(rapid.Int64Range(1, 30*24*3600).Draw(t, "seconds")) * time.Second
		form := rapid.SampledFrom([]string{wait.String(), fmt.Sprintf("%.0f seconds", wait.Seconds())}).Draw(t, "form")
		if got := retryAt("Limited. Try again in "+form+".", now).Sub(now); got != wait {
			t.Fatalf("%q gave %v", form, got)
		}
	})
}

func TestErrorInAnswer(t *testing.T) {
	for answer, want := range map[string]api.Code{
		"You've hit your usage limit. Try again in 2 days.": api.RateLimited,
		"Claude AI usage limit reached|1798282800":          api.RateLimited,
		"API Error: 429 {\"type\":\"error\"}":               api.RateLimited,
		"⚠ Error: quota exceeded":                           api.RateLimited,
		"Invalid API key · Please run /login":               api.Auth,
		"The rate limit is 60 requests a minute.":           "",
		"Rate limit exceeded errors come from client.go.":   "",
		"Error: 429 is returned here.\nSee limiter.go.":     "",
		`"Invalid API key" is the message.`:                 "",
		"Error: the file is missing":                        "",
	} {
		if got := ErrorInAnswer(answer); (got == nil) != (want == "") || got != nil && got.Code != want {
			t.Errorf("ErrorInAnswer(%q) = %+v, want %q", answer, got, want)
		}
	}
}

func FuzzClassify(f *testing.F) {
	f.Add(429, "resets Feb 30, 99pm (UTC)")
	f.Add(0, "error 429\x1b[2J try again in 1h"+strings.Repeat("é", 2000))
	f.Fuzz(func(t *testing.T, status int, text string) {
		got := Classify(status, text)
		if got.Message == "" || got.Message != api.Printable(got.Message) || len([]rune(got.Message)) > maxFailure {
			t.Errorf("the message is %q", got.Message)
		}
		if !got.RetryAt.IsZero() && got.Code != api.RateLimited {
			t.Errorf("%s has a time to retry", got.Code)
		}
	})
}
