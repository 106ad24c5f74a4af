package drivertest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"legate/internal/sandbox"
)

const helperFlag = "--fake-agent"

type object = map[string]any

// Command returns the command that starts this program as a fake agent of the
// protocol "acp", "claude", "codebuddy" or "codex". The program must call RunHelper.
func Command(protocol string) []string {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return []string{self, helperFlag, protocol}
}

// RunHelper returns at once, unless this process was started by a Command, or
// as a keeper or the sandbox's helper. Call it first in TestMain.
func RunHelper() {
	sandbox.RunHelper()
	if len(os.Args) > 2 && os.Args[1] == helperFlag {
		Main(os.Args[2], os.Args[3:])
	}
}

// Main is a fake agent on the standard streams. It does not return.
func Main(protocol string, args []string) {
	f := &fake{settings: Settings{Args: args}, replies: map[string]chan gjson.Result{}, steering: make(chan func() string, 16)}
	f.settings.Dir, _ = os.Getwd()
	var handle func(gjson.Result)
	switch protocol {
	case "acp":
		handle = (&fakeACP{fake: f, login: os.Getenv("FAKE_AGENT_LOGIN")}).handle
	case "claude", "codebuddy":
		handle = startClaude(f, protocol == "codebuddy").handle
	case "codex":
		handle = (&fakeCodex{fake: f}).handle
	case "grandchild":
		sleepForever()
	default:
		die(fmt.Sprintf("unknown protocol %q: use acp, claude, codebuddy or codex", protocol))
	}
	input := bufio.NewReader(os.Stdin)
	for {
		line, err := input.ReadString('\n')
		if err != nil {
			break
		}
		handle(gjson.Parse(line))
	}
	if f.lingers.Load() {
		sleepForever()
	}
	os.Exit(0)
}

// Settings is what a fake agent was given.
type Settings struct {
	Args    []string `json:"args"`
	Dir     string   `json:"dir"`
	Model   string   `json:"model"`
	Effort  string   `json:"effort"`
	Persona string   `json:"persona"`
	// Servers has each MCP server's variables, by its name.
	Servers map[string]map[string]string `json:"servers"`
	// Images counts this message's.
	Images int `json:"images"`
}

// fake is what the protocols' fakes share.
type fake struct {
	settings     Settings
	conversation *conversation
	interrupt    context.CancelFunc
	// steering holds the messages that joined the turn. Each call tells the driver that one was read, and returns it.
	steering chan func() string
	lingers  atomic.Bool
	lastID   atomic.Int64

	mu      sync.Mutex
	replies map[string]chan gjson.Result
}

func (f *fake) send(message object) {
	line, err := json.Marshal(message)
	if err != nil {
		die(err.Error())
	}
	f.print(append(line, '\n'))
}

func (f *fake) print(line []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, _ = os.Stdout.Write(line)
}

func (f *fake) newID() string { return fmt.Sprint("id-", f.lastID.Add(1)) }

// exchange sends a request that has the id, and waits for its reply or an interrupt.
func (f *fake) exchange(ctx context.Context, id string, request object) gjson.Result {
	reply := make(chan gjson.Result, 1)
	f.mu.Lock()
	f.replies[id] = reply
	f.mu.Unlock()
	f.send(request)
	select {
	case message := <-reply:
		return message
	case <-ctx.Done():
		return gjson.Result{}
	}
}

func (f *fake) deliver(id string, message gjson.Result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if reply := f.replies[id]; reply != nil {
		delete(f.replies, id)
		reply <- message
	}
}

func (f *fake) request(ctx context.Context, method string, params object) gjson.Result {
	id := f.newID()
	return f.exchange(ctx, id, object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}).Get("result")
}

func (f *fake) notify(method string, params object) {
	f.send(object{"jsonrpc": "2.0", "method": method, "params": params})
}

func (f *fake) reply(request gjson.Result, result object) {
	f.send(object{"jsonrpc": "2.0", "id": request.Get("id").Value(), "result": result})
}

func (f *fake) refuse(request gjson.Result, code int, message string) {
	f.send(object{"jsonrpc": "2.0", "id": request.Get("id").Value(), "error": object{"code": code, "message": message}})
}

// begin plays a message in the background, and calls end with how it ended.
func (f *fake) begin(v voice, message string, end func(ending)) {
	ctx, interrupt := context.WithCancel(context.Background())
	f.interrupt = interrupt
	go func() { end((&play{ctx: ctx, fake: f, voice: v, message: message}).run()) }()
}

func die(lastWords string) {
	fmt.Fprintln(os.Stderr, lastWords)
	os.Exit(3)
}

func sleepForever() {
	for {
		time.Sleep(time.Hour)
	}
}

// noteServers records MCP servers that are given as {NAME: {env: {…}}}.
func (f *fake) noteServers(servers gjson.Result, expand func(string) string) {
	f.settings.Servers = map[string]map[string]string{}
	for name, server := range servers.Map() {
		f.settings.Servers[name] = map[string]string{}
		for variable, value := range server.Get("env").Map() {
			f.settings.Servers[name][variable] = expand(value.Str)
		}
	}
}
