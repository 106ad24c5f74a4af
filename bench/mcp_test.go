//go:build e2e && linux

package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// syncsPerTurn counts a turn's acceptance and its outcome.
const syncsPerTurn = 2

// throughMCP times a follow-up from a host's write to its read, against the
// same exchange with the agent itself.
func throughMCP(b *testing.B) []row {
	r := newRig(b)
	host := r.dial("legate", "mcp")
	host.call("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}})
	host.write(object{"method": "notifications/initialized"})
	followUps := func(permission string) func() float64 {
		child := host.call("tools/call", object{"name": "delegate", "arguments": object{"task": answer, "permission": permission}}).Get("structuredContent.id").Str
		return host.timer("tools/call", object{"name": "send", "arguments": object{"id": child, "message": answer}}, "structuredContent.text", answer)
	}
	reader, writer := followUps("readonly"), followUps("workspace")

	agent := r.dial(r.fake)
	agent.call("initialize", object{"protocolVersion": 1})
	session := agent.call("session/new", object{"cwd": r.Dir}).Get("sessionId").Str
	r.settle()

	times := inTurn(200,
		reader,
		agent.timer("session/prompt", object{"sessionId": session, "prompt": []object{{"type": "text", "text": answer}}}, "stopReason", "end_turn"),
		r.syncs(),
		writer,
	)
	most := 3 + syncsPerTurn*times[2].median()
	return []row{
		comparison{"Follow-up through MCP, at `readonly`", times[0], "the agent directly", times[1]}.excess().atMost(most),
		comparison{"The same at `workspace`, with its snapshot", times[3], "the agent directly", times[1]}.excess().atMost(most),
		alone(fmt.Sprintf("A sync of the disk. That target is 3 ms and a turn's %d syncs", syncsPerTurn), times[2], "ms"),
	}
}

// syncs returns a function that times the least that a commit can cost: one
// page, written in place and synced, beside the store.
func (r *rig) syncs() func() float64 {
	file, err := os.Create(filepath.Join(r.Paths.State, "synced"))
	check(r.b, err)
	r.b.Cleanup(func() { _ = file.Close() })
	page := make([]byte, 4096)
	return func() float64 {
		start := time.Now()
		_, err := file.WriteAt(page, 0)
		check(r.b, err)
		check(r.b, file.Sync())
		return since(start)
	}
}

// rpc is JSON-RPC over a program's standard streams, as both MCP and ACP use it.
type rpc struct {
	b      *testing.B
	input  io.Writer
	output *bufio.Reader
	lastID int64
}

func (r *rig) dial(program string, args ...string) *rpc {
	cmd := r.Command(program, args...)
	input, err := cmd.StdinPipe()
	check(r.b, err)
	output, err := cmd.StdoutPipe()
	check(r.b, err)
	check(r.b, cmd.Start())
	r.b.Cleanup(func() {
		_ = input.Close()
		check(r.b, cmd.Wait())
	})
	return &rpc{b: r.b, input: input, output: bufio.NewReader(output)}
}

func (c *rpc) write(message object) {
	message["jsonrpc"] = "2.0"
	check(c.b, json.NewEncoder(c.input).Encode(message))
}

// call returns a request's result, and skips the notifications before it.
func (c *rpc) call(method string, params object) gjson.Result {
	c.lastID++
	c.write(object{"id": c.lastID, "method": method, "params": params})
	for {
		line, err := c.output.ReadString('\n')
		check(c.b, err)
		if gjson.Get(line, "id").Int() == c.lastID {
			return gjson.Get(line, "result")
		}
	}
}

// timer returns a function that times a call, whose result must have the wanted text at a path.
func (c *rpc) timer(method string, params object, path, want string) func() float64 {
	return func() float64 {
		start := time.Now()
		result := c.call(method, params)
		took := since(start)
		if result.Get(path).Str != want {
			c.b.Fatalf("%s: want %q at %s, got %s", method, want, path, result.Raw)
		}
		return took
	}
}
