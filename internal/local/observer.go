package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/files"
	"legate/internal/policy"
	"legate/internal/sandbox"
	"legate/internal/store"
)

// observer is the driver.Observer of one message.
type observer struct {
	*run
	// abandon ends the agent's work on the message with a failure.
	abandon context.CancelCauseFunc

	// watch is nil outside an OS sandbox.
	watch *sandbox.Turn
}

func (o *observer) Emit(event api.Event) {
	switch event.Kind {
	case api.EventConversation:
		o.SaveBinding(func(b *store.Binding) {
			b.Conversation = event.Text
			if command := o.session.traits.ResumeCommand; command != nil {
				b.ResumeCommand = o.session.state.ResumeCommand(command(event.Text))
			}
		})
		return
	case api.EventModel:
		o.noteModel(api.Line(event.Text, 200))
		return
	case api.EventText, api.EventThought, api.EventToolCall:
		o.noteProgress(event.Kind == api.EventToolCall)
		if o.watch != nil && event.Kind == api.EventToolCall {
			o.watch.Looks(event.Text)
		}
	case api.EventToolResult:
		if o.watch != nil {
			o.watch.Read(event.Text)
		}
	case api.EventRetry:
		defer o.noteRetry(event.Error)
	}
	o.Record(event)
}

// noteModel tells the caller when an agent's default model has changed under a conversation.
func (o *observer) noteModel(model string) {
	earlier := o.Binding()
	o.UpdateBinding(func(b *store.Binding) { b.Reported = model })
	if earlier.Model == "" && earlier.Reported != "" && earlier.Reported != model {
		o.Notify(api.Noticef(api.NoticeAgent, "the agent's default model changed from %s to %s: name a model to keep one", earlier.Reported, model))
	}
}

func (o *observer) noteProgress(usedTool bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.streak, o.usedTools, o.messageUsedTools = policy.Streak{}, o.usedTools || usedTool, o.messageUsedTools || usedTool
}

// noteRetry ends the attempt when the agent's own retries are going nowhere.
func (o *observer) noteRetry(failure *api.Error) {
	if failure == nil {
		return
	}
	o.mu.Lock()
	o.retries++
	if o.streak.Count++; o.streak.Count == 1 {
		o.streak.Since = time.Now()
	}
	streak := o.streak
	o.mu.Unlock()
	if streak.Hopeless(failure, policy.Transient(failure) && o.CanFallBack(), time.Now()) {
		o.abandon(failure)
	}
}

func (o *observer) Approve(action driver.Action) bool {
	c := &o.job
	bounds := policy.Bounds{Permission: c.Permission, Tools: c.Tools, Confined: o.session.confined, Writable: []string{o.session.spec.Work}}
	if c.Permission != api.ReadOnly {
		bounds.Writable = slices.Concat(bounds.Writable, []string{c.Dir}, c.Writable, c.Opened)
	}
	for i, folder := range bounds.Writable {
		bounds.Writable[i] = realPath(c.Dir, folder)
	}
	request := policy.Request{Tool: action.Tool, Escalates: action.Escalates}
	for _, path := range action.Paths {
		path = realPath(c.Dir, path)
		if request.Paths = append(request.Paths, path); o.watch != nil && o.watch.InPrivateTemp(path) {
			bounds.Writable = append(bounds.Writable, path)
		}
	}
	if !bounds.Approves(request) {
		if o.watch != nil && len(request.Paths) > 0 {
			o.watch.Refused(request.Paths[0])
		}
		o.Record(api.Event{Kind: api.EventDenied, Tool: action.Tool, Text: action.Summary})
		return false
	}
	o.noteProgress(true)
	return true
}

// maxLinks ends a chain of links, as the system does.
const maxLinks = 40

// realPath resolves the links in as much of a path as exists. It follows a last
// link whose target is missing, since a write would create that.
func realPath(dir, path string) string {
	for range maxLinks {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		path = files.Resolve(path)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		dir, path = filepath.Dir(path), target
	}
	return path
}
