package engine

import (
	"context"
	"crypto/rand"

	"legate/internal/api"
)

// Ask implements Turn.
func (t *turn) Ask(ctx context.Context, question string) (answer string, ok bool) {
	if t.child.NoAsk {
		t.Notify(api.Noticef(api.NoticeQuestionDeclined, "the child asked, and was told that nobody will answer: %s", api.Line(t.log.Redact(question), 300)))
		return "", false
	}
	t.asking.Lock()
	defer t.asking.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	defer t.engine.pause(t.child)(ctx)

	asked, _ := t.log.Record(api.Event{Kind: api.EventQuestion, Text: question})
	reply := make(chan string, 1)
	t.setQuestion(api.Cut(asked.Text, api.MaxText), reply)
	select {
	case answer = <-reply:
		return answer, true
	case <-ctx.Done():
		t.setQuestion("", nil)
		return "", false
	}
}

// setQuestion puts the turn in asking, or with no reply takes it out. It
// returns the channel that awaited an answer until now.
func (t *turn) setQuestion(question string, reply chan string) (earlier chan string) {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	return t.setQuestionLocked(question, reply)
}

func (t *turn) setQuestionLocked(question string, reply chan string) (earlier chan string) {
	earlier, t.reply, t.result.Question, t.result.QuestionID = t.reply, reply, question, ""
	if reply != nil {
		t.result.QuestionID = rand.Text()[:10]
		t.setPhaseLocked(asking)
	} else if t.phase == asking {
		t.setPhaseLocked(working)
	}
	return earlier
}

// answer gives a message to the turn's question, and reports whether it had
// one, of that id if one is given. It needs joining held.
func (t *turn) answer(m Message, id string) bool {
	var reply chan string
	t.engine.mu.Lock()
	if id == "" || id == t.result.QuestionID {
		reply = t.setQuestionLocked("", nil)
	}
	t.engine.mu.Unlock()
	if reply == nil {
		return false
	}
	t.recordJoined(m)
	if len(m.Input.Images) > 0 {
		t.Notify(api.Noticef(api.NoticeNotApplied, "an answer to a question takes no images: send them with the next turn"))
	}
	reply <- m.Input.Text
	return true
}
