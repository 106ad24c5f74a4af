package codex

import (
	"cmp"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

func (s *session) handle(turn *stdio.Turn, in stdio.Incoming) {
	if s.answer(turn, in) {
		return
	}
	in.Refuse()
	params := in.Params
	thread := params.Get("threadId").Str
	if in.Method == "thread/tokenUsage/updated" {
		s.count(turn, thread, params.Get("tokenUsage"))
	}
	if in.Method == "mcpServer/startupStatus/updated" && params.Get("status").Str == "failed" {
		s.AddNotice(stdio.ServerFailed(s.serverName(params.Get("name").Str), params.Get("error").Str))
	}
	// Other threads are the agent's own sub-agents.
	if thread != s.thread || !turn.Running() {
		return
	}
	switch in.Method {
	case "turn/started":
		s.started(turn, params.Get("turn.id").Str)
	case "item/started":
		s.itemStarted(turn, params.Get("item"))
	case "item/agentMessage/delta":
		s.current.streamed = true
		turn.Say(params.Get("delta").Str)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		turn.Think(params.Get("delta").Str)
	case "item/completed":
		s.itemCompleted(turn, params.Get("item"))
	case "model/rerouted":
		turn.Warn("the provider answered with " + params.Get("toModel").Str + " instead of " + params.Get("fromModel").Str)
		turn.Emit(api.Event{Kind: api.EventModel, Text: params.Get("toModel").Str})
	case "hook/completed":
		s.hookCompleted(params.Get("run"))
	case "error":
		if params.Get("willRetry").Bool() {
			turn.Retrying(failureOf(params.Get("error")))
		} else if !isCutOff(params.Get("error")) {
			turn.FailSoon(failureOf(params.Get("error")))
		}
	case "turn/completed":
		if ended := params.Get("turn"); ended.Get("id").Str == s.current.id || s.current.id == "" {
			s.completed(turn, ended)
		}
	}
}

// hookCompleted notes a hook that refused a message. Codex completes such a turn as if it had worked.
func (s *session) hookCompleted(run stdio.Message) {
	if status := run.Get("status").Str; status == "stopped" && run.Get("eventName").Str != "stop" || status == "blocked" && run.Get("eventName").Str == "userPromptSubmit" {
		s.current.blocked = s.BlockedByHook(stdio.Texts(run.Get("entries"), "text"))
	}
}

func isRefusal(name string) bool {
	return strings.HasSuffix(name, "Policy") || strings.HasSuffix(name, "PolicyViolation")
}

func (s *session) completed(turn *stdio.Turn, ended stdio.Message) {
	switch problem := ended.Get("error"); {
	case ended.Get("status").Str == "completed" && s.current.blocked != nil:
		turn.Fail(s.current.blocked)
	case ended.Get("status").Str == "completed":
		s.endOrGoOn(turn)
	case ended.Get("status").Str == "interrupted":
		turn.End(api.Aborted)
	case isCutOff(problem):
		turn.End(api.MaxTokens)
	case isRefusal(problem.Get("codexErrorInfo").Str):
		turn.SetAnswer(problem.Get("message").Str)
		turn.End(api.Refused)
	default:
		turn.Fail(failureOf(problem))
	}
}

// count reports one model request's tokens. Codex repeats the last request's
// figures after a failed one, even if that request was in an earlier process.
func (s *session) count(turn *stdio.Turn, thread string, usage stdio.Message) {
	total := usage.Get("total.totalTokens").Int()
	before, known := s.totals[thread]
	s.totals[thread] = total
	if total == before || !known && thread == s.thread && !s.current.replied {
		return
	}
	last := usage.Get("last")
	cached := last.Get("cachedInputTokens").Int()
	turn.Count(api.Usage{Input: last.Get("inputTokens").Int() - cached, Cached: cached, Output: last.Get("outputTokens").Int()})
}

func (s *session) itemStarted(turn *stdio.Turn, item stdio.Message) {
	kind := item.Get("type").Str
	s.current.replied = s.current.replied || kind != "userMessage" && kind != "hookPrompt"
	if kind == "agentMessage" {
		s.current.blocked = nil // The model went on.
	}
	call := api.Event{Kind: api.EventToolCall, CallID: item.Get("id").Str}
	switch kind {
	case "userMessage":
		if s.current.hasTask {
			turn.KeepAnswer()
			turn.SteerRead(item.Get("clientId").Str)
		}
		s.current.hasTask = true
	case "agentMessage":
		s.current.streamed = false
		turn.NewMessage()
	case "commandExecution":
		call.Tool, call.Text = api.ToolBash, commandOf(item)
	case "fileChange":
		call.Paths = stdio.Strings(item.Get("[changes.#.path,changes.#.kind.move_path].@flatten"))
		call.Tool, call.Text = api.ToolEdit, joinLine(call.Paths)
		s.current.changes[call.CallID] = call.Paths
	case "mcpToolCall":
		call.Tool, call.Text = "mcp__"+s.serverName(item.Get("server").Str)+"__"+item.Get("tool").Str, stdio.Summarize(item.Get("arguments"))
	case "webSearch":
		call.Tool, call.Text = api.ToolWebSearch, api.Line(item.Get("query").Str, stdio.MaxSummary)
	case "imageView":
		call.Tool, call.Text = api.ToolRead, api.Line(item.Get("path").Str, stdio.MaxSummary)
	case "collabAgentToolCall":
		call.Tool, call.Text = item.Get("tool").Str, api.Line(item.Get("prompt").Str, stdio.MaxSummary)
	}
	if call.Tool != "" {
		turn.Emit(call)
	}
}

func (s *session) itemCompleted(turn *stdio.Turn, item stdio.Message) {
	status := item.Get("status").Str
	result := api.Event{Kind: api.EventToolResult, CallID: item.Get("id").Str, Failed: status == "failed" || status == "declined"}
	switch item.Get("type").Str {
	case "agentMessage":
		if !s.current.streamed {
			turn.NewMessage()
			turn.Say(item.Get("text").Str)
		}
		s.current.streamed = false
		switch {
		case len(item.Get("questions").Array()) > 0:
			turn.NewMessage()
			s.askLater(turn, item)
		case item.Get("delivery").Str == "async" || item.Get("phase").Str == "partial_answer":
			turn.KeepAnswer()
		}
		return
	case "commandExecution":
		result.Text = item.Get("aggregatedOutput").Str
	case "mcpToolCall":
		result.Text = cmp.Or(item.Get("error.message").Str, stdio.Texts(item.Get("result.content"), "text"))
	case "fileChange":
		delete(s.current.changes, result.CallID)
	case "webSearch", "imageView", "collabAgentToolCall":
	default:
		return
	}
	turn.Emit(result)
}

// commandOf prefers the command as the model wrote it to the shell call around it.
func commandOf(item stdio.Message) string {
	command := item.Get("command").Str
	if parts := stdio.Strings(item.Get("commandActions.#.command")); len(parts) == 1 {
		command = parts[0]
	}
	return api.Line(command, stdio.MaxSummary)
}

func joinLine(paths []string) string { return api.Line(strings.Join(paths, ", "), stdio.MaxSummary) }

func isCutOff(problem stdio.Message) bool {
	return strings.HasSuffix(problem.Get("message").Str, "reason: max_output_tokens")
}

// failureOf reads codexErrorInfo, which is a name, or an object of one name with an HTTP status.
func failureOf(problem stdio.Message) *api.Error {
	text := cmp.Or(problem.Get("additionalDetails").Str, problem.Get("message").Str)
	info := problem.Get("codexErrorInfo")
	switch name := info.Str; {
	case strings.HasSuffix(name, "LimitExceeded"):
		return driver.Failure(api.RateLimited, text)
	case name == "unauthorized":
		return driver.Failure(api.Auth, text)
	case name == "modelNotFound":
		return driver.Failure(api.ModelNotFound, text)
	case name == "serverOverloaded" || name == "internalServerError" || strings.HasSuffix(name, "Unavailable"):
		return driver.Failure(api.Network, text)
	case name == "contextWindowExceeded":
		return driver.Failure(api.ContextFull, text)
	case name == "inferenceHookDenied":
		return driver.Failure(api.PermissionDenied, text)
	}
	status := info.Get("*.httpStatusCode")
	failure := driver.Classify(int(status.Int()), text)
	if failure.Code == api.AgentError && status.Exists() && status.Int() == 0 {
		return driver.Failure(api.Network, text) // The connection failed before any status.
	}
	return failure
}
