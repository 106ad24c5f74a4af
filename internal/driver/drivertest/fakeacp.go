package drivertest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
)

// fakeACP speaks the Agent Client Protocol, with legate's extensions.
type fakeACP struct {
	*fake
	// login is the id of the method that it must be told to use, until it has been.
	login string
}

func (a *fakeACP) handle(message gjson.Result) {
	params := message.Get("params")
	switch message.Get("method").Str {
	case "":
		a.deliver(message.Get("id").Str, message)
	case "initialize":
		a.reply(message, object{"protocolVersion": 1, "authMethods": []object{{"id": "browser"}, {"id": a.login}}, "agentCapabilities": object{
			"loadSession": true, "promptCapabilities": object{"image": true}, "sessionCapabilities": object{"systemPrompt": object{}},
		}})
	case "authenticate":
		if params.Get("methodId").Str == a.login {
			a.login = ""
		}
		a.reply(message, object{})
	case "session/new", "session/load":
		if a.login != "" {
			a.refuse(message, -32000, "Authentication required")
			return
		}
		a.open(message, params)
	case "session/set_config_option":
		setting := map[string]*string{"model": &a.settings.Model, "effort": &a.settings.Effort}[params.Get("configId").Str]
		*setting = params.Get("value").Str
		a.reply(message, object{"configOptions": a.options()})
	case "session/prompt":
		a.settings.Images = int(params.Get("prompt.#").Int()) - 1
		a.begin(a, params.Get("prompt.0.text").Str, func(end ending) { a.end(message, end) })
	case "session/cancel":
		a.interrupt()
	default:
		a.refuse(message, -32601, "Method not found")
	}
}

func (a *fakeACP) open(request, params gjson.Result) {
	var err error
	if a.conversation, err = openConversation(params.Get("sessionId").Str, ""); err != nil {
		a.refuse(request, -32603, "Invalid session identifier")
		return
	}
	a.settings.Model, a.settings.Persona = "small", params.Get("systemPrompt.content.0.text").Str
	a.settings.Servers = map[string]map[string]string{}
	for _, server := range params.Get("mcpServers").Array() {
		env := map[string]string{}
		for _, variable := range server.Get("env").Array() {
			env[variable.Get("name").Str] = variable.Get("value").Str
		}
		a.settings.Servers[server.Get("name").Str] = env
	}
	for _, message := range a.conversation.Messages {
		a.say("replayed: " + message)
	}
	a.cost()
	a.reply(request, object{"sessionId": a.conversation.id, "configOptions": a.options()})
}

func (a *fakeACP) options() []object {
	option := func(id, category, current, one, other string) object {
		return object{"id": id, "name": id, "category": category, "type": "select", "currentValue": current,
			"options": []object{{"value": one, "name": one}, {"value": other, "name": other}}}
	}
	return []object{
		option("model", "model", a.settings.Model, "small", "large"),
		option("effort", "thought_level", cmp.Or(a.settings.Effort, "low"), "low", "high"),
	}
}

func (a *fakeACP) end(prompt gjson.Result, end ending) {
	reason := string(end.reason)
	switch end.reason {
	case api.StopOnError:
		a.refuse(prompt, cmp.Or(end.status, -32603), end.text)
		return
	case api.Aborted:
		reason = "cancelled"
	}
	a.reply(prompt, object{"stopReason": reason})
}

func (a *fakeACP) update(kind string, update object) {
	update["sessionUpdate"] = kind
	a.notify("session/update", object{"sessionId": a.conversation.id, "update": update})
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

// chunk spells its line out: benchmarks stream these, and encoding nested maps
// would cost the agent more than storing the event costs the daemon.
func (a *fakeACP) chunk(kind, text string) {
	const line = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%q,` +
		`"update":{"sessionUpdate":%q,"content":{"type":"text","text":%s}}}}` + "\n"
	a.print(fmt.Appendf(nil, line, a.conversation.id, kind, gjson.AppendJSONString(nil, text)))
}

func (a *fakeACP) say(text string) { a.chunk("agent_message_chunk", text) }

func (a *fakeACP) think(text string) { a.chunk("agent_thought_chunk", text) }

func acpCall(id, tool, argument string) object {
	if tool == api.ToolEdit {
		return object{"toolCallId": id, "title": argument, "kind": "edit", "locations": []object{{"path": argument}}}
	}
	return object{"toolCallId": id, "title": "Shell", "kind": "execute", "rawInput": object{"command": argument}}
}

func (a *fakeACP) call(id, tool, argument string) { a.update("tool_call", acpCall(id, tool, argument)) }

func (a *fakeACP) result(id, _, output string, failed bool) {
	a.update("tool_call_update", object{
		"toolCallId": id, "status": map[bool]string{false: "completed", true: "failed"}[failed],
		"content": []object{{"type": "content", "content": textBlock(output)}},
	})
}

// usage reports at once, so that a budget can stop a turn that is still running.
func (a *fakeACP) usage(usage api.Usage) {
	costs := usage.CostUSD > 0
	usage.CostUSD = 0
	a.notify("_legate/usage", object{"sessionId": a.conversation.id, "usage": usage})
	if costs {
		a.cost()
	}
}

func (a *fakeACP) cost() {
	a.update("usage_update", object{"used": 1, "size": 100, "cost": object{"amount": a.conversation.Total.CostUSD, "currency": "USD"}})
}

func (a *fakeACP) retry(status int) {
	event := api.Event{Kind: api.EventRetry, Error: driver.Classify(status, http.StatusText(status))}
	a.notify("_legate/event", object{"sessionId": a.conversation.id, "event": event})
}

func (a *fakeACP) ask(ctx context.Context, question string) (string, bool) {
	reply := a.request(ctx, "_legate/ask", object{"sessionId": a.conversation.id, "question": question})
	return reply.Get("answer").Str, reply.Get("ok").Bool()
}

func (a *fakeACP) approve(ctx context.Context, tool, argument string) bool {
	var options []object
	for _, kind := range []string{"allow_always", "allow_once", "reject_once"} {
		options = append(options, object{"optionId": "option-" + kind, "name": kind, "kind": kind})
	}
	reply := a.request(ctx, "session/request_permission", object{
		"sessionId": a.conversation.id, "toolCall": acpCall(a.newID(), tool, argument), "options": options,
	})
	return reply.Get("outcome.optionId").Str == "option-allow_once"
}
