package codex

import (
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/driver/stdio"
)

// openQuestions tracks what Codex's newer models ask without waiting. They take
// the reply as a new message, so legate's turn lasts until each has had its
// reply, even if Codex's own turn ends first.
type openQuestions struct {
	// count is how many have neither been declined nor had their reply accepted.
	count int
	// late holds the replies that came too late to join Codex's turn.
	late []string
	// idle is set while Codex has no turn and legate's waits for a reply.
	idle bool
}

// askLater puts the questions of a message to the user, and passes the reply on.
// A question that nobody answers stays in the result.
func (s *session) askLater(turn *stdio.Turn, item stdio.Message) {
	var questions []string
	for _, question := range item.Get("questions").Array() {
		lines := append([]string{question.Get("title").Str}, stdio.Strings(question.Get("options"))...)
		questions = append(questions, strings.Clone(strings.Join(lines, "\n- ")))
	}
	s.current.questions.count++
	turn.Ask(questions, func(answers []string) {
		s.Do(func(*stdio.Turn) {
			switch {
			case !turn.Running():
			case answers == nil:
				turn.AddPart(strings.Join(questions, "\n\n"))
				s.closeQuestion(turn, "")
			default:
				s.reply(turn, questions, answers)
			}
		})
	})
}

func (s *session) reply(turn *stdio.Turn, questions, answers []string) {
	var lines []string
	for i, question := range questions {
		title, _, _ := strings.Cut(question, "\n- ")
		lines = append(lines, "You asked: "+title+"\nAnswer: "+answers[i])
	}
	text := strings.Join(lines, "\n\n")
	if s.current.id == "" {
		s.closeQuestion(turn, text)
		return
	}
	s.requestSteer(driver.Input{Text: text}, "reply", func(accepted bool) {
		if accepted {
			text = ""
		}
		s.closeQuestion(turn, text)
	})
}

// closeQuestion ends the wait for one question. late is its reply, if Codex does not have it yet.
func (s *session) closeQuestion(turn *stdio.Turn, late string) {
	if !turn.Running() {
		return
	}
	open := &s.current.questions
	if open.count--; late != "" {
		open.late = append(open.late, late)
	}
	if open.idle {
		s.endOrGoOn(turn)
	}
}

// endOrGoOn decides what follows a turn that Codex completed: another with the
// late replies, a wait for them, or the end.
func (s *session) endOrGoOn(turn *stdio.Turn) {
	open := &s.current.questions
	s.current.id, open.idle = "", len(open.late) == 0
	switch {
	case s.current.interrupted:
		turn.End(api.Aborted)
	case len(open.late) > 0:
		turn.KeepAnswer()
		s.startTurn(turn, driver.Input{Text: strings.Join(open.late, "\n\n"), Schema: s.current.schema})
		open.late = nil
	case open.count == 0:
		turn.End(api.EndTurn)
	}
}
