package stdio

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"

	"legate/internal/api"
)

// CodeNoMethod is JSON-RPC's error for a method that is not offered.
const CodeNoMethod = -32601

// RPCError is an agent's error reply.
type RPCError struct {
	Code    int
	Message string
	Data    Message
}

func (e *RPCError) Error() string { return e.Message }

// Incoming is a request or a notification from the agent.
type Incoming struct {
	Method string
	Params Message
	link   *Link
	id     json.RawMessage
}

// ID returns a request's id, as JSON.
func (in Incoming) ID() string { return string(in.id) }

// Reply answers a request. It may be called from any goroutine.
func (in Incoming) Reply(result any) {
	if in.id != nil {
		in.link.Send(Object{"jsonrpc": "2.0", "id": in.id, "result": result})
	}
}

// Refuse answers a request that legate does not know, so that the agent does not wait.
func (in Incoming) Refuse() {
	if in.id != nil {
		in.link.Send(Object{"jsonrpc": "2.0", "id": in.id, "error": Object{"code": CodeNoMethod, "message": "method not found"}})
	}
}

// ListenRPC is Listen for an agent that speaks JSON-RPC.
func (l *Link) ListenRPC(handle func(*Turn, Incoming)) {
	l.Listen(func(turn *Turn, message Message) {
		id := message.Get("id")
		if method := message.Get("method").Str; method != "" {
			in := Incoming{Method: method, Params: message.Get("params"), link: l}
			if id.Type != gjson.Null {
				in.id = json.RawMessage(id.Raw)
			}
			handle(turn, in)
			return
		}
		// A JSON log line may have an id too, but not a result or an error object.
		result, failure := message.Get("result"), message.Get("error")
		reply := l.pending[id.Int()]
		if reply == nil || !result.Exists() && !failure.IsObject() {
			return
		}
		delete(l.pending, id.Int())
		if failure.IsObject() {
			reply(Message{}, &RPCError{Code: int(failure.Get("code").Int()), Message: failure.Get("message").Str, Data: failure.Get("data")})
		} else {
			reply(result, nil)
		}
	})
}

// Notify sends a notification.
func (l *Link) Notify(method string, params Object) {
	l.Send(Object{"jsonrpc": "2.0", "method": method, "params": params})
}

// Request sends a request from under the link's lock. reply gets the result or
// an *RPCError, in order with the other messages, or is never called.
func (l *Link) Request(method string, params Object, reply func(Message, error)) {
	l.lastID++
	l.pending[l.lastID] = reply
	l.Send(Object{"jsonrpc": "2.0", "id": l.lastID, "method": method, "params": params})
}

// Call sends a request and waits. The error is an *RPCError or an *api.Error.
func (l *Link) Call(ctx context.Context, method string, params Object) (Message, error) {
	var (
		result  Message
		err     error
		replied = make(chan struct{})
	)
	l.Do(func(*Turn) {
		l.Request(method, params, func(m Message, e error) {
			result, err = m, e
			close(replied)
		})
	})
	if err := l.Await(ctx, replied, method); err != nil {
		return Message{}, err
	}
	return result, err
}

// Await waits for the reply to what, of which replied tells.
func (l *Link) Await(ctx context.Context, replied <-chan struct{}, what string) error {
	select {
	case <-replied:
	case <-l.done:
	case <-ctx.Done():
	}
	// The agent may have replied and exited at once.
	select {
	case <-replied:
		return nil
	default:
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return api.Errorf(api.Timeout, "%s did not answer %s in time: check that its command speaks the protocol of its type", l.name, what)
	case ctx.Err() != nil:
		return api.Errorf(api.Interrupted, "stopped while waiting for %s to answer %s", l.name, what)
	}
	return l.cause
}
