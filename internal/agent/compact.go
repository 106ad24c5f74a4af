package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"legate/internal/agent/model"
	"legate/internal/api"
)

const (
	// tailShare of the threshold is kept word for word: 0.16 of the window, to the threshold's 0.45.
	tailShare = 0.16 / 0.45
	// maxCompactions is how many compactions one request may need to fit the window.
	maxCompactions = 3
	// maxTask is how much of the current message a summary repeats, in bytes.
	maxTask = 8 << 10

	summaryRequest = "Summarise this conversation for your own use: the summary will replace it. Call no tool. " +
		"Keep what was asked and every constraint, what you found (with paths and lines), what you changed, what failed, and what is left to do."
	summaryHeading = "A summary of the conversation so far:\n\n"
	taskHeading    = "\n\nThe last message before it was summarised:\n\n"
)

// compactCommand reads "/compact", which may be followed by what the summary should keep.
func compactCommand(text string) (focus string, ok bool) {
	words := strings.Fields(text)
	if len(words) == 0 || !strings.EqualFold(words[0], "/compact") {
		return "", false
	}
	return strings.Join(words[1:], " "), true
}

// size returns the tokens of the next request: the provider's last count and a
// cautious estimate of what came since, or an estimate of the whole if that is more.
func (s *session) size() int {
	messages := s.history.Messages()
	preamble := s.preamble.System
	for _, tool := range s.preamble.Tools {
		preamble += tool.Name + tool.Description + string(tool.Parameters)
	}
	whole := model.Estimate(messages...) + model.Estimate(model.Message{Text: preamble})
	for i, m := range slices.Backward(messages) {
		if m.Context > 0 {
			return max(whole, m.Context+2*model.Estimate(messages[i+1:]...))
		}
	}
	return whole
}

// split returns how many messages to summarise so that about a share of them is
// kept. The rest starts with no tool result, and holds at least the last step.
func split(messages []model.Message, share float64) int {
	room := int(share * float64(model.Estimate(messages...)))
	cut := len(messages)
	for i, m := range slices.Backward(messages) {
		if room -= model.Estimate(m); room < 0 && cut < len(messages) {
			break
		}
		if m.Role != model.Tool {
			cut = i
		}
	}
	return cut
}

func (s *session) compactAtThreshold(ctx context.Context) error {
	size, messages := s.size(), s.history.Messages()
	if size < s.compactAt {
		return nil
	}
	// When the newest step is most of the history, a summary of the rest would gain too little.
	cut := split(messages, tailShare*float64(s.compactAt)/float64(size))
	if cut == 0 || cut == 1 && isSummary(messages[0]) || model.Estimate(messages[:cut]...) < model.Estimate(messages...)/10 {
		return nil
	}
	return s.compact(ctx, cut, "")
}

// compactToFit answers the provider's refusal of a request as too long.
func (s *session) compactToFit(ctx context.Context, refusal error, earlier int) error {
	messages := s.history.Messages()
	cut := split(messages, tailShare/float64(earlier+1))
	if last := messages[len(messages)-1]; earlier > 0 && last.Role == model.Tool {
		cut = len(messages) // The last step's results are too long by themselves.
	}
	if earlier == maxCompactions || cut == 0 || cut == 1 && isSummary(messages[0]) {
		return api.Errorf(api.LimitExceeded, "the message does not fit the context of %s: shorten it, or use a model with a larger one (%v)", s.model.Name, s.explain(refusal))
	}
	return s.compact(ctx, cut, "")
}

func (s *session) compactOnDemand(ctx context.Context, focus string) error {
	before, answer := s.size(), "There is nothing to compact yet."
	if cut := split(s.history.Messages(), tailShare*min(1, float64(s.compactAt)/float64(before))); cut > 0 {
		if err := s.compact(ctx, cut, s.secrets.Redact(focus)); err != nil {
			return err
		}
		answer = fmt.Sprintf("Compacted the conversation from about %d tokens to about %d.", before, s.size())
	}
	s.client.newMessage()
	s.client.emit(api.Event{Kind: api.EventText, Text: answer})
	return nil
}

// compact puts a summary in place of the first n messages.
func (s *session) compact(ctx context.Context, n int, focus string) error {
	messages, instruction := s.history.Messages(), summaryRequest
	if focus != "" {
		instruction += " Above all: " + focus
	}
	s.client.emit(api.Event{Kind: api.EventThought, Text: fmt.Sprintf("Compacting %d of %d messages.\n", n, len(messages))})
	summary, err := s.summarise(ctx, messages[:n], instruction)
	if err != nil {
		return err
	}
	summary = summaryHeading + summary
	if i, task := lastTask(messages); i < n && task != "" {
		summary += taskHeading + api.Cut(task, min(maxTask, s.compactAt/2))
	}
	s.progress = progress{} // After a summary, repeating an earlier call is no loop.
	return s.history.Compact(n, summary)
}

func isSummary(m model.Message) bool {
	return m.Role == model.User && strings.HasPrefix(m.Text, summaryHeading)
}

// lastTask finds what the user said last, which is repeated word for word after the summary.
func lastTask(messages []model.Message) (index int, task string) {
	for i, m := range slices.Backward(messages) {
		switch {
		case isSummary(m):
			_, task, _ = strings.Cut(m.Text, taskHeading)
			return i, task
		case m.Role == model.User && m.Text != nudge:
			return i, m.Text
		}
	}
	return 0, ""
}
