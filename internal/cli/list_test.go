package cli

import (
	"strings"
	"testing"
	"time"

	"legate/internal/api"
)

func TestSinceAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 30, 0, 0, time.FixedZone("", 3600))
	for typed, want := range map[string]string{
		"2h": "03-01 08:30", " 7D ": "02-22 10:30", "today": "03-01 00:00", "Yesterday": "02-28 00:00",
		"2026-01-31": "01-31 00:00", "2026-01-31 14:00": "01-31 14:00", "2026-01-31t14:00:00z": "01-31 15:00",
		"01/02/2026": "", "7": "",
	} {
		got, err := parseSince(typed, now)
		if (err != nil) != (want == "") || err == nil && got.In(now.Location()).Format("01-02 15:04") != want {
			t.Errorf("%q gave %v, %v", typed, got, err)
		}
	}
}

func TestTheListFitsItsWidth(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 30, 0, 0, time.UTC)
	children := []api.Result{
		{ID: "aaaaaa", State: api.Running, Agent: "codex", Role: "code-review", Title: strings.Repeat("long ", 30), Step: "make test", Accepted: now},
		{ID: "bbbbbb", State: api.Done, Work: api.WorkUnapplied, Agent: "claude", Role: "general", Usage: api.Usage{CostUSD: 1.5}, Ended: now.AddDate(-1, 0, 0)},
	}
	for _, width := range []int{80, 120} {
		rows := childRows(children, width, now)
		text := strings.Join(rows[1], " ") + strings.Join(rows[2], " ")
		for _, want := range []string{"Mar  1 10:30", "Mar  1  2025", "$1.50", "done, unapplied", "make test"} {
			if !strings.Contains(text, want) || tableWidth(rows)-2 > width {
				t.Errorf("at %d columns, %q is too wide or lacks %q", width, rows, want)
			}
		}
	}
}
