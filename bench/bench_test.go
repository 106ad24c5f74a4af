//go:build e2e && linux

// Package bench measures legate as its users run it. bench/run starts it, and
// docs/benchmarks.md gives the method and the figures.
package bench

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

var tablePath = flag.String("table", os.DevNull, "the file to write the Markdown table to")

type measurement struct {
	name string
	take func(*testing.B) []row
}

var measurements = []measurement{
	{"acpx", againstPeer},
	{"claude", claude.measure},
	{"codex", codex.measure},
	{"gemini", gemini.measure},
	{"opencode", opencode.measure},
	{"mcp", throughMCP},
	{"release", againstRelease},
	{"start", startUp},
	{"sandbox", confinement},
	{"catalog", largeCatalog},
	{"store", largeStore},
	{"git20k", largeRepository(20_000)},
	{"git200k", largeRepository(200_000)},
	{"streams", manyStreams},
	{"memory", idleMemory},
	{"dashboard", busyDashboard},
	{"workers", moreWorkers},
	{"flows", flowCosts},
	{"tokens", governance},
}

// BenchmarkAll takes the measurements that the arguments name, or else all.
// A missed target is a row of the table; only a wrong answer is a failure.
func BenchmarkAll(b *testing.B) {
	var known []string
	for _, m := range measurements {
		known = append(known, m.name)
	}
	for _, name := range flag.Args() {
		if !slices.Contains(known, name) {
			b.Fatalf("there is no measurement %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	table, start := machine(b)+"\n\n"+heading, time.Now()
	for _, m := range measurements {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), m.name) {
			continue
		}
		rows := []row{{measure: "**The measurement failed**"}}
		b.Run(m.name, func(b *testing.B) { rows = m.take(b) })
		for _, r := range rows {
			table += r.markdown(m.name)
			fmt.Print(r.markdown(m.name)) // as progress
		}
	}
	table += fmt.Sprintf("\nThe run took %v.\n", time.Since(start).Round(time.Second))
	check(b, os.WriteFile(*tablePath, []byte(table), 0o600))
}

func machine(b *testing.B) string {
	return fmt.Sprintf("Measured on %d cores (%s) with %.0f GB, Linux %s and %s, at a load average of %s before the run.",
		runtime.NumCPU(), procField(b, "cpuinfo", "model name"), megabytes(b, "meminfo", "MemTotal")/1000,
		procWords(b, "sys/kernel/osrelease")[0], runtime.Version(), procWords(b, "loadavg")[0])
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
