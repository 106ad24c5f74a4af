//go:build e2e && linux

package chaos

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"legate/e2e/harness"
	"legate/internal/api"
)

// memoryCap binds each command, and so the daemon that the first one starts.
const memoryCap = "--data=805306368:unlimited"

func (w *world) capped(args ...string) (result api.Result) {
	w.t.Helper()
	output := w.Output(w.Command("prlimit", slices.Concat([]string{memoryCap, harness.Binary(w.t), "--json"}, args)...))
	if err := json.Unmarshal([]byte(output.Stdout), &result); err != nil {
		w.t.Fatalf("%v: %v", err, output)
	}
	return result
}

func (w *world) wholeText(result api.Result) string {
	if result.TextPath == "" {
		return result.Text
	}
	return w.ReadFile(result.TextPath)
}

// sparse makes a file of zeros that takes no room.
func (w *world) sparse(path string, size int64) string {
	path = w.WriteFile(path, "")
	must(w.t, os.Truncate(path, size))
	return path
}

func TestLimitsUnderAMemoryCap(t *testing.T) {
	w := newWorld(t)
	// The fake keeps many copies of what it says, and is not what is measured.
	w.Config(fmt.Sprintf(`{limits: {warm: 0}, agents: {
		acp: {command: [prlimit, --data=unlimited, %q, acp]},
		endless: {type: acp, command: [cat, /dev/zero]}}}`, w.fake))
	w.Setenv("FAKE_AGENT_LEDGER", "")
	w.capped("run", "hello")
	daemon := w.DaemonPID()

	schema := func(name string, size int) string {
		return w.WriteFile(name, fmt.Sprintf(`{"type": "object", "description": %q}`, strings.Repeat("x", size)))
	}
	role := func(name, text string) { w.WriteFile(filepath.Join(w.Paths.Config, "roles", name+".md"), text) }
	role("long", "---\ndescription: A long one\n---\n"+strings.Repeat("Be thorough.\n", 70_000))
	role("wordy", "---\ndescription: "+strings.Repeat("x", 700_000)+"\n---\nBody")
	role("listy", "---\ndescription: Many\nskills: ["+strings.Repeat("a,", 5000)+"b]\n---\nBody")
	w.sparse(filepath.Join(w.Paths.Config, "roles", "huge.md"), 8<<30)
	attached := func(size int) string { return fmt.Sprint(size + len("!size\n\n<file name=\"f\">\n\n</file>")) }

	for _, c := range []struct {
		name string
		args []string
		// file is the text of the file "f".
		file string
		// The answer is want, or else the error has the code and holds want.
		code api.Code
		want string
	}{
		{name: "a 5 MB task", file: strings.Repeat("<\"é\\\n", 5<<20/6), args: []string{"run", "--file", "f", "!size"}, want: attached(5 << 20 / 6 * 6)},
		{name: "31 MB of markup", file: strings.Repeat("<a>\n", 31<<18), args: []string{"run", "--file", "f", "!size"}, want: attached(31 << 20)},
		{name: "a 100 MB tool result", args: []string{"run", "!huge 104857600 !say read"}, want: "read"},
		{name: "a 100 MB answer", args: []string{"run", "!long 104857600"}, want: strings.Repeat("x", 100<<20)},
		{name: "100,000 updates", args: []string{"run", "--name", "flood", "!stream 100000"}, want: strings.Repeat("x", 100_000)},
		{name: "a 900 KB schema", args: []string{"run", "--schema", schema("large.json", 900<<10), "!say {}"}, want: "{}"},
		{name: "a 900 KB role", args: []string{"run", "--role", "long", "!say fine"}, want: "fine"},

		{name: "an endless file", args: []string{"run", "--file", "/dev/zero", "task"}, code: api.LimitExceeded, want: "32 M"},
		{name: "an endless line", args: []string{"run", "--agent", "endless", "task"}, code: api.LimitExceeded, want: "256 M"},
		{name: "a 10 MB schema", args: []string{"run", "--schema", schema("huge.json", 10<<20), "task"}, code: api.LimitExceeded, want: "schema"},
		{name: "a deep schema", file: strings.Repeat(`{"items":`, 100_000) + "{}" + strings.Repeat("}", 100_000), args: []string{"run", "--schema", "f", "task"}, code: api.InvalidInput, want: "depth"},
		{name: "an 8 GB role", args: []string{"run", "--role", "huge", "task"}, code: api.RoleNotFound, want: "1 MB"},
		{name: "700 KB of frontmatter", args: []string{"run", "--role", "wordy", "task"}, code: api.RoleNotFound, want: "64 KB"},
		{name: "5,000 names in a list", args: []string{"run", "--role", "listy", "task"}, code: api.RoleNotFound, want: "500"},
		{name: "a long name", args: []string{"run", "--name", strings.Repeat("n", 640), "task"}, code: api.InvalidInput, want: "64"},
		{name: "a long page", args: []string{"status", "--limit", "100000"}, code: api.InvalidInput, want: "10000"},
		{name: "a wide wait", args: append([]string{"wait"}, slices.Repeat([]string{"last"}, 20_000)...), code: api.InvalidInput, want: "10000"},
	} {
		w.WriteFile("f", c.file)
		got := w.capped(c.args...)
		if c.code == "" && (got.State != api.Done || w.wholeText(got) != c.want) {
			t.Errorf("%s: %s with %.100q: %v", c.name, got.State, got.Text, got.Error)
		}
		if c.code != "" && (got.Error == nil || got.Error.Code != c.code || !strings.Contains(got.Error.Message, c.want)) {
			t.Errorf("%s: %#v, want %s with %q", c.name, got.Error, c.code, c.want)
		}
		if w.DaemonPID() != daemon {
			t.Fatalf("%s ended the daemon: %.2000s", c.name, w.ReadFile(filepath.Join(w.Paths.State, "daemon.stderr")))
		}
		process := fmt.Sprint("/proc/", daemon)
		t.Logf("%-22s daemon's peak:%s", c.name, regexp.MustCompile(`VmHWM:\s*( .*)`).FindStringSubmatch(w.ReadFile(process + "/status"))[1])
		must(t, os.WriteFile(process+"/clear_refs", []byte("5"), 0))
	}
	if logged := strings.Count(w.Must("legate", "logs", "--json", "flood"), `"kind":"text"`); logged != 100_000 {
		t.Errorf("the log holds %d of the updates", logged)
	}
}
