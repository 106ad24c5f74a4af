package model

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"

	"legate/internal/api"
	"legate/internal/driver/builtin"
)

// Client asks one model.
type Client struct {
	builtin.Model
	route builtin.Route
	// needsResponses is set once chat completions have sent the client to the Responses API.
	needsResponses *atomic.Bool
}

// NewClient makes no request.
func NewClient(m builtin.Model, via http.RoundTripper) Client {
	return Client{m, builtin.Route{Via: streams{via, silenceLimit}, MaxAnswer: api.MaxLine}, new(atomic.Bool)}
}

// Request is a conversation for the model to continue. If one request's
// messages extend another's, so do its bytes, up to the closing brackets.
type Request struct {
	System   string
	Tools    []Definition
	Messages []Message
}

// Reply is the model's next message. One that did not stop at api.EndTurn has no calls.
type Reply struct {
	Message
	Stop  api.StopReason
	Usage api.Usage
}

// Listener hears the pieces of a reply as they arrive. Its kind is api.EventText or api.EventThought.
type Listener func(kind api.EventKind, piece string)

// Stream makes one attempt. It fails with ctx's error or a *Failure, beside any usage so far.
func (c Client) Stream(ctx context.Context, request Request, listen Listener) (Reply, error) {
	reply, err := c.ask(ctx, request, func(kind api.EventKind, piece string) {
		if piece != "" {
			listen(kind, piece)
		}
	})
	switch {
	case ctx.Err() != nil:
		return Reply{Usage: reply.Usage}, ctx.Err()
	case err != nil:
		return Reply{Usage: reply.Usage}, asFailure(err)
	case reply.Stop != api.EndTurn:
		reply.Calls = nil // The last one may be incomplete.
	}
	reply.Role, reply.Context = Assistant, int(reply.Usage.Tokens())
	taken := map[string]bool{"": true}
	for i, call := range reply.Calls {
		if taken[call.ID] {
			reply.Calls[i].ID = "call_" + rand.Text()[:12]
		}
		taken[call.ID] = true
	}
	return reply, nil
}

func (c Client) ask(ctx context.Context, request Request, listen Listener) (Reply, error) {
	switch {
	case c.API == builtin.Messages:
		return c.messages(ctx, request, listen)
	case c.API == builtin.Responses || c.needsResponses.Load():
		return c.responses(ctx, request, listen)
	}
	reply, err := c.chat(ctx, request, listen)
	// OpenAI's recent models take tools only there, and say so, also through a gateway.
	if api.Is(err, api.AgentError) && strings.Contains(err.Error(), "/v1/responses") {
		c.needsResponses.Store(true)
		return c.responses(ctx, request, listen)
	}
	return reply, err
}

// lastResult reports whether no tool's result follows the message at i.
func lastResult(messages []Message, i int) bool {
	return i+1 == len(messages) || messages[i+1].Role != Tool
}
