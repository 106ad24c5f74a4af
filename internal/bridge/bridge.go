// Package bridge is the DSH plugin's second process, beside the MCP server. It
// carries native children's turns to and from the daemon, and answers what the
// plugin should not work out itself: skills, tool lists, MCP servers, the orchestrator's
// persona and the header light. Only a tool call starts a daemon.
package bridge

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"sync"

	"legate/internal/agent/tools"
	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/client"
	"legate/internal/config"
	"legate/internal/policy"
)

// message is a line of JSON-RPC 2.0, in either direction. One with no ID is a notification.
type message struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result any             `json:"result,omitempty"`
	Error  *failure        `json:"error,omitempty"`
}

type failure struct {
	Message string     `json:"message"`
	Data    *api.Error `json:"data"`
}

type bridge struct {
	paths   config.Paths
	dir     string
	client  *client.Client
	catalog *catalog.Catalog
	driver  *attachment
	servers servers

	mu  sync.Mutex
	out *json.Encoder
}

// Serve answers the plugin of the host that caller names, until in or ctx ends.
func Serve(ctx context.Context, paths config.Paths, caller api.Caller, in io.Reader, out io.Writer) error {
	b := &bridge{paths: paths, dir: caller.Dir, client: client.New(paths, caller), catalog: catalog.New(paths), out: json.NewEncoder(out)}
	defer b.catalog.Close()
	var work sync.WaitGroup
	defer work.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b.servers.turns = map[string][]*tools.Server{}
	b.driver = newAttachment(ctx, b.client, b.send)
	work.Go(b.driver.followDaemon)

	lines := bufio.NewScanner(until(ctx, in))
	lines.Buffer(nil, api.MaxLine)
	for lines.Scan() {
		var request message
		if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
			return api.Errorf(api.InvalidInput, "this command is for legate's DSH plugin, and takes JSON-RPC: %v", err)
		}
		if request.Method == "report" { // These keep their order.
			b.driver.report(request.Params)
		} else {
			work.Go(func() { b.answer(ctx, request) })
		}
	}
	return lines.Err()
}

// until ends its input with the context, which a read of stdin would not notice.
func until(ctx context.Context, in io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { _ = writer.Close() })
	go func() {
		_, err := io.Copy(writer, in)
		_ = writer.CloseWithError(err)
	}()
	return reader
}

func (b *bridge) answer(ctx context.Context, request message) {
	reply := message{ID: request.ID}
	result, err := b.dispatch(ctx, request.Method, request.Params)
	if err != nil {
		reply.Error = &failure{Message: err.Error(), Data: api.AsError(err, api.Internal)}
	} else {
		reply.Result = result
	}
	if request.ID != nil {
		b.send(reply)
	}
}

func (b *bridge) dispatch(ctx context.Context, method string, params json.RawMessage) (any, error) {
	switch method {
	case "rules":
		return map[string]int{"max_retries": policy.MaxRetries}, nil
	case "attach":
		return true, b.driver.attach()
	case "skills":
		return handle(params, b.skills)
	case "skill":
		return handle(params, b.skill)
	case "briefing":
		return handle(params, b.briefing)
	case "mainTools":
		return handle(params, mainTools)
	case "childTools":
		return handle(params, childTools)
	case "forksParent":
		return handle(params, b.forksParent)
	case "startServers":
		return handle(params, func(request serverRequest) ([]serverTool, error) { return b.servers.start(ctx, request) })
	case "callServer":
		return handle(params, func(request serverRequest) (string, error) { return b.servers.call(ctx, request) })
	case "closeServers":
		return handle(params, b.servers.close)
	case "lights":
		return handle(params, func(request lightsRequest) ([]light, error) { return b.lights(ctx, request) })
	case "state":
		return handle(params, func(turn api.TurnRef) (api.State, error) { return b.state(ctx, turn) })
	}
	return nil, api.Errorf(api.InvalidInput, "the plugin and legate differ in version (no method %q): run `legate install dsh`, then restart DSH", api.Line(method, 40))
}

func handle[Request, Reply any](params json.RawMessage, method func(Request) (Reply, error)) (any, error) {
	var request Request
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, api.AsError(err, api.InvalidInput)
	}
	return method(request)
}

func (b *bridge) send(m message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.out.Encode(m) // A plugin that is gone has closed the input too.
}

// view is the config and the catalog as they apply to a conversation's folder.
func (b *bridge) view(dir string) (*config.Config, *catalog.View, error) {
	dir = cmp.Or(dir, b.dir)
	cfg, err := config.Load(b.paths, dir)
	if err != nil {
		return nil, nil, err
	}
	return cfg, b.catalog.In(dir, cfg).WithEnv(os.Environ()), nil
}
