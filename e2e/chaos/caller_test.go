//go:build e2e && linux

package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"time"

	"legate/e2e/harness"
	"legate/internal/api"
)

// caller is one user of the CLI, who does one job at a time.
type caller struct {
	*storm
	program string
	// lane numbers the caller's own project, and its own part of the shared file.
	lane int
	// random belongs to the job under way.
	random *rand.Rand
	// child is the one that it talks to.
	child string
	// usual is how long the last command took.
	usual time.Duration
}

func (s *storm) newCaller(lane int) *caller {
	return &caller{storm: s, program: harness.Binary(s.t), lane: lane, usual: 10 * time.Millisecond}
}

func (c *caller) serve(jobs <-chan int) {
	for job := range jobs {
		c.random = rand.New(rand.NewPCG(*seed, uint64(job)+1))
		if job%*storyEvery == 0 {
			c.tell(plots[(job / *storyEvery + int(*seed))%len(plots)])
		} else {
			c.talk()
		}
	}
}

// oneIn is true once in so many times.
func (c *caller) oneIn(odds int) bool { return c.random.IntN(odds) == 0 }

func (c *caller) anyAgent() string { return protocols[c.random.IntN(len(protocols))] }

// fuse returns, once in so many times, a moment at which to kill a command.
func (c *caller) fuse(odds int) (killAfter time.Duration) {
	if share := c.random.Float64(); c.oneIn(odds) {
		return 1 + time.Duration(share*float64(c.usual))
	}
	return 0
}

// report is what a command printed: a result, only an error, or nothing if it was killed.
type report struct {
	api.Result
	// marker is that of the message which the command gave, if any.
	marker string
}

func (r report) says(code api.Code, words string) bool {
	return r.ID == "" && r.Error != nil && r.Error.Code == code && strings.Contains(r.Error.Message, words)
}

func (r report) refused() bool { return r.says(api.Internal, "space") && !r.unstored() }

// unstored reports whether the turn was accepted, and its outcome waits for room on the disk.
func (r report) unstored() bool { return r.says(api.Internal, "not stored yet") }

// struck reports whether a kill or a full disk kept the command from a result.
func (r report) struck() bool {
	return r.ID == "" && r.Error == nil || r.says(api.Interrupted, "") || r.refused() || r.unstored()
}

func (r report) String() string {
	if r.Error != nil {
		return fmt.Sprintf("%s %s %s: %s", r.ID, r.State, r.Error.Code, r.Error.Message)
	}
	return fmt.Sprintf("%s %s %v %v", cmp.Or(r.ID, "killed"), r.State, r.ChangedFiles, r.Notices)
}

// hear notes what the caller was told of a turn, for the audit.
func (c *caller) hear(marker string, said report) {
	said.marker = marker
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = append(c.heard, said)
}

func (c *caller) command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.program, append(args, "--json")...)
	cmd.Dir, cmd.Env = dir, c.Environ()
	return cmd
}

// legate runs a command, killed after the given time if that is not zero, and returns what it printed.
func (c *caller) legate(dir string, killAfter time.Duration, args ...string) (said report) {
	start := time.Now()
	ctx, cancel := context.WithCancel(c.t.Context())
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := c.command(ctx, dir, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(c.t, cmd.Start())
	defer time.AfterFunc(cmp.Or(killAfter, harness.Patience), cancel).Stop()
	_ = cmd.Wait() // Its JSON says more than its status.
	err := json.Unmarshal([]byte(stdout.String()), &said)
	switch killed := !cmd.ProcessState.Exited(); {
	case killed && killAfter != 0:
		c.count("killed: commands")
	case killed || err != nil:
		c.t.Errorf("legate %q ended with %v: %s%s", args, cmd.ProcessState, &stdout, &stderr)
	case said.refused() || said.unstored():
		c.refused.Add(1)
		c.count("refused for a full disk")
	default:
		c.usual = time.Since(start)
	}
	if said.ID != "" && (args[0] == "run" || args[0] == "send" || args[0] == "resume") {
		c.acknowledged.Add(1)
	}
	return said
}
