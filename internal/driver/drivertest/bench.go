package drivertest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
	"legate/internal/proc"
	"legate/internal/product"
)

// patience bounds every wait. It is only spent on a failure.
const patience = 3 * time.Minute

// Subject is a driver under test. Its agent is a fake, or a real one that talks to Model.
// For a fake, the test binary must call RunHelper.
type Subject struct {
	Driver driver.Driver
	// Env is the caller's environment.
	Env []string
	// Model is one that the agent has, and not its default.
	Model string
}

// Fake returns a maker of subjects whose agent is a fake of the named product, or of plain ACP for "acp".
func Fake(name string, newDriver func(stdio.Program) driver.Driver) func(*testing.T) Subject {
	row, _ := product.Find(name)
	return func(t *testing.T) Subject {
		env := []string{"HOME=" + t.TempDir(), "FAKE_AGENT_STATE=" + t.TempDir()}
		return Subject{Driver: newDriver(stdio.Program{Name: "fake", Product: row, Command: Command(name), CallerEnv: env}), Env: env, Model: "large"}
	}
}

// Bench stands in for the engine in a test of one driver.
type Bench struct {
	Subject
	// Spec is what Open uses. Its Resume follows the conversation.
	Spec driver.Spec
	// Answer is given to each question, and "" declines it. Approves decides each approval request.
	Answer   string
	Approves bool
	// OnEvent, if set, sees each event. It must not block.
	OnEvent func(api.Event)

	t            *testing.T
	conversation driver.Conversation
	process      proc.Process
	commands     []proc.Command

	mu     sync.Mutex
	record *Turn
}

// Turn is all that came of one message.
type Turn struct {
	driver.Outcome
	Err       error
	Events    []api.Event
	Usage     api.Usage
	Questions []string
	Actions   []driver.Action
}

// Of returns the turn's events of one kind.
func (turn Turn) Of(kind api.EventKind) []api.Event {
	return slices.DeleteFunc(slices.Clone(turn.Events), func(e api.Event) bool { return e.Kind != kind })
}

// NewBench prepares a child with full permission, in folders of its own.
func NewBench(t *testing.T, subject Subject) *Bench {
	b := &Bench{Subject: subject, t: t, Approves: true}
	b.Spec = driver.Spec{Child: "child", Dir: t.TempDir(), Work: t.TempDir(), Settings: filepath.Join(t.TempDir(), "settings"), Permission: api.Full}
	t.Cleanup(b.Close)
	return b
}

func (b *Bench) launch(command proc.Command) (proc.Process, error) {
	started := command
	started.Env = slices.Concat(b.Env, []string{"TMPDIR=" + b.Spec.Work}, command.Env)
	process, err := proc.Start(started)
	if !slices.ContainsFunc(b.Spec.MCPServers, func(s driver.MCPServer) bool { return slices.Equal(s.Command, command.Argv) }) {
		b.commands, b.process = append(b.commands, command), process
	}
	return process, err
}

// Command returns what the driver started last.
func (b *Bench) Command() proc.Command { return b.commands[len(b.commands)-1] }

// Open closes the conversation, if one is open, and opens Spec.
func (b *Bench) Open() error {
	b.Close()
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	if _, err := b.Driver.Check(ctx, b.Spec); err != nil {
		return err
	}
	conversation, err := b.Driver.Open(ctx, b.Spec, b.launch)
	if err == nil {
		b.conversation = conversation
	}
	return err
}

// Close ends the conversation's process. The next turn resumes it.
func (b *Bench) Close() {
	if b.conversation != nil {
		b.conversation.Close()
		b.conversation = nil
	}
}

// Steer adds a message to the running turn.
func (b *Bench) Steer(text string) error {
	return b.conversation.Steer(b.t.Context(), driver.Input{Text: text})
}

// Run runs a turn until ctx ends, and opens the conversation first if need be.
func (b *Bench) Run(ctx context.Context, input driver.Input) Turn {
	if b.conversation == nil || isClosed(b.conversation.Done()) {
		if err := b.Open(); err != nil {
			return Turn{Err: err}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	turn := &Turn{}
	b.note(func() { b.record = turn })
	outcome, err := b.conversation.Run(ctx, input, observer{b})
	b.note(func() { b.record = nil })
	turn.Outcome, turn.Err = outcome, err
	return *turn
}

// Try runs a turn, however it ends.
func (b *Bench) Try(text string) Turn { return b.Run(b.t.Context(), driver.Input{Text: text}) }

// Say runs a turn that has to succeed.
func (b *Bench) Say(text string) Turn {
	b.t.Helper()
	return b.succeeded(b.Try(text))
}

func (b *Bench) succeeded(turn Turn) Turn {
	b.t.Helper()
	if turn.Err != nil || turn.StopReason != api.EndTurn {
		b.t.Fatalf("the turn ended with %q, %v: %.300q", turn.StopReason, turn.Err, turn.Text)
	}
	return turn
}

// Until runs a turn, and interrupts it at the first event of the kind.
func (b *Bench) Until(kind api.EventKind, text string) Turn {
	ctx, interrupt := context.WithCancel(b.t.Context())
	defer interrupt()
	b.OnEvent = func(event api.Event) {
		if event.Kind == kind {
			interrupt()
		}
	}
	defer func() { b.OnEvent = nil }()
	return b.Run(ctx, driver.Input{Text: text})
}

// Fails checks an error's code, and that its message has the words.
func (b *Bench) Fails(err error, code api.Code, words string) {
	b.t.Helper()
	if !api.Is(err, code) || !strings.Contains(err.Error(), words) {
		b.t.Errorf("got %#v, want %s with %q", err, code, words)
	}
}

// settingFiles returns all that the driver wrote for the agent.
func (b *Bench) settingFiles() (text string) {
	entries, _ := os.ReadDir(b.Spec.Settings)
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(b.Spec.Settings, entry.Name()))
		text += string(data)
	}
	return text
}

func (b *Bench) note(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// observer panics on a nil record if a driver uses it after Run has returned.
type observer struct{ *Bench }

func (o observer) Emit(event api.Event) {
	o.note(func() {
		o.record.Events = append(o.record.Events, event)
		switch event.Kind {
		case api.EventConversation:
			o.Spec.Resume = event.Text
		case api.EventUsage:
			o.record.Usage = o.record.Usage.Plus(*event.Usage)
		}
	})
	if o.OnEvent != nil {
		o.OnEvent(event)
	}
}

func (o observer) Approve(action driver.Action) bool {
	o.note(func() { o.record.Actions = append(o.record.Actions, action) })
	return o.Approves
}

func (o observer) Ask(_ context.Context, question string) (string, bool) {
	o.note(func() { o.record.Questions = append(o.record.Questions, question) })
	return o.Answer, o.Answer != ""
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
