package turnlog

import (
	"fmt"
	"slices"
	"strings"

	"legate/internal/api"
)

// A brief holds the first exchange, then as many of the latest as fit.
const (
	briefTask    = 24 << 10
	briefText    = 6 << 10
	briefHistory = 24 << 10
	briefSteps   = 40
	briefRemarks = 8
	briefFiles   = 100
)

// Abridge bounds a history, and marks where it left exchanges out.
func Abridge(history []api.Exchange) []api.Exchange {
	if len(history) == 0 {
		return nil
	}
	var latest []api.Exchange
	rest, room := history[1:], briefHistory
	for ; len(rest) > 0 && room > 0; rest = rest[:len(rest)-1] {
		last := rest[len(rest)-1]
		last = api.Exchange{Message: api.Cut(last.Message, briefText), Answer: api.Cut(last.Answer, briefText)}
		latest, room = append(latest, last), room-len(last.Message)-len(last.Answer)-len("<message></message><answer></answer>")
	}
	if len(rest) > 0 {
		latest = append(latest, api.Exchange{Message: fmt.Sprintf("[%d turns left out]", len(rest))})
	}
	latest = append(latest, api.Exchange{Message: api.Cut(history[0].Message, briefTask), Answer: api.Cut(history[0].Answer, briefText)})
	slices.Reverse(latest)
	return latest
}

// Brief tells a new conversation what happened before it: the inherited and
// earlier turns, and this turn's work and files so far. It is empty when nothing did.
func (l *Log) Brief(history []api.Exchange, files []string) (string, error) {
	turns, err := l.options.Store.Turns(l.options.Key)
	if err != nil {
		return "", err
	}
	for _, turn := range turns {
		if !turn.State.Settled() {
			continue
		}
		if turn.State != api.Done {
			turn.Text += "\n[This turn was cut short. Its last steps: " + strings.Join(turn.Trail, "; ") + "]"
		}
		history, files = append(history, api.Exchange{Message: turn.Message, Answer: turn.Text}), append(files, turn.ChangedFiles...)
	}
	steps, remarks, err := l.soFar()
	if err != nil || len(history)+len(steps)+len(remarks)+len(files) == 0 {
		return "", err
	}
	slices.Sort(files)
	files = slices.Compact(files)

	var brief strings.Builder
	brief.WriteString("You are continuing work that began in another conversation. This is its record.\n\n<earlier_work>\n")
	for _, exchange := range Abridge(history) {
		fmt.Fprintf(&brief, "<message>\n%s\n</message>\n<answer>\n%s\n</answer>\n", exchange.Message, exchange.Answer)
	}
	writeList(&brief, "steps_already_taken_for_the_message_below", steps)
	writeList(&brief, "said_since_the_message_below", remarks)
	writeList(&brief, "files_changed", files[:min(len(files), briefFiles)])
	brief.WriteString("</earlier_work>\n\nThe files are as that work left them. Build on it, and answer this message:\n\n")
	return brief.String(), nil
}

// soFar reads the turn's log. steps are its latest tool calls and what the agent
// last wrote; remarks are its latest questions, answers and changes of course.
func (l *Log) soFar() (steps, remarks []string, err error) {
	l.options.Store.Flush()
	remark := func(by, text string) {
		remarks = append(remarks[max(0, len(remarks)-briefRemarks+1):], by+api.Cut(text, briefText))
	}
	begun := false
	err = l.options.Store.Events(l.options.Key, l.turn, 0, func(event api.Event) error {
		switch {
		case event.Kind == api.EventMessage && !begun:
			begun = true // the turn's own message follows the brief
		case event.Kind == api.EventMessage:
			remark("the caller said: ", event.Text)
		case event.Kind == api.EventQuestion:
			remark("the agent asked: ", event.Text)
		case event.Kind == api.EventToolCall:
			steps = append(steps[max(0, len(steps)-briefSteps):], api.Line(event.Tool+" "+event.Text, 300))
		case event.Kind == api.EventToolResult && event.Failed && len(steps) > 0:
			steps[len(steps)-1] = api.Line(steps[len(steps)-1]+" (failed: "+event.Text+")", 500)
		}
		return nil
	})
	if partial := l.Partial(); strings.TrimSpace(partial) != "" {
		steps = append(steps, "wrote: "+api.Cut(partial, briefText))
	}
	return steps, remarks, err
}

func writeList(brief *strings.Builder, tag string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(brief, "<%s>\n- %s\n</%[1]s>\n", tag, strings.Join(items, "\n- "))
	}
}
