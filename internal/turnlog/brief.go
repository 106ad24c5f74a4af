package turnlog

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"legate/internal/api"
)

// MaxBrief is how much of an earlier conversation goes into a prompt, where the model has room for it.
const MaxBrief = 100 << 10

// Brief words a history for the start of a new conversation's first message.
// If it is longer than room, the whole is saved in the file at path, which the brief names.
func (l *Log) Brief(history []api.Exchange, room int) (brief, path string, err error) {
	if len(history) == 0 {
		return "", "", nil
	}
	opening, text := "You are continuing work that began in another conversation. This is its record", render(history)
	if len(text) > room {
		if path, err = l.Save(text, fmt.Sprintf("earlier-work-%.8s", rand.Text())); err != nil {
			return "", "", err
		}
		opening, text = opening+", shortened. Before you start, read the parts that you lack in "+path, render(abridge(history, room))
	}
	return opening + ".\n\n<earlier_work>\n" + text + "</earlier_work>\n\nThe files are as that work left them. Build on it, and answer this message:\n\n", path, nil
}

func render(history []api.Exchange) string {
	var text strings.Builder
	for _, exchange := range history {
		fmt.Fprintf(&text, "<message>\n%s\n</message>\n", exchange.Message)
		if exchange.Answer != "" {
			fmt.Fprintf(&text, "<answer>\n%s\n</answer>\n", exchange.Answer)
		}
	}
	return text.String()
}

// abridge keeps the first exchange, which holds the task, and as many of the
// latest as fit in room. It marks what it leaves out.
func abridge(history []api.Exchange, room int) []api.Exchange {
	const markup = 120 // an exchange's tags, and the marks of its cuts
	fit := func(e api.Exchange, size int) api.Exchange {
		size = max(size-markup, 0)
		message := max(size-len(e.Answer), size/2)
		return api.Exchange{Message: api.Cut(e.Message, message), Answer: api.Cut(e.Answer, size-min(len(e.Message), message))}
	}
	size := func(e api.Exchange) int { return len(e.Message) + len(e.Answer) + markup }
	first, rest, room := history[0], history[1:], room-markup
	others := 0
	for _, exchange := range rest {
		others += size(exchange)
	}
	first = fit(first, max(room-others, room/2))
	var latest []api.Exchange
	for room -= size(first); len(rest) > 0 && room >= min(size(rest[len(rest)-1]), 2*markup); rest = rest[:len(rest)-1] {
		last := fit(rest[len(rest)-1], room)
		latest, room = append(latest, last), room-size(last)
	}
	if len(rest) > 0 {
		latest = append(latest, api.Exchange{Message: fmt.Sprintf("[%d messages left out]", len(rest))})
	}
	latest = append(latest, first)
	slices.Reverse(latest)
	return latest
}
