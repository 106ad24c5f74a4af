package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
)

// label is a child's id, with its name if it has one.
func label(r api.Result) string {
	if r.Name == "" {
		return r.ID
	}
	return fmt.Sprintf("%s (%s)", r.ID, r.Name)
}

// whoWorks names a turn's agent with its model, effort and machine, as far as they are known.
func whoWorks(r api.Result) string {
	who := joinSet(" ", r.Agent, r.Model, r.Effort)
	return joinSet(" on ", who, r.Machine)
}

// elapsed is how long a turn has run or, until it starts, waited.
func elapsed(r api.Result) string {
	length := cmp.Or(r.Ended, time.Now()).Sub(cmp.Or(r.Started, r.Accepted, r.Ended, time.Now()))
	if length < 10*time.Second {
		return fmt.Sprintf("%.1fs", max(length, 0).Seconds())
	}
	return length.Round(time.Second).String()
}

// cost is empty unless the agent reports one.
func cost(usage api.Usage) string {
	switch {
	case usage.CostUSD == 0:
		return ""
	case usage.CostUSD < 0.01:
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", usage.CostUSD)
}

// some keeps a list short enough for a terminal.
func some(items []string) string { return api.Some(items, 10) }

// coded ends a message with its error's or notice's code.
func coded[Code ~string](message string, code Code) string {
	return fmt.Sprintf("%s [%s]", message, code)
}

// joinSet joins the parts that are not empty.
func joinSet(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
