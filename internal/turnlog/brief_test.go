package turnlog

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"legate/internal/api"
)

func TestAbridgedHistoryIsBoundedAndKeepsBothEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var history []api.Exchange
		for _, size := range rapid.SliceOfN(rapid.IntRange(0, 100_000), 2, 60).Draw(t, "sizes") {
			history = append(history, api.Exchange{Message: strings.Repeat("m", size), Answer: strings.Repeat("a", size)})
		}
		history[0].Answer, history[len(history)-1].Answer = "first", "last"
		kept, total := Abridge(history), 0
		for _, exchange := range kept {
			total += len(exchange.Message) + len(exchange.Answer)
		}
		if total > 64<<10 || kept[0].Answer != "first" || kept[len(kept)-1].Answer != "last" {
			t.Fatalf("%d exchanges became %d, of %d bytes", len(history), len(kept), total)
		}
	})
}
