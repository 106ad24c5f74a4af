package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

func (s *session) handle(turn *stdio.Turn, in stdio.Incoming) {
	switch in.Method {
	case "session/update":
		// Other sessions are the agent's own sub-agents.
		if id := in.Params.Get("sessionId").Str; id == s.id || s.id == "" {
			s.update(turn, in.Params.Get("update"))
		}
	case "session/request_permission":
		in.Reply(stdio.Object{"outcome": s.decide(turn, in.Params)})
	case MethodAsk:
		turn.Ask([]string{in.Params.Get("question").Str}, func(answers []string) {
			in.Reply(stdio.Object{"answer": strings.Join(answers, ""), "ok": answers != nil})
		})
	case MethodUsage:
		var usage api.Usage
		if json.Unmarshal([]byte(in.Params.Get("usage").Raw), &usage) == nil {
			s.counted = true
			turn.Count(usage)
		}
		if in.Params.Get("sessionId").Str == s.id {
			s.cutOff = in.Params.Get("cutOff").Bool()
		}
	case MethodEvent:
		var event api.Event
		if json.Unmarshal([]byte(in.Params.Get("event").Raw), &event) != nil {
			return
		}
		switch {
		case event.Kind == api.EventRetry && event.Error != nil:
			turn.Retrying(event.Error)
		case event.Kind == api.EventNotice && event.Notice != nil:
			s.AddNotice(*event.Notice)
		case event.Kind == api.EventModel:
			turn.Emit(api.Event{Kind: event.Kind, Text: event.Text})
		case event.Kind == api.EventMessage && turn.IsDelivered():
			turn.SteerRead("")
		case event.Kind == api.EventMessage:
			turn.Delivered()
		}
	default:
		in.Refuse()
	}
}

func (s *session) update(turn *stdio.Turn, update stdio.Message) {
	kind := update.Get("sessionUpdate").Str
	if kind == "usage_update" {
		s.updateCost(turn, update.Get("cost"))
	}
	if !turn.Running() {
		return
	}
	switch kind {
	case "agent_message_chunk", "agent_thought_chunk":
		text := update.Get("content.text").Str
		if usage := update.Get("_meta.usage"); usage.IsObject() { // Qwen Code's, after each request
			s.counted = true
			turn.Count(usageOf(usage))
		}
		switch {
		case text == "" || text == s.banner:
		case s.preset.ProgramText != nil && s.preset.ProgramText(turn, text), s.preset.Product.Name == "pi" && s.piText(turn, text):
			s.lastText = ""
		case s.isNotice(text):
			turn.Warn(text)
		case kind == "agent_thought_chunk":
			turn.Think(text)
		default:
			if id := update.Get("messageId").Str; id != s.messageID && id != "" || update.Get("_meta.reset").Bool() {
				s.messageID = strings.Clone(id)
				turn.NewMessage()
			}
			s.lastText = text
			turn.Say(text)
		}
	case "usage_update":
		if used := update.Get("used").Int(); s.preset.UsedPerRequest && used > 0 {
			s.used += used
			turn.Count(api.Usage{Input: used})
		}
	case "tool_call", "tool_call_update":
		s.lastText = ""
		s.updateCall(turn, update)
	case "notice":
		turn.Warn(strings.TrimSuffix(update.Get("title").Str+": "+update.Get("description").Str, ": "))
	}
}

func (s *session) isNotice(text string) bool {
	return s.lastText == "" && strings.HasSuffix(strings.TrimSpace(text), ".") &&
		slices.ContainsFunc(s.preset.NoticePrefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func (s *session) updateCost(turn *stdio.Turn, cost stdio.Message) {
	if cost.Get("currency").Str != "USD" {
		return
	}
	total := cost.Get("amount").Float()
	if s.costKnown {
		turn.Count(api.Usage{CostUSD: total - s.cost})
	}
	s.cost, s.costKnown = total, true
}

// toolCall is what the updates of one call have said so far.
type toolCall struct {
	driver.Action
	writes, announced bool
}

// toolsByKind maps ACP's kinds of tool to legate's names.
var toolsByKind = map[string]string{
	"read": api.ToolRead, "search": api.ToolGrep, "execute": api.ToolBash, "fetch": api.ToolWebFetch,
	"edit": api.ToolEdit, "delete": api.ToolEdit, "move": api.ToolEdit,
}

// merge adds an update to its call. Each field comes when the agent knows it, and only once.
func (s *session) merge(update stdio.Message) (id string, call *toolCall) {
	id = strings.Clone(update.Get("toolCallId").Str)
	if call = s.calls[id]; call == nil {
		call = &toolCall{}
		s.calls[id] = call
	}
	kind, title := update.Get("kind").Str, api.Line(update.Get("title").Str, stdio.MaxSummary)
	if call.Tool == "" {
		name := update.Get("name").Str
		if s.toolName != nil {
			name = cmp.Or(s.toolName(update), name)
		}
		if !slices.Contains(api.StandardTools, name) && !strings.HasPrefix(name, "mcp__") {
			name = cmp.Or(toolsByKind[kind], name, title)
		}
		call.Tool = api.Line(name, 100)
	}
	call.Summary = cmp.Or(stdio.Summarize(update.Get("rawInput")), call.Summary, title)
	call.writes = call.writes || toolsByKind[kind] == api.ToolEdit
	call.Escalates = call.Escalates || kind == "switch_mode"
	if call.writes {
		for _, path := range slices.Concat(stdio.Strings(update.Get("locations.#.path")), stdio.Strings(update.Get("content.#.path"))) {
			if !slices.Contains(call.Paths, path) {
				call.Paths = append(call.Paths, strings.Clone(path))
			}
		}
	}
	return id, call
}

func (call *toolCall) announce(turn *stdio.Turn, id string) {
	if !call.announced {
		call.announced = true
		turn.Emit(api.Event{Kind: api.EventToolCall, Tool: call.Tool, CallID: id, Text: call.Summary, Paths: call.Paths})
	}
}

func (s *session) updateCall(turn *stdio.Turn, update stdio.Message) {
	id, call := s.merge(update)
	status := update.Get("status").Str
	if status == "pending" && s.preset.LateArguments {
		return
	}
	call.announce(turn, id)
	if status == "completed" || status == "failed" {
		delete(s.calls, id)
		output := stdio.Texts(update.Get("content"), "content.text")
		if output == "" {
			output = update.Get("rawOutput").String()
		}
		turn.Emit(api.Event{Kind: api.EventToolResult, CallID: id, Text: output, Failed: status == "failed"})
	}
}

// decide answers an approval request. It never picks "always" to allow, which
// would outlast the turn in the agent's settings.
func (s *session) decide(turn *stdio.Turn, request stdio.Message) stdio.Object {
	cancelled := stdio.Object{"outcome": "cancelled"}
	if !turn.Running() {
		return cancelled
	}
	id, call := s.merge(request.Get("toolCall"))
	call.announce(turn, id)
	wanted := "reject_once"
	if turn.Approve(call.Action) {
		wanted = "allow_once"
	}
	for _, option := range request.Get("options").Array() {
		if option.Get("kind").Str == wanted {
			return stdio.Object{"outcome": "selected", "optionId": option.Get("optionId").Str}
		}
	}
	return cancelled
}
