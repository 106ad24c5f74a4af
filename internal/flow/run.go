package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"legate/internal/api"
	"legate/internal/driver/flows"
)

const (
	// maxRunning bounds the calls under way, each of which holds a connection. The rest wait their turn.
	maxRunning = 256
	// maxActions bounds a run's calls and log lines together, so that an endless loop cannot fill the disk.
	maxActions = 200_000
	maxDepth   = 10_000
)

// call is a call of the script that has not been answered yet.
type call struct {
	request
	// name is its name in the journal, and line where the script made it.
	name            string
	line            int
	resolve, reject func(any) error
	// ahead is the unanswered send to the same child that this one waits for.
	ahead *call
	// over closes once the call has ended, and cut is then its failure if it was cut short.
	over chan struct{}
	cut  *api.Error
}

// ended is a call with its record. unstored is set if the journal could not take that.
type ended struct {
	*call
	record
	unstored error
}

// run is one run of a script. Only its own goroutine uses the fields, apart from finished and ordering.
type run struct {
	flows.Settings
	actor
	vm      *goja.Runtime
	journal *journal
	// parse and stringify are JSON's, as they were before the script could change them.
	parse, stringify goja.Callable

	// A call is in replays if an earlier run finished it, and otherwise waiting or running.
	replays, waiting []*call
	running          int
	finished         chan ended
	// ordering makes the order of finished that of the journal.
	ordering sync.Mutex
	actions  int
	// now is when the latest answer first came. It is the script's clock.
	now time.Time
	// While answers are replayed, only the latest step is shown.
	replaying  bool
	hiddenStep string

	// lastSend holds each child's latest unanswered send, and cutTurns the record of its turn that was cut short.
	lastSend map[string]*call
	cutTurns map[string]record
	// worktrees maps each child of this run that works in a checkout to the child that owns that.
	worktrees map[string]string
	failures
}

// runScript runs the script until it and all of its calls have ended.
func runScript(ctx context.Context, settings flows.Settings, daemon daemon, host host) flows.Outcome {
	program, err := compile(settings.File, settings.Script)
	if err != nil {
		return flows.Outcome{Error: api.AsError(err, api.Internal)}
	}
	j, err := openJournal(settings.Journal, settings.Resumed)
	if err != nil {
		return flows.Outcome{Error: api.AsError(err, api.Internal)}
	}
	defer j.close()
	host.emit(api.Event{Kind: api.EventConversation, Text: settings.Journal})
	r := &run{
		Settings: settings, actor: actor{daemon, host, settings.ID, settings.Defaults, j.resumed}, vm: goja.New(), journal: j,
		finished: make(chan ended, maxRunning), now: j.first.Time,
		lastSend: map[string]*call{}, cutTurns: map[string]record{}, worktrees: map[string]string{},
		failures: failures{rejected: map[*goja.Object]ended{}, callName: goja.NewSymbol("call")},
	}
	r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	r.vm.SetMaxCallStackSize(maxDepth)
	r.vm.SetTimeSource(func() time.Time { return r.now })
	r.vm.SetRandSource(rand.New(rand.NewPCG(j.first.Seed, 0)).Float64)
	r.vm.SetPromiseRejectionTracker(r.trackRejection)
	r.defineGlobals()

	outcome, err := r.execute(ctx, program)
	// What is under way is finished and stored even after a throw, so that no work is lost.
	for ; r.running > 0; r.running-- {
		<-r.finished
	}
	if err != nil {
		return r.failed(err)
	}
	return outcome
}

func (r *run) execute(ctx context.Context, program *goja.Program) (flows.Outcome, error) {
	value, err := r.vm.RunProgram(program)
	if body, isFunction := goja.AssertFunction(value); isFunction {
		value, err = body(goja.Undefined())
	}
	if err != nil {
		return flows.Outcome{}, err
	}
	main, ok := value.Export().(*goja.Promise)
	if !ok {
		return flows.Outcome{}, api.Errorf(api.InvalidInput, "%s: syntax error: the script has a bracket too many", r.File)
	}
	for main.State() != goja.PromiseStateRejected && len(r.replays)+len(r.waiting)+r.running > 0 {
		if err := r.answerNext(ctx); err != nil {
			return flows.Outcome{}, err
		}
	}
	switch {
	case main.State() == goja.PromiseStateRejected:
		return flows.Outcome{}, thrown{main.Result()}
	case len(r.unhandled) > 0:
		return flows.Outcome{}, thrown{r.unhandled[0].Result()}
	case main.State() == goja.PromiseStatePending:
		return flows.Outcome{}, api.Errorf(api.TaskFailed, "%s: the script awaits a promise that nothing can settle", r.File)
	}
	return r.returned(ctx, main.Result())
}

// begin returns the promise of a call.
func (r *run) begin(req request) goja.Value {
	r.countAction()
	promise, resolve, reject := r.vm.NewPromise()
	asked, _ := json.Marshal(req) // It was decoded from JSON. Keys come out sorted.
	c := &call{request: req, name: r.journal.name(asked), line: r.currentLine(), resolve: resolve, reject: reject, over: make(chan struct{})}
	if at, stored := r.journal.stored[c.name]; stored {
		i, _ := slices.BinarySearchFunc(r.replays, at.offset, func(other *call, offset int64) int {
			return cmp.Compare(r.journal.stored[other.name].offset, offset)
		})
		r.replays = slices.Insert(r.replays, i, c)
	} else {
		r.waiting = append(r.waiting, c)
	}
	return r.vm.ToValue(promise)
}

func (r *run) countAction() {
	if r.actions++; r.actions > maxActions {
		r.vm.Interrupt(api.Errorf(api.LimitExceeded, "a flow may make %d calls and log lines: split the work", maxActions))
	}
}

// answerNext gives the script one answer. Stored ones come first, in the order
// in which they first came, so that the script takes the same path again.
func (r *run) answerNext(ctx context.Context) error {
	if r.replaying = len(r.replays) > 0; r.replaying {
		c := r.replays[0]
		r.replays = r.replays[1:]
		stored, err := r.journal.read(r.journal.stored[c.name])
		return r.answer(ended{c, stored, err})
	}
	if r.hiddenStep != "" {
		r.showStep(r.hiddenStep)
	}
	for ; len(r.waiting) > 0 && r.running < maxRunning; r.running++ {
		if err := r.lineUp(r.waiting[0]); err != nil {
			return err
		}
		go r.make(ctx, r.waiting[0])
		r.waiting[0], r.waiting = nil, r.waiting[1:]
	}
	next := <-r.finished
	r.running--
	if r.lastSend[next.ID] == next.call {
		delete(r.lastSend, next.ID)
	}
	if turn := turnIn(next.Value); next.cut != nil && turn.ID != "" {
		r.cutTurns[turn.ID] = next.record
	}
	return r.answer(next)
}

// lineUp keeps the sends to one child in the script's order. A send moves the
// child past a turn that was cut short, so that turn's failure is stored now.
func (r *run) lineUp(c *call) error {
	if c.Verb != "send" {
		return nil
	}
	c.ahead, r.lastSend[c.ID] = r.lastSend[c.ID], c
	if cut, found := r.cutTurns[c.ID]; found && c.ahead == nil {
		delete(r.cutTurns, c.ID)
		return r.journal.append(cut, true)
	}
	return nil
}

// awaitAhead returns the failure of the send ahead if that was cut short. The next run then makes both, in order.
func (c *call) awaitAhead() error {
	ahead := c.ahead
	if c.ahead = nil; ahead == nil {
		return nil
	}
	if <-ahead.over; ahead.cut != nil {
		return ahead.cut
	}
	return nil
}

// make makes a call, and stores its answer unless a later run should go on with it.
func (r *run) make(ctx context.Context, c *call) {
	defer close(c.over)
	var value any
	err := c.awaitAhead()
	r.emit(api.Event{Kind: api.EventToolCall, Tool: c.Verb, CallID: c.name, Text: c.summary()})
	if err == nil {
		value, err = r.perform(ctx, c.request, r.journal.attempt(c.name))
	}
	done := ended{call: c, record: record{Call: c.name, Error: api.AsError(err, api.Internal)}}
	if value != nil {
		done.Value, _ = json.Marshal(value) // It was decoded from JSON.
	}
	r.emit(api.Event{Kind: api.EventToolResult, CallID: c.name, Text: report(value, err), Failed: err != nil})

	r.ordering.Lock()
	defer r.ordering.Unlock()
	if done.Time = time.Now(); cutShort(done.Error) {
		c.cut = done.Error
	} else {
		// The daemon has a turn on disk already, and finds it again by its key.
		done.unstored = r.journal.append(done.record, !c.isTurn())
	}
	r.finished <- done
}

func (r *run) answer(e ended) error {
	if e.unstored != nil {
		return e.unstored
	}
	if e.Time.After(r.now) {
		r.now = e.Time
	}
	r.latest = e
	r.noteWorktree(e)
	value := goja.Undefined()
	if e.Value != nil {
		var err error
		if value, err = r.parse(goja.Undefined(), r.vm.ToValue(string(e.Value))); err != nil {
			return err
		}
	}
	if e.Error != nil {
		return e.reject(r.newRejection(e, value))
	}
	if object, isObject := value.(*goja.Object); isObject {
		_ = object.DefineDataPropertySymbol(r.callName, r.vm.ToValue(e.name), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE) // The object is new.
	}
	return e.resolve(value)
}

func (r *run) showStep(step string) {
	if r.hiddenStep = ""; r.replaying {
		r.hiddenStep = step
	} else {
		r.emit(api.Event{Kind: api.EventStep, Text: step})
	}
}

// currentLine is the line of the script that is running.
func (r *run) currentLine() int { return r.lineOf(r.vm.CaptureCallStack(4, nil)) }

func (r *run) lineOf(stack []goja.StackFrame) int {
	for _, frame := range stack {
		if frame.SrcName() == r.File {
			return frame.Position().Line
		}
	}
	return 0
}
