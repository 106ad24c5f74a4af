package drivertest

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"legate/internal/api"
)

// fakeClaude speaks the stream-json of Claude Code and CodeBuddy.
type fakeClaude struct {
	*fake
	codeBuddy bool
	answer    strings.Builder
	used      api.Usage

	taking sync.Mutex
	// taken holds the ids of the running turn's messages.
	taken []string
}

func startClaude(f *fake, codeBuddy bool) *fakeClaude {
	c := &fakeClaude{fake: f, codeBuddy: codeBuddy}
	flag := func(name string) string {
		if i := slices.Index(f.settings.Args, name); i >= 0 {
			return f.settings.Args[i+1]
		}
		return ""
	}
	persona, _ := os.ReadFile(flag("--append-system-prompt-file"))
	f.settings.Model, f.settings.Effort, f.settings.Persona = cmp.Or(flag("--model"), "small"), flag("--effort"), string(persona)
	servers, _ := os.ReadFile(flag("--mcp-config"))
	f.noteServers(gjson.GetBytes(servers, "mcpServers"), os.ExpandEnv)

	resume, fork := flag("--resume"), ""
	if slices.Contains(f.settings.Args, "--fork-session") {
		resume, fork = "", resume
	}
	var err error
	if f.conversation, err = openConversation(resume, fork); err != nil && codeBuddy {
		c.send(object{"type": "error", "error": "No conversation found with session ID: " + resume})
		sleepForever()
	} else if err != nil {
		c.send(object{"type": "result", "subtype": "error_during_execution", "is_error": true, "errors": []string{"No conversation found with session ID: " + resume}})
		os.Exit(1)
	}
	return c
}

func (c *fakeClaude) handle(line gjson.Result) {
	switch line.Get("type").Str {
	case "control_response":
		c.deliver(line.Get("response.request_id").Str, line.Get("response.response"))
	case "control_request":
		if request := line.Get("request"); request.Get("subtype").Str == "initialize" {
			c.settings.Persona = request.Get("appendSystemPrompt").Str
		} else {
			c.interrupt()
		}
	case "user":
		text := line.Get(`message.content.#(type=="text").text`).Str
		c.taking.Lock()
		defer c.taking.Unlock()
		if c.taken = append(c.taken, line.Get("uuid").Str); len(c.taken) > 1 {
			c.steering <- func() string {
				c.emit("command_lifecycle", object{"state": "started", "command_uuid": line.Get("uuid").Str})
				c.answer.Reset()
				return text
			}
			return
		}
		c.answer.Reset()
		c.used, c.settings.Images = api.Usage{}, int(line.Get("message.content.#").Int())-1
		c.emit("command_lifecycle", object{"state": "started", "command_uuid": line.Get("uuid").Str})
		var servers []object
		for name := range c.settings.Servers {
			servers = append(servers, object{"name": name, "status": "connected"})
		}
		c.emit("system", object{"subtype": "init", "model": c.settings.Model, "mcp_servers": servers})
		c.begin(c, text, c.end)
	}
}

func (c *fakeClaude) emit(kind string, line object) {
	line["type"], line["session_id"] = kind, c.conversation.id
	c.send(line)
}

func (c *fakeClaude) end(end ending) {
	result := object{
		"subtype": "success", "result": c.answer.String(), "stop_reason": end.reason, "total_cost_usd": c.conversation.Total.CostUSD,
		"usage": claudeUsage(c.used),
		"model_usage_since_last_result": object{c.settings.Model: object{
			"inputTokens": c.used.Input, "cacheReadInputTokens": c.used.Cached, "outputTokens": c.used.Output, "costUSD": c.used.CostUSD,
		}},
	}
	switch end.reason {
	case api.Aborted:
		result["is_error"], result["terminal_reason"], result["result"] = true, "aborted_streaming", nil
	case api.StopOnError:
		c.emit("assistant", object{"error": claudeProblem(end.status), "message": object{"content": []object{textBlock(end.text)}}})
		if end.stalled {
			return
		}
		result["is_error"], result["api_error_status"], result["result"] = true, end.status, end.text
	}
	c.taking.Lock()
	defer c.taking.Unlock()
	result["user_message_uuids"], c.taken = c.taken, nil
	c.emit("result", result)
}

func claudeProblem(status int) string {
	return cmp.Or(map[int]string{401: "authentication_failed", 429: "rate_limit"}[status], "unknown")
}

func claudeUsage(usage api.Usage) object {
	return object{"input_tokens": usage.Input, "cache_read_input_tokens": usage.Cached, "output_tokens": usage.Output}
}

func (c *fakeClaude) block(role string, block object) {
	c.emit(role, object{"message": object{"role": role, "content": []object{block}}})
}

func (c *fakeClaude) say(text string) {
	c.answer.WriteString(text)
	c.block("assistant", textBlock(text))
}

func (c *fakeClaude) think(text string) {
	c.block("assistant", object{"type": "thinking", "thinking": text})
}

func claudeCall(tool, argument string) (name string, input object) {
	if tool == api.ToolEdit {
		return "Edit", object{"file_path": argument}
	}
	return "Bash", object{"command": argument}
}

func (c *fakeClaude) call(id, tool, argument string) {
	c.answer.Reset()
	name, input := claudeCall(tool, argument)
	c.block("assistant", object{"type": "tool_use", "id": id, "name": name, "input": input})
}

func (c *fakeClaude) result(id, _, output string, failed bool) {
	c.block("user", object{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed})
}

func (c *fakeClaude) usage(usage api.Usage) {
	c.used = c.used.Plus(usage)
	if c.codeBuddy {
		usage.Input += usage.Cached
		c.emit("assistant", object{"message": object{"id": c.newID(), "usage": claudeUsage(usage)}})
	}
	c.emit("stream_event", object{"event": object{"type": "message_delta", "usage": claudeUsage(usage)}})
}

func (c *fakeClaude) retry(status int) {
	c.emit("system", object{"subtype": "api_retry", "error_status": status, "error": claudeProblem(status)})
}

func (c *fakeClaude) canUse(ctx context.Context, name string, input object) gjson.Result {
	id := c.newID()
	return c.exchange(ctx, id, object{"type": "control_request", "request_id": id, "request": object{"subtype": "can_use_tool", "tool_name": name, "input": input}})
}

func (c *fakeClaude) ask(ctx context.Context, question string) (string, bool) {
	reply := c.canUse(ctx, "AskUserQuestion", object{"questions": []object{{"question": question}}})
	return reply.Get("updatedInput.answers").Map()[question].Str, reply.Get("behavior").Str == "allow"
}

func (c *fakeClaude) approve(ctx context.Context, tool, argument string) bool {
	c.call(c.newID(), tool, argument)
	name, input := claudeCall(tool, argument)
	return c.canUse(ctx, name, input).Get("behavior").Str == "allow"
}
