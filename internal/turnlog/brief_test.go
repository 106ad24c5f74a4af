package turnlog

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"legate/internal/api"
)

func TestABriefFitsItsRoomAndLosesNothing(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	log := New(Options{Folder: t.TempDir()}, api.Result{Turn: 1})
	rapid.Check(t, func(t *rapid.T) {
		room, length := rapid.IntRange(2000, 20000).Draw(t, "room"), rapid.IntRange(0, 9000)
		history := make([]api.Exchange, rapid.IntRange(1, 20).Draw(t, "exchanges"))
		for i := range history {
			history[i] = api.Exchange{
				Message: fmt.Sprintf("M%d.", i) + strings.Repeat("é", length.Draw(t, "message")),
				Answer:  strings.Repeat("a", length.Draw(t, "answer")),
			}
		}
		brief, path, err := log.Brief(history, room)
		if err != nil {
			t.Fatal(err)
		}
		_, record, _ := strings.Cut(brief, "<earlier_work>\n")
		record, _, _ = strings.Cut(record, "</earlier_work>")
		if len(record) > room || !strings.Contains(record, "M0.") || !strings.Contains(record, fmt.Sprintf("M%d.", len(history)-1)) {
			t.Fatalf("the record has %d bytes of %d, and must hold the first and the last message", len(record), room)
		}
		if path != "" {
			saved, err := os.ReadFile(path)
			if record = string(saved); err != nil || !strings.Contains(brief, path) {
				t.Fatalf("the brief does not lead to %s: %v", path, err)
			}
		}
		for i, exchange := range history {
			if !strings.Contains(record, exchange.Message) || !strings.Contains(record, exchange.Answer) {
				t.Fatalf("exchange %d is not whole", i)
			}
		}
	})
}
