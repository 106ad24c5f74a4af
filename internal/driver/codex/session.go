package codex

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// session is one thread in a process of its own. The link's lock guards its fields.
type session struct {
	*stdio.Link
	overflow stdio.Overflow
	confinement
	// servers has Codex's name for each MCP server, by legate's.
	servers       map[string]string
	effort        string
	thread, model string
	announced     bool
	// totals has the last running total of tokens of each thread, sub-agents' too.
	totals  map[string]int64
	current progress
}

// progress is what is known of the running turn.
type progress struct {
	// id is that of Codex's turn, while one is running.
	id          string
	schema      json.RawMessage
	interrupted bool
	// hasTask is set once the turn's own message is in the conversation.
	hasTask bool
	// blocked has what a hook said when it refused the latest message.
	blocked   *api.Error
	questions openQuestions
	// replied is set once the model has produced anything.
	replied bool
	// streamed is set when the text of the current message came in pieces.
	streamed bool
	// changes holds the files of each unfinished patch, which its approval request leaves out.
	changes map[string][]string
}

func (s *session) Run(ctx context.Context, input driver.Input, observer driver.Observer) (driver.Outcome, error) {
	if err := s.overflow.Fit(&input, observer); err != nil {
		return driver.Outcome{StopReason: api.StopOnError}, err
	}
	return s.Link.Run(ctx, observer, func(turn *stdio.Turn) {
		s.current = progress{schema: input.Schema, changes: map[string][]string{}}
		s.startTurn(turn, input)
	}, s.interrupt)
}

func (s *session) startTurn(turn *stdio.Turn, input driver.Input) {
	params := stdio.Object{"threadId": s.thread, "sandboxPolicy": s.sandbox, "approvalPolicy": s.approval}
	if s.effort != "" {
		params["effort"] = s.effort
	}
	if isStrict(gjson.ParseBytes(input.Schema), 0) {
		params["outputSchema"] = input.Schema
	} else if len(input.Schema) > 0 {
		input.Text = stdio.AskForSchema(input)
	}
	params["input"], s.current.hasTask = items(input), false
	s.Request("turn/start", params, func(_ stdio.Message, err error) {
		if err != nil {
			turn.Fail(translate(err))
		}
	})
}

// started notes the turn's id. Only from here on can it be steered or interrupted.
func (s *session) started(turn *stdio.Turn, id string) {
	if !turn.Running() {
		return
	}
	s.current.id = id
	if !s.announced {
		s.announced = true
		turn.Emit(api.Event{Kind: api.EventConversation, Text: s.thread})
		turn.Emit(api.Event{Kind: api.EventModel, Text: s.model})
	}
	if turn.Delivered(); s.current.interrupted {
		s.interrupt(turn)
	}
}

func (s *session) interrupt(turn *stdio.Turn) {
	s.current.interrupted = true
	switch {
	case s.current.questions.idle:
		turn.End(api.Aborted)
	case s.current.id != "":
		s.Request("turn/interrupt", stdio.Object{"threadId": s.thread, "turnId": s.current.id}, func(stdio.Message, error) {})
	}
}

func (s *session) Steer(ctx context.Context, input driver.Input) error {
	return s.Link.Steer(ctx, input, func(id string, reply func(bool)) { s.requestSteer(input, id, reply) })
}

// requestSteer sends a message into Codex's turn. The item that it becomes has the id as its clientId.
func (s *session) requestSteer(input driver.Input, id string, reply func(accepted bool)) {
	params := stdio.Object{"threadId": s.thread, "expectedTurnId": s.current.id, "clientUserMessageId": id, "input": items(input)}
	s.Request("turn/steer", params, func(_ stdio.Message, err error) { reply(err == nil) })
}

// serverName returns legate's name for an MCP server that Codex names.
func (s *session) serverName(inCodex string) string {
	for name, renamed := range s.servers {
		if renamed == inCodex {
			return name
		}
	}
	return inCodex
}

func items(input driver.Input) []stdio.Object {
	all := []stdio.Object{{"type": "text", "text": input.Text}}
	for _, image := range input.Images {
		all = append(all, stdio.Object{"type": "image", "url": "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)})
	}
	return all
}

// answer replies to a request of the agent's, and reports whether it was one that legate knows.
func (s *session) answer(turn *stdio.Turn, in stdio.Incoming) bool {
	// Codex asks only to go beyond its sandbox or an administrator's rules.
	decide := func(action driver.Action) {
		action.Escalates = true
		decision := "decline"
		if turn.Approve(action) {
			decision = "accept"
		}
		in.Reply(stdio.Object{"decision": decision})
	}
	switch in.Method {
	case "item/commandExecution/requestApproval":
		decide(driver.Action{Tool: api.ToolBash, Summary: commandOf(in.Params)})
	case "item/fileChange/requestApproval":
		paths := s.current.changes[in.Params.Get("itemId").Str]
		decide(driver.Action{Tool: api.ToolEdit, Summary: joinLine(paths), Paths: paths})
	case "mcpServer/elicitation/request":
		turn.Warn("declined a request of the MCP server " + in.Params.Get("serverName").Str + ": " + in.Params.Get("message").Str)
		in.Reply(stdio.Object{"action": "decline"})
	case "item/tool/requestUserInput":
		questions := in.Params.Get("questions")
		turn.Ask(stdio.Questions(questions), func(answers []string) {
			byID := stdio.Object{}
			for i, answer := range answers {
				byID[questions.Array()[i].Get("id").Str] = stdio.Object{"answers": []string{answer}}
			}
			in.Reply(stdio.Object{"answers": byID})
		})
	default:
		return false
	}
	return true
}

// translate gives an error reply its code.
func translate(err error) *api.Error {
	if reply, ok := errors.AsType[*stdio.RPCError](err); ok {
		return driver.Classify(0, reply.Message)
	}
	return api.AsError(err, api.AgentError)
}
