//go:build e2e && linux

package bench

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"legate/e2e/harness"
	"legate/internal/api"
)

// againstRelease builds this checkout and the last release from empty caches, and compares the two.
func againstRelease(b *testing.B) []row {
	ours, theirs := buildFresh(b, ".."), buildFresh(b, harness.ReleasedSource(b))
	// Apart, or what a daemon does after a turn would slow one side's --version.
	times := slices.Concat(inTurn(100, ours.version, theirs.version), inTurn(100, ours.followUps(), theirs.followUps()))
	ratio := func(measure, unit string, now, before float64) row {
		r := alone(measure, samples{now}, unit)
		r.other, r.value, r.unit = "the release: "+samples{before}.in(unit), now/before, "times as much"
		r.result = number(r.value) + " " + r.unit
		return r
	}
	return []row{
		ratio("`go build` from empty caches", "s", ours.build, theirs.build).atMost(0.55),
		ratio("That and the README's first command", "s", ours.build+ours.tour, theirs.build+theirs.tour).atMost(0.65),
		ratio("The stripped binary", "MB", ours.megabytes, theirs.megabytes).atMost(0.6),
		comparison{"`legate --version`", times[0], "the release", times[1]}.ratio().atMost(0.8),
		comparison{"`legate send` to a live `readonly` child", times[2], "the release", times[3]}.ratio().atMost(0.8),
	}
}

// freshBuild is a build of legate, in a world of its own.
type freshBuild struct {
	*rig
	program string
	// build and tour are in seconds.
	build, tour, megabytes float64
}

// buildFresh takes its modules from this machine's cache, as from a proxy with no delay.
func buildFresh(b *testing.B, source string) *freshBuild {
	modules, err := exec.Command("go", "env", "GOMODCACHE").Output()
	check(b, err)
	r := newRig(b)
	r.UseGo()
	seconds := func(args ...string) float64 {
		cmd := exec.Command("go", args...) // The world's commands have too little patience.
		cmd.Dir, cmd.Env = source, append(r.Environ(), "GOCACHE="+filepath.Join(r.Root, "go-build"), "GOFLAGS=-modcacherw -buildvcs=false",
			"GOPROXY=file://"+strings.TrimSpace(string(modules))+"/cache/download")
		start := time.Now()
		if output, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %v\n%s", cmd, err, output)
		}
		return time.Since(start).Seconds()
	}
	fresh := &freshBuild{rig: r, program: filepath.Join(r.Root, "bin", "legate")}
	fresh.build = seconds("build", "-ldflags=-s -w", "-o", fresh.program, "./cmd/legate")
	fresh.tour = seconds("run", "./examples/tour", "-scripted")
	info, err := os.Stat(fresh.program)
	check(b, err)
	fresh.megabytes = float64(info.Size()) / 1e6
	return fresh
}

func (f *freshBuild) version() float64 { return f.timed("legate", f.program, "--version") }

func (f *freshBuild) followUps() func() float64 {
	var child api.Result
	check(f.b, json.Unmarshal([]byte(f.Must(f.program, "run", "--json", "--permission", "readonly", "!pid")), &child))
	f.b.Cleanup(func() { f.Must(f.program, "daemon", "stop") })
	f.settle()
	return func() float64 { return f.timed(child.Text, f.program, "send", child.ID, "!pid") }
}
