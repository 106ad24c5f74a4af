package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"legate/internal/api"
)

func logsCommand(a *app) *cobra.Command {
	var (
		follow      bool
		after, turn countFlag
		log         = transcript{app: a}
	)
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print all that a child said and did",
		Long: `Print all that a child said and did: messages, tool calls, retries and outcomes.
With --json, each line is one event.`,
		Example: `  legate logs last --follow
  legate logs k3f9x2 --turn 2 --full
  legate logs k3f9x2 --json | jq 'select(.kind == "tool_call")'`,
		Args:              operands("ID"),
		ValidArgsFunction: a.completeFirstChild,
		RunE: func(cmd *cobra.Command, args []string) error {
			if turn != 0 { // A turn that does not exist would look like an empty one.
				if _, err := a.client.Child(cmd.Context(), api.TurnRef{ID: args[0], Turn: int(turn)}); err != nil {
					return err
				}
			}
			defer log.endLine()
			err := a.client.Events(cmd.Context(), args[0], int64(after), follow, func(event api.Event) error {
				if turn != 0 && event.Turn != int(turn) {
					return nil
				}
				return a.report(event, func() { log.print(event) })
			})
			if follow && cmd.Context().Err() != nil {
				return nil
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the child is finished")
	cmd.Flags().BoolVar(&log.full, "full", false, "print messages and tool results whole, and the agent's thoughts")
	cmd.Flags().Var(positive{&turn}, "turn", "print this turn alone")
	cmd.Flags().Var(&after, "after", "start after the event with this seq")
	return cmd
}

// transcript prints events for a person, and joins the pieces of a streamed text.
type transcript struct {
	*app
	full bool
	turn int
	// streaming is the kind of the text being joined, and midLine whether its line is open.
	streaming api.EventKind
	midLine   bool
}

func (t *transcript) print(e api.Event) {
	if e.Turn != t.turn {
		t.turn = e.Turn
		t.line("── turn %d ──", e.Turn)
	}
	switch e.Kind {
	case api.EventText:
		t.piece(e, "")
	case api.EventThought:
		if t.full {
			t.piece(e, "(thinking) ")
		}
	case api.EventMessage:
		t.block("> ", e, 20)
	case api.EventToolCall:
		t.line("• %s", joinSet(" ", e.Tool, e.Text))
	case api.EventToolResult:
		if e.Failed {
			t.block("  ✗ ", e, 3)
		} else {
			t.block("  │ ", e, 3)
		}
	case api.EventStep, api.EventQuestion, api.EventDenied, api.EventRetry, api.EventNotice, api.EventEnd:
		t.line("[%s] %s", e.Kind, joinSet(": ", e.Text, cause(e)))
	}
}

func cause(e api.Event) string {
	switch {
	case e.Error != nil:
		return coded(e.Error.Message, e.Error.Code)
	case e.Notice != nil:
		return coded(e.Notice.Message, e.Notice.Code)
	}
	return ""
}

func (t *transcript) piece(e api.Event, heading string) {
	if e.Kind != t.streaming {
		t.endLine()
		t.printf("%s", heading)
	}
	text := t.wholeText(e.Text, e.TextPath)
	t.printf("%s", text)
	t.streaming, t.midLine = e.Kind, !strings.HasSuffix(text, "\n")
}

// block prints an event's lines behind a margin: all of them, or the first few.
func (t *transcript) block(margin string, e api.Event, few int) {
	text := e.Text
	if t.full {
		text = t.wholeText(e.Text, e.TextPath)
	}
	for line := range strings.Lines(strings.TrimRight(text, "\n")) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case t.full:
			t.line("%s%s", margin, line)
		case few == 0:
			t.line("%s…", margin)
			return
		default:
			t.line("%s%s", margin, api.Line(line, 300))
			few--
		}
	}
}

func (t *transcript) line(format string, args ...any) {
	t.endLine()
	t.printf(format+"\n", args...)
}

func (t *transcript) endLine() {
	if t.midLine {
		t.printf("\n")
	}
	t.streaming, t.midLine = "", false
}
