package claude

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// session is one conversation in a process of its own. The link's lock guards its fields.
type session struct {
	*stdio.Link
	overflow stdio.Overflow
	agent    *agent
	// schema is the one that the process was started with.
	schema    json.RawMessage
	id, model string
	// loading is set until the earlier conversation has been loaded, and refusal says why it was not.
	loading bool
	refusal *api.Error
	// cost is the process's running total.
	cost float64
	// tracksMessages is set once the agent has shown that it says which messages a result answers.
	tracksMessages bool
	// servers names the MCP servers whose start is still to be checked.
	servers []string
	current progress
}

// progress is what is known of the running turn.
type progress struct {
	// unanswered holds the ids of the messages that no result has covered yet.
	unanswered map[string]bool
	// streamed is set when the text of the next assistant line came in pieces already.
	streamed bool
	// request is the usage of the model's reply so far, and counted what has been reported since the last result.
	request, counted api.Usage
	// countedLines has the usage reported from assistant lines, by the id of their message.
	countedLines map[string]api.Usage
	// problem is the agent's own name for the last error, and liftsAt the end of a limit.
	problem     string
	liftsAt     time.Time
	interrupted bool
	// cutOff is set when the model's last reply ended at its output limit.
	cutOff bool
	// unknownTools counts CodeBuddy's complaints in a row about a tool that it lacks.
	unknownTools int
}

func (s *session) Run(ctx context.Context, input driver.Input, observer driver.Observer) (driver.Outcome, error) {
	if err := s.overflow.Fit(&input, observer); err != nil {
		return driver.Outcome{StopReason: api.StopOnError}, err
	}
	outcome, err := s.Link.Run(ctx, observer, func(turn *stdio.Turn) {
		if s.refusal != nil {
			turn.Fail(s.refusal)
			return
		}
		s.current = progress{unanswered: map[string]bool{}, countedLines: map[string]api.Usage{}}
		if len(input.Schema) > 0 && !bytes.Equal(input.Schema, s.schema) {
			input.Text = stdio.AskForSchema(input)
		}
		s.send(uuid.NewString(), input)
	}, func(*stdio.Turn) {
		s.current.interrupted = true
		s.request(stdio.Object{"subtype": "interrupt", "cancel_queued": true})
	})
	if api.Is(err, api.AgentExited) && lostConversation(s.Stderr()) {
		err = s.agent.ResumeFailed(s.Stderr())
	}
	return outcome, err
}

// Steer's message joins the turn at its next tool call. If none comes, the agent
// answers it separately, and the turn lasts until then.
func (s *session) Steer(ctx context.Context, input driver.Input) error {
	// CodeBuddy would take the message, but repeats all its output from then on.
	if s.agent.codeBuddy || s.overflow.Exceeded(input) {
		return driver.ErrCannotSteer
	}
	return s.Link.Steer(ctx, input, func(id string, reply func(bool)) {
		if s.tracksMessages {
			s.send(id, input)
		}
		reply(s.tracksMessages)
	})
}

func (s *session) send(id string, input driver.Input) {
	var content []stdio.Object
	for _, image := range input.Images {
		content = append(content, stdio.Object{"type": "image", "source": stdio.Object{"type": "base64", "media_type": image.MediaType, "data": image.Data}})
	}
	content = append(content, stdio.Object{"type": "text", "text": stdio.AsText(input.Text, "/")})
	s.current.unanswered[id] = true
	s.Send(stdio.Object{"type": "user", "uuid": id, "message": stdio.Object{"role": "user", "content": content}})
}

func (s *session) request(request stdio.Object) {
	s.Send(stdio.Object{"type": "control_request", "request_id": uuid.NewString(), "request": request})
}

// control answers a request of the agent's.
func (s *session) control(turn *stdio.Turn, id string, request stdio.Message) {
	respond := func(response stdio.Object) {
		response["request_id"] = id
		s.Send(stdio.Object{"type": "control_response", "response": response})
	}
	// CodeBuddy reads "allowed", and Claude Code "behavior".
	allow := func(input any) {
		respond(stdio.Object{"subtype": "success", "response": stdio.Object{"behavior": "allow", "allowed": true, "updatedInput": input}})
	}
	deny := func(why string) {
		respond(stdio.Object{"subtype": "success", "response": stdio.Object{"behavior": "deny", "allowed": false, "message": why}})
	}
	tool, input := request.Get("tool_name").Str, request.Get("input")
	switch {
	case request.Get("subtype").Str != "can_use_tool" || !input.IsObject():
		respond(stdio.Object{"subtype": "error", "error": "not supported"})
	case tool == askTool:
		questions := input.Get("questions")
		turn.Ask(stdio.Questions(questions), func(answers []string) {
			if answers == nil {
				deny("Nobody can answer. Decide for yourself, and say what you assumed.")
				return
			}
			byQuestion := map[string]string{}
			for i, question := range questions.Array() {
				byQuestion[question.Get("question").Str] = answers[i]
			}
			allow(stdio.Object{"questions": json.RawMessage(questions.Raw), "answers": byQuestion})
		})
	case turn.Approve(actionOf(tool, input)):
		allow(json.RawMessage(input.Raw))
	default:
		deny("This is outside your permission or your tools. Do without it, or say what you would need.")
	}
}

func actionOf(tool string, input stdio.Message) driver.Action {
	action := driver.Action{Tool: standardName(tool), Summary: stdio.Summarize(input)}
	if action.Tool == api.ToolWrite || action.Tool == api.ToolEdit {
		action.Paths = stdio.Strings(input.Get("[file_path,notebook_path]"))
	}
	return action
}
