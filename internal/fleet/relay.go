package fleet

import (
	"cmp"
	"context"
	"sync"

	"legate/internal/api"
	"legate/internal/engine"
	"legate/internal/store"
)

// relay turns a worker's log into the turn's own events, state and questions.
type relay struct {
	engine.Turn
	ctx     context.Context
	attempt *Attempt
	// relayed is how many entries an earlier daemon stored.
	relayed uint64
	worker  Identity
	// withdraw drops the open question, if there is one.
	withdraw  context.CancelFunc
	questions sync.WaitGroup
}

func (r *relay) take(number uint64, entry Entry) {
	switch {
	case entry.Claim != nil:
		r.worker = *entry.Claim
		r.UpdateBinding(func(b *store.Binding) { b.Placement.Machine = r.worker.Name })
		r.Working(r.attempt)
	case entry.Accepted != nil:
		r.SaveBinding(func(b *store.Binding) {
			b.EnforcedBy, b.Placement.Child = entry.Accepted.Result.EnforcedBy, entry.Accepted.Result.ID
			b.Effort = cmp.Or(b.Effort, entry.Accepted.Result.Effort)
			b.Placement.Worker, b.Placement.Machine = r.worker.ID, r.worker.Name
		})
	}
	for _, event := range entry.Events {
		switch event.Kind {
		case api.EventQuestion:
			r.ask(event.Text)
		case api.EventMessage, api.EventEnd:
			r.dropQuestion()
		default:
			if number > r.relayed {
				event.Relayed, event.Paths, event.TextPath = number, nil, ""
				r.Record(event)
			}
		}
	}
}

func (r *relay) ask(question string) {
	r.dropQuestion()
	var ctx context.Context
	ctx, r.withdraw = context.WithCancel(r.ctx)
	r.questions.Go(func() {
		if answer, ok := r.Ask(ctx, question); ok {
			if err := r.attempt.Answer(ctx, answer); err != nil && ctx.Err() == nil {
				r.Notify(api.Noticef(api.NoticeNotApplied, "the answer did not reach the worker: %v", err))
			}
		}
	})
}

func (r *relay) dropQuestion() {
	if r.withdraw != nil {
		r.withdraw()
	}
	r.questions.Wait()
}
