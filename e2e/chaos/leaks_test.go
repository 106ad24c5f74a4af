//go:build e2e && linux

package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"legate/internal/api"
)

// holdings are what a daemon has open, each named by its kind.
type holdings struct{ processes, descriptors, goroutines []string }

func (w *world) awaitTurns() {
	w.Eventually("every turn to end", func() bool {
		var status api.Status
		w.JSON(&status, "status", "--limit", "1")
		return !slices.ContainsFunc(status.Children, func(r api.Result) bool { return !r.State.Settled() })
	})
}

// atRest waits until every turn has ended and the warm agents have timed out.
func (w *world) atRest() holdings {
	w.awaitTurns()
	// What is still there after this is reported as a leak.
	for deadline := time.Now().Add(time.Minute); len(w.Processes()) > 1 && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	pid := w.DaemonPID()
	time.Sleep(2 * time.Second) // Closed connections are noticed, and waiting outcomes stored.
	return w.holdingsOf(pid)
}

func (w *world) holdings() holdings { return w.holdingsOf(w.DaemonPID()) }

func (w *world) holdingsOf(daemon int) (h holdings) {
	for _, process := range w.Processes() {
		h.processes = append(h.processes, api.Line(process.Command, 100))
	}
	links, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", daemon))
	must(w.t, err)
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			kind, _, _ := strings.Cut(target, ":[")
			h.descriptors = append(h.descriptors, kind)
		}
	}
	return h
}

var creators = regexp.MustCompile(`(?m)^created by (\S+)`)

// dumpGoroutines ends the daemon with SIGQUIT, and names who started each of
// its goroutines, apart from the runtime's.
func (w *world) dumpGoroutines() (started []string) {
	stderr := filepath.Join(w.Paths.State, "daemon.stderr")
	if crash := regexp.MustCompile(`(?s)(panic|fatal error): .*`).FindString(w.ReadFile(stderr)); crash != "" {
		w.t.Errorf("a daemon crashed: %.4000s", crash)
	}
	must(w.t, os.Truncate(stderr, 0))
	must(w.t, syscall.Kill(w.Running("daemon serve")[0].PID, syscall.SIGQUIT))
	w.Eventually("the daemon to end", func() bool { return len(w.Running("daemon serve")) == 0 })
	for _, match := range creators.FindAllStringSubmatch(w.ReadFile(stderr), -1) {
		if !strings.HasPrefix(match[1], "runtime.") {
			started = append(started, match[1])
		}
	}
	if len(started) == 0 {
		w.t.Fatal("the daemon listed no goroutines")
	}
	must(w.t, os.Truncate(stderr, 0))
	return started
}

// storeConnections bounds the store's pools, which open their connections as load asks.
const storeConnections = 5

// leaks lists what a used daemon holds more of than a fresh one.
func leaks(fresh, used holdings) (found []string) {
	compare := func(what string, before, after []string) {
		extra := map[string]int{}
		for _, kind := range after {
			extra[kind]++
		}
		for _, kind := range before {
			extra[kind]--
		}
		for kind, more := range extra {
			if more > 0 && (more >= storeConnections || !strings.Contains(kind, "legate.db")) {
				found = append(found, fmt.Sprintf("%d %s leaked: %s", more, what, kind))
			}
		}
	}
	compare("processes", fresh.processes, used.processes)
	compare("descriptors", fresh.descriptors, used.descriptors)
	compare("goroutines", fresh.goroutines, used.goroutines)
	return found
}
