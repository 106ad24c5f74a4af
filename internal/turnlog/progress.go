package turnlog

import (
	"cmp"
	"slices"

	"legate/internal/api"
)

const (
	maxTrail = 8
	maxStep  = 120
	// maxListed bounds a result's notices and denials, and maxWrites the calls whose files are kept.
	maxListed = 50
	maxWrites = 1000
)

// progress is what a turn's events add up to.
type progress struct {
	step    string
	trail   []string
	usage   api.Usage
	notices []api.Notice
	denied  []string
	// partial is the end of what the agent wrote since its last tool call.
	partial []byte
	// written holds the files that tool calls named, by call, until a call fails.
	written   map[string][]string
	usedTools bool
	// ownStep is the step that a flow has set, which its calls do not replace.
	ownStep string
	// heard is set once the agent has written, thought, asked or called anything.
	heard bool
}

// Describe sets a result's step, trail, usage, notices and denials.
func (l *Log) Describe(result *api.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &l.progress
	result.Step, result.Usage = cmp.Or(p.ownStep, p.step), p.usage
	result.Trail, result.Notices, result.Denied = slices.Clone(p.trail), slices.Clone(p.notices), slices.Clone(p.denied)
}

// Partial returns the end of what the agent wrote since its last tool call.
func (l *Log) Partial() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.progress.partial)
}

// Heard reports whether the agent has written, thought, asked or called anything.
func (l *Log) Heard() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.progress.heard
}

// Written returns the files that tool calls wrote, and whether any tool was called.
func (l *Log) Written() (files []string, usedTools bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, paths := range l.progress.written {
		files = append(files, paths...)
	}
	return files, l.progress.usedTools
}

// apply takes in an event, and reports whether a watcher would see a difference.
func (l *Log) apply(event api.Event) (visible bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &l.progress
	step := p.step
	p.heard = p.heard || event.Tool != api.ToolSetup && slices.Contains([]api.EventKind{api.EventText, api.EventThought, api.EventToolCall, api.EventQuestion}, event.Kind)
	switch event.Kind {
	case api.EventText:
		p.partial = keepEnd(p.partial, event.Text, api.MaxText)
		p.step = "typing"
	case api.EventThought:
		p.step = "thinking"
	case api.EventToolCall:
		p.usedTools, p.partial = true, p.partial[:0]
		if event.Tool == api.ToolChecking {
			p.ownStep = ""
		}
		p.takeStep(event.Tool + " " + event.Text)
		p.wrote(event.CallID, event.Paths)
		return true
	case api.EventStep:
		p.takeStep(event.Text)
		p.ownStep = p.step
		return true
	case api.EventToolResult:
		if event.Failed {
			delete(p.written, event.CallID)
		}
	case api.EventRetry:
		if p.step = "retrying"; event.Error != nil {
			p.takeStep("retrying after " + string(event.Error.Code) + ": " + event.Error.Message)
		}
		return true
	case api.EventUsage:
		if event.Usage != nil {
			p.usage = p.usage.Plus(*event.Usage)
		}
		return true
	case api.EventNotice:
		if event.Notice != nil {
			p.notices = addOnce(p.notices, *event.Notice)
		}
		return true
	case api.EventDenied:
		p.denied = addOnce(p.denied, api.Line(event.Tool+" "+event.Text, 300))
		return true
	}
	return p.step != step
}

func (p *progress) wrote(call string, paths []string) {
	if len(paths) == 0 || len(p.written) >= maxWrites {
		return
	}
	if p.written == nil {
		p.written = map[string][]string{}
	}
	p.written[call] = append(p.written[call], paths...)
}

func (p *progress) takeStep(step string) {
	p.step = api.Line(step, maxStep)
	p.trail = append(p.trail[max(0, len(p.trail)-maxTrail+1):], p.step)
}

func addOnce[T comparable](list []T, item T) []T {
	if len(list) >= maxListed || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
