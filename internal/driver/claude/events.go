package claude

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

func (s *session) handle(turn *stdio.Turn, line stdio.Message) {
	// The lines of the agent's own sub-agents are steps, but never the answer.
	own := line.Get("parent_tool_use_id").Str == ""
	switch line.Get("type").Str {
	case "control_request":
		s.control(turn, line.Get("request_id").Str, line.Get("request"))
	case "command_lifecycle":
		s.tracksMessages = true
		if id := line.Get("command_uuid").Str; line.Get("state").Str == "started" && s.current.unanswered[id] {
			turn.Delivered()
			turn.SteerRead(id)
		}
	case "error":
		s.fatal(turn, line.Get("error").Str)
	case "system":
		s.system(turn, line)
	case "stream_event":
		if own {
			s.stream(turn, line.Get("event"))
		}
	case "assistant":
		s.assistant(turn, line, own)
	case "user":
		for _, block := range line.Get("message.content").Array() {
			if block.Get("type").Str == "tool_result" {
				s.current.unknownTools = 0
				turn.Emit(api.Event{
					Kind: api.EventToolResult, CallID: block.Get("tool_use_id").Str,
					Text: stdio.Texts(block.Get("content"), "text"), Failed: block.Get("is_error").Bool(),
				})
			}
		}
	case "rate_limit_event":
		if info := line.Get("rate_limit_info"); info.Get("status").Str == "rejected" && info.Get("resetsAt").Int() > 0 {
			s.current.liftsAt = time.Unix(info.Get("resetsAt").Int(), 0)
		}
	case "result":
		s.result(turn, line)
	}
}

// announce reports the conversation's id, which is new after a fork.
func (s *session) announce(turn *stdio.Turn, line stdio.Message) {
	if id := line.Get("session_id").Str; id != "" && id != s.id && turn.Running() {
		s.id, s.loading = strings.Clone(id), false
		turn.Emit(api.Event{Kind: api.EventConversation, Text: s.id})
	}
}

func (s *session) system(turn *stdio.Turn, line stdio.Message) {
	model := s.model
	switch line.Get("subtype").Str {
	case "init":
		s.announce(turn, line)
		s.reportServers(line.Get("mcp_servers"))
		turn.Delivered()
		model = line.Get("model").Str
	case "model_fallback":
		turn.Warn(line.Get("content").Str)
		model = line.Get("fallback_model").Str
	case "api_retry":
		status := int(line.Get("error_status").Int())
		text := cmp.Or(http.StatusText(status), "cannot connect to the model")
		turn.Retrying(s.failure(line.Get("error").Str, status, text))
	}
	if model != s.model && model != "" && turn.Running() {
		s.model = strings.Clone(model)
		turn.Emit(api.Event{Kind: api.EventModel, Text: s.model})
	}
}

// fatal handles CodeBuddy's error line, after which it neither ends the turn nor exits.
func (s *session) fatal(turn *stdio.Turn, text string) {
	if s.loading && lostConversation(text) {
		s.refusal = s.agent.ResumeFailed(text)
		turn.Fail(s.refusal)
		return
	}
	if strings.Contains(text, " hook ") {
		turn.FailSoon(s.BlockedByHook(text))
		return
	}
	turn.FailSoon(driver.Classify(0, text))
}

// reportServers gives a notice, once in a process, for each MCP server that is not usable.
func (s *session) reportServers(servers stdio.Message) {
	s.servers = slices.DeleteFunc(s.servers, func(name string) bool {
		// CodeBuddy lists only those that started.
		server := servers.Get(`#(name=="` + name + `")`)
		status := cmp.Or(server.Get("status").Str, "missing")
		if status != "connected" && status != "pending" {
			s.AddNotice(stdio.ServerFailed(name, cmp.Or(server.Get("error").Str, s.agent.Name+" reports it as "+status)))
		}
		return status != "pending"
	})
}

// codeBuddyCutOff is what CodeBuddy says when it stops asking a model that keeps reaching its output limit.
const codeBuddyCutOff = "Response was repeatedly truncated due to length limit. The operation is too large for a single response. " +
	"Please try breaking the task into smaller steps manually."

// stream reports text as it is written, and usage after each model request, so that a budget can stop a long turn.
func (s *session) stream(turn *stdio.Turn, event stdio.Message) {
	switch event.Get("type").Str {
	case "message_start":
		turn.NewMessage()
		s.current.cutOff = false
		s.current.request = usageOf(event.Get("message.usage"))
	case "content_block_delta":
		s.current.streamed = true
		turn.Say(event.Get("delta.text").Str)
		turn.Think(event.Get("delta.thinking").Str)
	case "message_delta":
		if s.agent.codeBuddy {
			// It repeats this event, so its assistant lines are counted instead. Its result has no stop reason.
			s.current.cutOff = s.current.cutOff || event.Get("delta.stop_reason").Str == "max_tokens"
			return
		}
		early, late := s.current.request, usageOf(event.Get("usage"))
		usage := api.Usage{Input: cmp.Or(late.Input, early.Input), Cached: cmp.Or(late.Cached, early.Cached), Output: late.Output}
		s.current.request, s.current.counted = api.Usage{}, s.current.counted.Plus(usage)
		turn.Count(usage)
	}
}

func (s *session) assistant(turn *stdio.Turn, line stdio.Message, own bool) {
	content := line.Get("message.content")
	if problem := line.Get("error").Str; problem != "" {
		if own {
			s.current.problem = problem
		}
		// The agent recovers from the output limit by itself, which takes a model request.
		if own && problem != outputLimit {
			turn.FailSoon(s.failure(problem, 0, stdio.Texts(content, "text")))
		}
		return
	}
	if text := stdio.Texts(content, "text"); own && s.agent.codeBuddy && isUnknownTool(line, text) {
		// It gives up after the third, with no result.
		if s.current.unknownTools++; s.current.unknownTools >= 3 {
			turn.FailSoon(api.Errorf(api.AgentError, "%s gave up on its model's calls: %s", s.agent.Name, api.Line(text, 200)))
		}
		return
	}
	if own && s.agent.codeBuddy && stdio.Texts(content, "text") == codeBuddyCutOff {
		s.current.cutOff = true
		return
	}
	if !own || s.agent.codeBuddy {
		s.countLine(turn, line.Get("message"))
	}
	for _, block := range content.Array() {
		switch {
		case block.Get("type").Str == "tool_use":
			action := actionOf(block.Get("name").Str, block.Get("input"))
			turn.Emit(api.Event{Kind: api.EventToolCall, CallID: block.Get("id").Str, Tool: action.Tool, Text: action.Summary, Paths: action.Paths})
		case own && !s.current.streamed:
			turn.Say(block.Get("text").Str)
			turn.Think(block.Get("thinking").Str)
		}
	}
	if own {
		s.current.streamed, s.current.problem = false, ""
	}
}

// isUnknownTool reports whether an assistant line is CodeBuddy's own complaint, and not its model's text.
func isUnknownTool(line stdio.Message, text string) bool {
	return line.Get("message.usage.output_tokens").Int() == 0 && strings.HasPrefix(text, "Tool ") && strings.Contains(text, " not found in agent ")
}

// outputLimit is the agent's name for a reply that was cut off.
const outputLimit = "max_output_tokens"

// result ends the turn. Its subtype is "success" even for a failure.
func (s *session) result(turn *stdio.Turn, line stdio.Message) {
	failed := line.Get("is_error").Bool() || strings.HasPrefix(line.Get("subtype").Str, "error")
	text := line.Get("result").Str
	if failed {
		text = cmp.Or(text, strings.Join(stdio.Strings(line.Get("errors")), "; "), line.Get("subtype").Str)
	}
	if failed && s.loading && (lostConversation(text) || strings.HasPrefix(line.Get("startup_failure_reason").Str, "resume")) {
		s.refusal = s.agent.ResumeFailed(text)
		turn.Fail(s.refusal)
		return
	}
	if !s.agent.codeBuddy { // Its result has the totals of the whole conversation.
		s.count(turn, line)
	}
	if !failed {
		s.announce(turn, line)
	}
	if unfinished := s.unfinished(line, text); unfinished != nil && !failed {
		turn.Fail(unfinished)
		return
	}
	if output := line.Get("structured_output"); output.IsObject() && !failed {
		text = output.Raw
	}
	if answered := line.Get("user_message_uuids"); answered.IsArray() {
		for _, id := range stdio.Strings(answered) {
			delete(s.current.unanswered, id)
		}
		if len(s.current.unanswered) > 0 && !failed && !s.current.interrupted {
			turn.SetAnswer(text)
			turn.KeepAnswer()
			return
		}
	}
	switch reason := line.Get("stop_reason").Str; {
	case strings.HasPrefix(line.Get("terminal_reason").Str, "aborted"):
		turn.End(api.Aborted)
	case reason == "refusal":
		turn.End(api.Refused)
	case reason == "max_tokens" || s.current.cutOff || s.current.problem == outputLimit || line.Get("subtype").Str == "error_max_turns":
		turn.End(api.MaxTokens)
	case line.Get("subtype").Str == "error_max_structured_output_retries":
		turn.Fail(driver.Failure(api.OutputInvalid, text))
	case failed:
		turn.Fail(s.failure(s.current.problem, int(line.Get("api_error_status").Int()), text))
	default:
		if !s.agent.codeBuddy { // Its result repeats an earlier turn's text if this one has none.
			turn.SetAnswer(text)
		}
		turn.End(api.EndTurn)
	}
}

// unfinished returns the error for a result that claims success although a hook
// ended the turn, or the model never got the message. Otherwise it returns nil.
func (s *session) unfinished(result stdio.Message, text string) *api.Error {
	text, _, _ = strings.Cut(text, "Original prompt:")
	switch {
	case result.Get("prompt_ending.kind").Str == "blocked_by_hook", result.Get("terminal_reason").Str == "hook_stopped":
		return s.BlockedByHook(text)
	case result.Get("num_turns").Raw == "0" && !s.current.interrupted:
		return api.Errorf(api.AgentError, "%s did not pass the message to its model: %s", s.agent.Name, cmp.Or(api.Line(text, 500), "it gave no reason"))
	}
	return nil
}

// countLine reports the tokens of a model reply that came with no stream of its
// own, as a sub-agent's does. Each line of one reply repeats its usage so far.
func (s *session) countLine(turn *stdio.Turn, message stdio.Message) {
	id, usage := strings.Clone(message.Get("id").Str), usageOf(message.Get("usage"))
	if s.agent.codeBuddy {
		usage.Input = message.Get("usage.input_tokens").Int() - usage.Cached // Its input includes the cached tokens.
	}
	before := s.current.countedLines[id]
	more := api.Usage{Input: max(0, usage.Input-before.Input), Cached: max(0, usage.Cached-before.Cached), Output: max(0, usage.Output-before.Output)}
	s.current.countedLines[id], s.current.counted = before.Plus(more), s.current.counted.Plus(more)
	turn.Count(more)
}

// count reports what the turn's other lines have not: the rest of its sub-agents' tokens, and the cost.
func (s *session) count(turn *stdio.Turn, result stdio.Message) {
	total := result.Get("total_cost_usd").Float()
	usage := usageOf(result.Get("usage"))
	usage.CostUSD, s.cost = total-s.cost, total
	if byModel := result.Get("model_usage_since_last_result"); byModel.IsObject() {
		usage = api.Usage{}
		for _, m := range byModel.Map() {
			usage = usage.Plus(api.Usage{
				Input: m.Get("inputTokens").Int() + m.Get("cacheCreationInputTokens").Int(), Cached: m.Get("cacheReadInputTokens").Int(),
				Output: m.Get("outputTokens").Int(), CostUSD: m.Get("costUSD").Float(),
			})
		}
	}
	counted := s.current.counted
	s.current.counted = api.Usage{}
	turn.Count(usage.Plus(api.Usage{Input: -counted.Input, Cached: -counted.Cached, Output: -counted.Output}))
}

// usageOf counts the tokens written to the cache as input, which is how they are billed.
func usageOf(usage stdio.Message) api.Usage {
	return api.Usage{
		Input:  usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int(),
		Cached: usage.Get("cache_read_input_tokens").Int(), Output: usage.Get("output_tokens").Int(),
	}
}

var codeOfProblem = map[string]api.Code{
	"authentication_failed": api.Auth, "rate_limit": api.RateLimited, "billing_error": api.RateLimited,
	"model_not_found": api.ModelNotFound, "server_error": api.Network, "overloaded": api.Network,
}

func (s *session) failure(problem string, status int, text string) *api.Error {
	failure := driver.Classify(status, text)
	if code, known := codeOfProblem[problem]; known {
		failure = driver.Failure(code, failure.Message)
	}
	if failure.Code == api.RateLimited && !s.current.liftsAt.IsZero() {
		failure.RetryAt = s.current.liftsAt
	}
	return failure
}

func lostConversation(text string) bool { return strings.Contains(text, "No conversation found") }
