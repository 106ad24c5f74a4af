// Package flow runs a flow's script. It is a process of its own, which calls
// the daemon as any child does. A journal of its finished calls lets a later
// run of the script skip them.
package flow

import (
	"context"
	_ "embed"
	"encoding/json"
	"io"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/coder/acp-go-sdk"

	"legate/internal/api"
	"legate/internal/client"
	"legate/internal/config"
	"legate/internal/driver/flows"
)

// Types declares a flow's globals, for editors.
//
//go:embed flow.d.ts
var Types string

// maxMemory bounds the process, in bytes. goja has no limit of its own.
const maxMemory = 512 << 20

// Serve answers the request of package flows, until its input or ctx ends. A
// script that is still running then ends only with the process.
func Serve(ctx context.Context, input io.Reader, output io.Writer) {
	debug.SetMemoryLimit(maxMemory * 3 / 4) // Garbage is collected before it can count.
	connected := make(chan *acp.Connection, 1)
	connection := acp.NewConnection(func(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
		var request struct{ Settings flows.Settings }
		if err := json.Unmarshal(params, &request); err != nil || method != flows.MethodRun {
			return nil, acp.NewMethodNotFound(method)
		}
		return withinMemory(request.Settings.File, func() flows.Outcome { return serve(ctx, request.Settings, peer{<-connected}) }), nil
	}, output, input)
	connected <- connection
	select {
	case <-connection.Done():
	case <-ctx.Done():
	}
}

func serve(ctx context.Context, settings flows.Settings, host host) flows.Outcome {
	if settings.CompileOnly {
		_, err := compile(settings.File, settings.Script)
		return flows.Outcome{Error: api.AsError(err, api.Internal)}
	}
	// A child's client finds the daemon by its environment, and needs no paths.
	return runScript(ctx, settings, client.New(config.Paths{}, api.Caller{}), host)
}

// withinMemory gives up on a script that takes too much. It does not interrupt
// it, since one built-in function can allocate without end.
func withinMemory(file string, run func() flows.Outcome) flows.Outcome {
	done := make(chan flows.Outcome, 1)
	go func() { done <- run() }()
	var used runtime.MemStats // Package runtime/metrics would slow the start of every command.
	for tick := time.Tick(50 * time.Millisecond); ; {
		select {
		case outcome := <-done:
			return outcome
		case <-tick:
		}
		if runtime.ReadMemStats(&used); used.HeapAlloc+used.StackInuse > maxMemory {
			return flows.Outcome{Error: api.Errorf(api.LimitExceeded, "%s: the script took more than %d MB of memory: keep less in it, and resume the flow", file, maxMemory>>20)}
		}
	}
}

// peer is the driver at the other end of the standard streams.
type peer struct{ connection *acp.Connection }

func (p peer) emit(event api.Event) {
	_ = p.connection.SendNotification(context.Background(), flows.MethodEvent, event) // It fails only once the turn has ended.
}

func (p peer) ask(ctx context.Context, question string) (answer string, ok bool) {
	reply, err := acp.SendRequest[*string](p.connection, ctx, flows.MethodAsk, map[string]string{"question": question})
	if err != nil || reply == nil {
		return "", false
	}
	return *reply, true
}
