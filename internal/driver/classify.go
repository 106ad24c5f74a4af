package driver

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"legate/internal/api"
)

// maxFailure is how many characters of a provider's error are read and kept.
const maxFailure = 1000

type wording struct {
	code    api.Code
	pattern *regexp.Regexp
}

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// fullContext matches the refusal of a request that is too long for the model.
var fullContext = sync.OnceValue(func() *regexp.Regexp {
	return anyOf(
		`context (length|window|size|limit|overflow)`, // OpenAI, DeepSeek, Mistral, MiniMax, OpenRouter, llama.cpp, LM Studio
		`(prompt|input|conversation) (is )?too long`,  // Anthropic, Bedrock, Ollama
		`(input|prompt) token count .{0,30}exceeds`,   // Gemini, Copilot
		`input tokens exceed`, `reduce the length`,    // OpenAI, Groq
		`maximum (prompt|model|input) length`,                 // xAI, vLLM
		`too many (input )?tokens($|[.:])`,                    // Cohere, Bedrock
		`exceeded model token limit`,                          // Kimi
		`range of input length`, `input length .{0,30}exceed`, // Qwen, CodeBuddy
		`prompt exceeds max length`, `上下文.{0,10}(超|过长)|(输入|prompt ?)(内容|长度)?(过长|超长)`, // GLM
	)
})

// IsContextFull reports whether a provider's error says that the request is too long for the model.
func IsContextFull(text string) bool { return fullContext().MatchString(plain(text)) }

// plain is the form of a text on which the wordings are tried.
func plain(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", " ") }

// wordings are tried in order, on lower-case text with "_" as a space.
var wordings = sync.OnceValue(func() []wording {
	return []wording{
		// This mentions a quota, but waiting does not lift it.
		{api.AgentError, anyOf(`disk quota`)},
		{api.ContextFull, fullContext()},
		{api.RateLimited, anyOf(
			`rate[ -]?limit`, `too many (requests|tokens, please wait)`, `resource (has been )?exhausted`, `throttl(ed|ing)`,
			`(usage|weekly|daily|monthly|hour|session|spend(ing)?) ?(limit|cap)`, `(hit|reached) your .{0,30}limit`,
			`quota ?(is |has been )?(exceeded|exhausted|reached)`, `(exceeded|exhausted|out of) .{0,40}(quota|credits?|usage|capacity)`,
			`used (all )?your .{0,40}(usage|credits|requests)`, `(credits?|allowance|budget) (is |are |has been )?(exhausted|depleted|exceeded)`,
			`temporarily limiting requests`, `(requires?|purchase|add) more credits`, `no quota`, `arrearage`,
			`insufficient (quota|balance|credits?|funds)`, `credit balance`, `payment required`, `billing (error|hard limit)`,
			`限流|频率限制|请求过于频繁|余额不足|使用上限|(额度|配额)(不足|已用|已耗|用尽)`)},
		{api.Auth, anyOf(
			`unauthori[sz]ed`, `unauthenticated`, `not (logged in|signed in|authenticated)`, `(please|must) (log|sign) ?in`, `run /login`,
			`authentication (required|fail|error)`, `login (required|expired)`, `(invalid|incorrect|missing|no) (x-)?api[ -]?key`,
			`api[ -]?key .{0,20}(invalid|not valid|missing|expired|revoked)`, `invalid (grant|credentials|bearer token)`,
			`token (has |is |was )?(expired|been revoked|revoked)`, `未登录|登录已?(过期|失效)|(认证|鉴权)失败`)},
		{api.ModelNotFound, anyOf(
			`model ?not ?(found|exist)`, `(unknown|invalid|unsupported|no such) model`, `issue with the selected model`,
			`models?\b.{0,80}(not found|not exist)`, `requested entity was not found`, `not found error.{0,30}model`)},
		{api.Network, anyOf(
			`\be(connrefused|connreset|notfound|timedout|ai again|hostunreach|netunreach)\b`, `socket hang up`, `fetch failed`,
			`connection (refused|reset|error|closed|failed)`, `(unable to|cannot|failed to) connect`, `no such host`,
			`network (error|is unreachable)`, `(request|i/o|handshake|gateway) (timed out|time-?out)`, `error sending request`,
			`stream disconnected`, `overloaded`, `is at capacity`, `experiencing high demand`, `(service|temporarily) unavailable`, `bad gateway`, `internal server error`,
			`网络(错误|异常|连接失败)`)},
	}
})

var statusInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|status|code|error|http)\W{0,4}([45]\d\d)(?:$|[^\w.]|\.\s)`)
})

// Classify names the failure that an agent or a provider reported. status is
// its HTTP status, or 0 if unknown. The status decides where it can, and the
// wording where it cannot. What is not recognised is api.AgentError.
func Classify(status int, text string) *api.Error {
	text = api.Line(text, maxFailure)
	if text == "" && status != 0 {
		text = strings.TrimSpace("HTTP " + strconv.Itoa(status) + " " + http.StatusText(status))
	}
	return Failure(codeOf(status, plain(text)), text)
}

// Failure is for an error whose code the agent gave. It reads when a limit lifts.
func Failure(code api.Code, text string) *api.Error {
	failure := api.Errorf(code, "%s", cmp.Or(api.Line(text, maxFailure), "the agent reported an error and no cause"))
	if code == api.RateLimited {
		failure.RetryAt = retryAt(failure.Message, time.Now())
	}
	return failure
}

func codeOf(status int, text string) api.Code {
	switch status {
	case http.StatusUnauthorized:
		return api.Auth
	case http.StatusTooManyRequests, http.StatusPaymentRequired:
		return api.RateLimited
	}
	for _, w := range wordings() {
		if w.pattern.MatchString(text) {
			return w.code
		}
	}
	switch {
	case status == http.StatusRequestEntityTooLarge:
		return api.ContextFull
	case status == http.StatusForbidden:
		return api.Auth
	case status == http.StatusNotFound && strings.Contains(text, "model"):
		return api.ModelNotFound
	case status == http.StatusRequestTimeout || status >= 500:
		return api.Network
	case status == 0:
		if match := statusInText().FindStringSubmatch(text); match != nil {
			status, _ = strconv.Atoi(match[1])
			return codeOf(status, text)
		}
	}
	return api.AgentError
}

var errorOpening = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^[^\w"'` + "`" + `]{0,3}(api error\b ?[:(]|error: |[45]\d\d (too many requests|unauthorized)$|` +
		`you('ve|’ve| have) (hit|reached|exceeded|exhausted|used) your |you('re|’re) out of (extra )?usage|(claude (ai )?)?(usage|rate|weekly|\d+-hour) limit (reached|exceeded)($|[.|:,]| [·∙])|` +
		`prompt is too long$|quota exceeded($|[.:])|credit balance is too low|(invalid api key|not logged in)($|\.| [·∙]))`)
})

// ErrorInAnswer returns the failure if an agent gave a provider's error as its
// answer, and else nil. Only a short line that opens the way such errors do
// counts, so an answer that talks about limits does not.
func ErrorInAnswer(answer string) *api.Error {
	answer = strings.TrimSpace(answer)
	if len(answer) > maxFailure || strings.Contains(answer, "\n") || !errorOpening().MatchString(answer) {
		return nil
	}
	if failure := Classify(0, answer); failure.Code != api.AgentError {
		return failure
	}
	return nil
}
