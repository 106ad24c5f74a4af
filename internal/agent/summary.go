package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"legate/internal/agent/model"
	"legate/internal/api"
)

// summarise first continues the conversation itself, which the provider has
// cached. If that is too long, or the model calls a tool, it sends a
// transcript with no tools, cut shorter each time.
func (s *session) summarise(ctx context.Context, messages []model.Message, instruction string) (string, error) {
	request := s.preamble
	request.Messages = append(slices.Clip(messages), model.Message{Role: model.User, Text: instruction})
	room := 4 * min(s.compactAt, model.Estimate(messages...))
	for range 2 * maxCompactions {
		reply, err := s.request(ctx, request, func(api.EventKind, string) {})
		switch remedy := model.RemedyFor(err); {
		case remedy == model.Shorten:
			room /= 2
		case err != nil && remedy != model.DropImages:
			return "", err
		case err == nil && reply.Stop != api.Refused && len(reply.Calls) == 0 && !isEmpty(reply.Message):
			return reply.Text, nil
		}
		request = model.Request{System: instruction, Messages: []model.Message{{Role: model.User, Text: transcript(messages, room) + "\n\n" + instruction}}}
	}
	return "", api.Errorf(api.AgentError, "the conversation is too long, and the model %s gave no summary of it: start a new child", s.model.Name)
}

// transcript writes the messages as plain text of about room bytes, cutting the longest most.
func transcript(messages []model.Message, room int) string {
	var out strings.Builder
	each := max(4*room/len(messages), 200)
	for _, m := range messages {
		fmt.Fprintf(&out, "%s: %s\n", m.Role, api.Cut(m.Text, each))
		for _, call := range m.Calls {
			fmt.Fprintf(&out, "call: %s %s\n", call.Name, api.Cut(call.Arguments, each))
		}
	}
	return api.Cut(out.String(), room)
}
