package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"legate/internal/api"
)

// interview asks on stderr and reads a line of stdin for each answer, so that
// a script can answer as well as a person.
type interview struct {
	ctx     context.Context
	out     io.Writer
	answers *bufio.Scanner
	// defaults answers every question with its default.
	defaults bool
	// typed is set when a person answers, who can be asked again.
	typed bool
}

func newInterview(ctx context.Context, a *app, defaults bool) *interview {
	return &interview{ctx: ctx, out: a.stderr, answers: bufio.NewScanner(a.stdin), defaults: defaults, typed: isTerminal(a.stdin)}
}

func (i *interview) confirm(question string, usual bool) (bool, error) {
	answer, err := i.choose(question, []string{"yes", "no"}, map[bool]string{true: "yes", false: "no"}[usual])
	return answer == "yes", err
}

// offer asks a yes-or-no question. The end of the input, or an interrupt, counts as no.
func (i *interview) offer(question string) bool {
	accepted, _ := i.confirm(question, false)
	return accepted
}

// choose returns one of the options. An answer is an option or a beginning
// that only one has, in any letter case; an empty one takes the default.
func (i *interview) choose(question string, options []string, usual string) (string, error) {
	if i.defaults {
		return usual, nil
	}
	for {
		_, _ = io.WriteString(i.out, api.Printable(fmt.Sprintf("%s (%s) [%s] ", question, strings.Join(options, ", "), usual)))
		answer, err := i.readLine()
		if err != nil {
			return "", err
		}
		if answer == "" {
			return usual, nil
		}
		if chosen, ok := pick(options, answer); ok {
			return chosen, nil
		}
		if !i.typed {
			return "", api.Errorf(api.InvalidInput, "%q is not one of %s; nothing was changed", api.Line(answer, 40), strings.Join(options, ", "))
		}
	}
}

func (i *interview) readLine() (string, error) {
	scanned := make(chan bool, 1)
	go func() { scanned <- i.answers.Scan() }()
	select {
	case <-i.ctx.Done():
		_, _ = io.WriteString(i.out, "\n")
		return "", i.ctx.Err()
	case ok := <-scanned:
		if !ok || !i.typed {
			_, _ = io.WriteString(i.out, "\n")
		}
		if !ok {
			return "", api.Errorf(api.InvalidInput, "the input ended before the last answer, so nothing was changed: pass --yes to take the defaults")
		}
		return strings.TrimSpace(strings.TrimPrefix(i.answers.Text(), "\uFEFF")), nil
	}
}

func pick(options []string, answer string) (string, bool) {
	var begun []string
	for _, option := range options {
		if strings.EqualFold(option, answer) {
			return option, true
		}
		if strings.HasPrefix(strings.ToLower(option), strings.ToLower(answer)) {
			begun = append(begun, option)
		}
	}
	if len(begun) != 1 {
		return "", false
	}
	return begun[0], true
}
