//go:build e2e && linux

package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
)

func (w *world) wantFullDisk(args ...string) {
	w.t.Helper()
	if output := w.Legate(args...); output.Code == 0 || !strings.Contains(output.Stderr, "is full") || !strings.Contains(output.Stderr, "space") {
		w.t.Errorf("legate %q does not blame the disk: %v", args, output)
	}
}

func TestDaemonRecoversOnAFullDisk(t *testing.T) {
	w := newWorld(t)
	state := w.mountState("size=128m")
	turn := w.Result("run", "--background", "!tool working !sleep 1h")
	w.Eventually("the turn to be logged", func() bool { return strings.Contains(w.Must("legate", "logs", "--json", turn.ID), "tool_call") })
	w.KillDaemon()
	state.fill()

	w.wantFullDisk("wait", turn.ID)
	w.wantFullDisk("send", turn.ID, "too early")

	state.free()
	w.Eventually("the outcome to be stored", func() bool { return strings.Contains(w.Must("legate", "logs", "--json", turn.ID), `"kind":"end"`) })
	if got := w.Result("wait", turn.ID); got.State != api.Failed || got.Error.Code != api.Interrupted {
		t.Errorf("the turn is %s: %v", got.State, got.Error)
	}
	if got := w.Done("send", turn.ID, "!history"); got.Turn != 2 || !strings.Contains(got.Text, "working") {
		t.Errorf("the conversation went on as %+v", got)
	}
}

func TestAnAnswerOutlastsAFullDisk(t *testing.T) {
	w := newWorld(t)
	state := w.mountState("size=128m")
	turn := w.Result("run", "--background", "!tool working !await "+w.Path("gate")+" !long 200000")
	w.Eventually("the turn to be logged", func() bool { return strings.Contains(w.Must("legate", "logs", "--json", turn.ID), "tool_call") })
	state.fill()
	w.WriteFile("gate", "")
	w.wantFullDisk("wait", turn.ID)

	state.free()
	w.Eventually("the outcome to be stored", func() bool { return w.Result("status", turn.ID).State.Settled() })
	if got := w.Done("wait", turn.ID); len(w.ReadFile(got.TextPath)) != 200000 {
		t.Errorf("the answer is not whole in %q", got.TextPath)
	}
}

func TestFullDiskIsNamedWhenNoDaemonCanStart(t *testing.T) {
	w := newWorld(t)
	state := w.mountState("size=128m")
	for range 2 { // First with no state at all, then after a clean stop.
		state.fill()
		w.wantFullDisk("run", "hello")
		state.free()
		w.Done("run", "hello")
		w.Must("legate", "daemon", "stop")
	}
}

func TestFullDiskIsNamedWhenNoProofCanBeMade(t *testing.T) {
	w := newWorld(t)
	w.mountState("size=128m,nr_inodes=100")
	w.Must("legate", "status")
	filler := filepath.Join(w.Paths.State, "filler")
	must(t, os.Mkdir(filler, 0o700))
	for i := 0; os.WriteFile(filepath.Join(filler, fmt.Sprint(i)), nil, 0o600) == nil; i++ {
		continue
	}
	w.wantFullDisk("status")
	must(t, os.RemoveAll(filler))
	w.Done("run", "hello")
}
