package drivertest

import (
	"cmp"
	"context"
	"net/http"

	"github.com/tidwall/gjson"

	"legate/internal/api"
)

// fakeCodex speaks the protocol of Codex's app server.
type fakeCodex struct {
	*fake
	turn string
	// speaking is set while an agentMessage item is open.
	speaking bool
}

func (c *fakeCodex) handle(message gjson.Result) {
	params := message.Get("params")
	switch method := message.Get("method").Str; method {
	case "":
		c.deliver(message.Get("id").Str, message)
	case "initialized":
	case "initialize", "config/read", "thread/inject_items":
		c.reply(message, object{})
	case "thread/start", "thread/resume":
		c.open(message, params.Get("threadId").Str, "")
	case "thread/fork":
		c.open(message, "", params.Get("threadId").Str)
	case "turn/start":
		c.turn, c.speaking, c.settings.Images = c.newID(), false, int(params.Get("input.#").Int())-1
		c.reply(message, object{"turn": object{"id": c.turn}})
		c.event("turn/started", object{"turn": object{"id": c.turn}})
		c.event("item/started", object{"item": object{"type": "userMessage"}})
		c.begin(c, params.Get("input.0.text").Str, c.end)
	case "turn/steer":
		c.steering <- func() string {
			c.speaking = false
			c.event("item/started", object{"item": object{"type": "userMessage", "clientId": params.Get("clientUserMessageId").Str}})
			return params.Get("input.0.text").Str
		}
		c.reply(message, object{})
	case "turn/interrupt":
		c.interrupt()
		c.reply(message, object{})
	default:
		c.refuse(message, -32600, "unknown variant "+method)
	}
}

func (c *fakeCodex) open(request gjson.Result, resume, fork string) {
	var err error
	if c.conversation, err = openConversation(resume, fork); err != nil {
		c.refuse(request, -32600, "no rollout found for thread id "+resume+fork)
		return
	}
	params := request.Get("params")
	c.settings.Model, c.settings.Persona = cmp.Or(params.Get("model").Str, "small"), params.Get("developerInstructions").Str
	c.settings.Effort = params.Get("config.model_reasoning_effort").Str
	c.noteServers(params.Get("config.mcp_servers"), func(value string) string { return value })
	c.reply(request, object{"thread": object{"id": c.conversation.id}, "model": c.settings.Model})
}

func (c *fakeCodex) event(method string, params object) {
	params["threadId"], params["turnId"] = c.conversation.id, c.turn
	c.notify(method, params)
}

func codexError(status int, text string) object {
	if status == 0 {
		return object{"message": text, "codexErrorInfo": "other"}
	}
	return object{"message": text, "codexErrorInfo": object{"httpConnectionFailed": object{"httpStatusCode": status}}}
}

func (c *fakeCodex) end(end ending) {
	turn := object{"id": c.turn, "status": "failed"}
	switch end.reason {
	case api.EndTurn:
		turn["status"] = "completed"
	case api.Aborted:
		turn["status"] = "interrupted"
	case api.MaxTokens:
		turn["error"] = codexError(0, "Incomplete response returned, reason: max_output_tokens")
	case api.Refused:
		turn["error"] = object{"message": "This was flagged.", "codexErrorInfo": "cyberPolicy"}
	default:
		turn["error"] = codexError(end.status, end.text)
		c.reportUsage(api.Usage{Input: 7, Output: 7}) // Codex repeats an earlier request's.
		c.event("error", object{"error": turn["error"], "willRetry": false})
	}
	if !end.stalled {
		c.event("turn/completed", object{"turn": turn})
	}
}

func (c *fakeCodex) say(text string) {
	if !c.speaking {
		c.speaking = true
		c.event("item/started", object{"item": object{"type": "agentMessage", "id": c.newID()}})
	}
	c.event("item/agentMessage/delta", object{"delta": text})
}

func (c *fakeCodex) think(text string) {
	c.event("item/reasoning/summaryTextDelta", object{"delta": text})
}

var codexItems = map[string]string{api.ToolBash: "commandExecution", api.ToolEdit: "fileChange"}

func (c *fakeCodex) call(id, tool, argument string) {
	c.speaking = false
	c.event("item/started", object{"item": object{"type": codexItems[tool], "id": id, "command": argument, "changes": []object{{"path": argument}}}})
}

func (c *fakeCodex) result(id, tool, output string, failed bool) {
	status := map[bool]string{false: "completed", true: "failed"}[failed]
	c.event("item/completed", object{"item": object{"type": codexItems[tool], "id": id, "status": status, "aggregatedOutput": output}})
}

func (c *fakeCodex) usage(usage api.Usage) {
	c.event("item/started", object{"item": object{"type": "reasoning", "id": c.newID()}})
	c.reportUsage(usage)
}

func (c *fakeCodex) reportUsage(last api.Usage) {
	tokens := func(u api.Usage) object {
		return object{"totalTokens": u.Tokens(), "inputTokens": u.Input + u.Cached, "cachedInputTokens": u.Cached, "outputTokens": u.Output}
	}
	c.event("thread/tokenUsage/updated", object{"tokenUsage": object{"total": tokens(c.conversation.Total), "last": tokens(last)}})
}

func (c *fakeCodex) retry(status int) {
	c.event("error", object{"error": codexError(status, http.StatusText(status)), "willRetry": true})
}

func (c *fakeCodex) ask(ctx context.Context, question string) (string, bool) {
	answer := c.request(ctx, "item/tool/requestUserInput", object{"questions": []object{{"id": "q", "question": question}}}).Get("answers.q.answers.0")
	return answer.Str, answer.Exists()
}

func (c *fakeCodex) approve(ctx context.Context, tool, argument string) bool {
	id := c.newID()
	c.call(id, tool, argument)
	return c.request(ctx, "item/"+codexItems[tool]+"/requestApproval", object{"itemId": id, "command": argument}).Get("decision").Str == "accept"
}
