package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
	"legate/internal/client"
)

// inbox follows the turns that this host was told are running, so that it hears
// once of each outcome: through a task, a message to Codex, or a line in a later
// result. It lives as long as the connection, and so belongs to one window.
type inbox struct {
	mu    sync.Mutex
	turns map[api.TurnRef]*awaited
	// tasks counts the tasks that were made for each turn.
	tasks map[api.TurnRef]int
}

// awaited is a turn whose outcome or question the host has yet to hear of.
type awaited struct {
	// state is set once the turn has ended or asks.
	state api.State
	// byTask is set when the host polls for the turn, and collected once a tool gave it the outcome.
	byTask, collected bool
	stopWatching      context.CancelFunc
}

// resultsIn returns the turns that a tool's result describes.
func resultsIn(result *sdk.CallToolResult) []api.Result {
	switch content := result.StructuredContent.(type) {
	case api.Result:
		return []api.Result{content}
	case severalResults:
		return content.Results
	}
	return nil
}

func needsHost(state api.State) bool { return state.Settled() || state == api.Asking }

// track notes what a result tells the host, and adds to it the children that have ended since.
func (s *Server) track(c *call, result *sdk.CallToolResult) *sdk.CallToolResult {
	for _, r := range resultsIn(result) {
		switch {
		case needsHost(r.State):
			s.inbox.collect(r.Ref())
		case c.args.flag("background") && acceptsTasks(c.request):
			if id := s.inbox.openTask(r.Ref()); id != "" {
				return asTask(id)
			}
		case c.request.Params.Name != "status":
			s.watch(c.client, r.Ref(), c.codex)
		}
	}
	if news := s.inbox.take(); news != nil {
		annotate(result, "uncollected", describeNews(news))
	}
	return result
}

// watch waits for a turn in the background, and then wakes the thread if it can be woken.
func (s *Server) watch(as *client.Client, ref api.TurnRef, thread *codexThread) {
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	if known := s.inbox.turns[ref]; known != nil {
		known.collected = false
		return
	}
	ctx, cancel := context.WithCancel(s.connected)
	turn := &awaited{stopWatching: cancel}
	s.inbox.turns[ref] = turn
	go func() {
		results, err := as.Wait(ctx, api.WaitRequest{Turns: []api.TurnRef{ref}}, nil)
		if err != nil {
			s.inbox.forget(ref, turn)
			return
		}
		s.inbox.mu.Lock()
		turn.state = results[0].State
		s.inbox.mu.Unlock()
		if thread.wakes() {
			s.wake(ctx, thread)
		}
	}()
}

// wake sends Codex the news once it is idle. Until then its model may still
// collect the results, and a queued message cannot be taken back.
func (s *Server) wake(ctx context.Context, thread *codexThread) {
	if !thread.awaitIdle(ctx) {
		return
	}
	news := s.inbox.take()
	if news == nil || thread.queue(s.connected, "[legate] "+describeNews(news)) == nil {
		return
	}
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	for _, r := range news { // The next result carries them instead.
		s.inbox.turns[r.Ref()] = cmp.Or(s.inbox.turns[r.Ref()], &awaited{state: r.State})
	}
}

// describeNews holds only ids and states: Codex takes it for the user's words.
func describeNews(news []api.Result) string {
	var children []string
	for _, r := range news {
		children = append(children, fmt.Sprintf("%s (%s)", r.ID, r.State))
	}
	return "Background children have results for you: " + strings.Join(firstItems(children), ", ") + ". Call wait with their ids."
}

// take removes the turns that have ended or ask, and returns their ids and states.
func (b *inbox) take() (news []api.Result) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ref, turn := range b.turns {
		if turn.state != "" {
			news = append(news, api.Result{ID: ref.ID, Turn: ref.Turn, State: turn.state})
			b.removeLocked(ref)
		}
	}
	slices.SortFunc(news, func(x, y api.Result) int { return cmp.Or(cmp.Compare(x.ID, y.ID), x.Turn-y.Turn) })
	return news
}

// collect records that the host has the turn's outcome or question.
func (b *inbox) collect(ref api.TurnRef) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if turn := b.turns[ref]; turn != nil && turn.byTask {
		turn.collected = true
	} else {
		b.removeLocked(ref)
	}
}

// forget removes a turn, unless it is awaited anew.
func (b *inbox) forget(ref api.TurnRef, turn *awaited) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turns[ref] == turn {
		b.removeLocked(ref)
	}
}

func (b *inbox) removeLocked(ref api.TurnRef) {
	if turn := b.turns[ref]; turn != nil && turn.stopWatching != nil {
		turn.stopWatching()
	}
	delete(b.turns, ref)
}

// openTask returns the id of a new task for the turn, or nothing if one is open.
func (b *inbox) openTask(ref api.TurnRef) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if turn := b.turns[ref]; turn != nil && turn.byTask {
		turn.collected = false
		return ""
	}
	b.removeLocked(ref)
	b.turns[ref] = &awaited{byTask: true}
	b.tasks[ref]++
	return taskID(ref, b.tasks[ref])
}

// closeTask reports whether a tool has already given the host the turn's outcome.
func (b *inbox) closeTask(ref api.TurnRef) (collected bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	turn := b.turns[ref]
	b.removeLocked(ref)
	return turn != nil && turn.collected
}
