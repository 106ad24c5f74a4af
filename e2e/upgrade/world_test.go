//go:build e2e

// Package upgrade has the released commit write state, and today's binary go on
// with it. It also runs the examples of that commit's manual.
package upgrade

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"legate/e2e/harness"
	"legate/internal/api"
	"legate/internal/scripted"
)

// releasedVariable names a build of the released commit, which saves making one.
const releasedVariable = "LEGATE_E2E_RELEASED"

var building sync.Mutex

func releasedBinary(t *testing.T) string {
	t.Helper()
	if program := os.Getenv(releasedVariable); program != "" {
		return program
	}
	building.Lock()
	defer building.Unlock()
	program := filepath.Join(filepath.Dir(harness.Binary(t)), "released", "legate")
	if _, err := os.Stat(program); err == nil {
		return program
	}
	// Its own packages and its model SDKs are not optimised. The rest are in the cache from today's build.
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", program)
	for _, packages := range []string{"legate/...", "github.com/anthropics/...", "github.com/openai/..."} {
		build.Args = append(build.Args, "-gcflags="+packages+"=-N -l -dwarf=false")
	}
	build.Args, build.Dir = append(build.Args, "./cmd/legate"), harness.ReleasedSource(t)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the released commit: %v\n%s", err, output)
	}
	return program
}

// world has the released commit installed, until upgrade. The harness's own methods always run today's binary.
type world struct {
	*harness.World
	t         *testing.T
	installed string
}

func newWorld(t *testing.T, script scripted.Script) *world {
	t.Parallel()
	w := &world{World: harness.New(t, script), t: t}
	w.installed = filepath.Join(w.Home, "bin", "legate")
	w.Must("install", "-D", releasedBinary(t), w.installed)
	w.Setenv("PATH", filepath.Dir(w.installed)+":"+w.Getenv("PATH"))
	w.AddBuiltin("builtin")
	return w
}

// released runs a command of the released commit, which must succeed, and returns its result if it has one.
func (w *world) released(args ...string) (result api.Result) {
	w.t.Helper()
	if output := w.Must(w.installed, append(args, "--json")...); strings.HasPrefix(output, `{"id"`) {
		if err := json.Unmarshal([]byte(output), &result); err != nil {
			w.t.Fatal(err)
		}
	}
	return result
}

func (w *world) releasedDaemon() (pid int) {
	w.t.Helper()
	return int(gjson.Get(w.Must(w.installed, "daemon", "status", "--json"), "pid").Int())
}

// upgrade does what the released manual says: it replaces the program, and leaves the old daemon running.
func (w *world) upgrade() {
	w.t.Helper()
	w.Must("install", "--preserve-timestamps", harness.Binary(w.t), w.installed)
}

// withSlow adds the names that take seconds to start, unless the test is short.
func withSlow(quick []string, slow ...string) []string {
	if testing.Short() {
		return quick
	}
	return append(quick, slow...)
}

// contains fails unless got, as fmt.Sprint gives it, holds each part.
func contains(t *testing.T, what string, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(got); !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, api.Cut(text, 4000))
		}
	}
}
