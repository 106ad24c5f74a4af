//go:build e2e && linux

package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"legate/e2e/harness"
	"legate/internal/api"
)

// caller is one user of the CLI, who mostly continues a child of their own.
type caller struct {
	*storm
	program, child string
	// usual is how long the last command took.
	usual time.Duration
}

func (s *storm) newCaller() *caller {
	return &caller{storm: s, program: harness.Binary(s.t), usual: 10 * time.Millisecond}
}

func (c *caller) serve(numbers <-chan int) {
	for number := range numbers {
		c.take(number, rand.New(rand.NewPCG(*seed, uint64(number)+1)))
	}
}

func (c *caller) take(number int, random *rand.Rand) {
	message := fmt.Sprintf("!tool step !sleep %dms !stream %d !say %s", random.IntN(20), random.IntN(30), marker(number))
	if random.IntN(60) == 0 {
		message = "!sh kill -9 $PPID " + message // A kill from outside mostly finds an idle agent.
	}
	if c.full.Load() {
		message = "!huge 60000 " + message // This soon uses up the room that the store had in hand.
	}
	args := []string{"send", c.child, message}
	if fresh, agent := random.IntN(15) == 0, protocols[random.IntN(len(protocols))]; fresh || c.child == "" {
		args = []string{"run", "--agent", agent, message}
	}
	if random.IntN(4) == 0 {
		args = append(args, "--background")
	}
	var killAfter time.Duration
	if random.IntN(20) == 0 {
		killAfter = 1 + time.Duration(random.Float64()*float64(c.usual))
	}
	said := c.legate(killAfter, args...)
	c.hear(number, said)
	if said.ID == "" {
		return
	}
	c.child = said.ID
	c.count("acknowledged")
	if !said.State.Settled() && random.IntN(2) == 0 {
		if said := c.legate(0, "wait", said.ID, "--turn", strconv.Itoa(said.Turn)); said.ID != "" {
			c.hear(number, said)
		}
	}
}

func (c *caller) hear(number int, said report) {
	said.marker = marker(number)
	switch {
	case said.refused():
		c.refused.Add(1)
		c.count("refused for a full disk")
	case said.unstored():
		c.refused.Add(1)
		c.count("told of an outcome that waits for room")
	case said.ID == "" && said.Error != nil:
		c.count("lost the connection")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = append(c.heard, said)
}

func (c *caller) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.program, append(args, "--json")...)
	cmd.Dir, cmd.Env = c.Dir, c.Environ()
	return cmd
}

// legate runs a command, killed after the given time if that is not zero, and returns what it printed.
func (c *caller) legate(killAfter time.Duration, args ...string) (said report) {
	start := time.Now()
	ctx, cancel := context.WithCancel(c.t.Context())
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := c.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		c.t.Error(err)
		return said
	}
	defer time.AfterFunc(cmp.Or(killAfter, harness.Patience), cancel).Stop()
	_ = cmd.Wait() // Its JSON says more than its status.
	err := json.Unmarshal([]byte(stdout.String()), &said)
	switch killed := !cmd.ProcessState.Exited(); {
	case killed && killAfter != 0:
		c.count("clients killed")
	case killed || err != nil:
		c.t.Errorf("legate %q ended with %v: %s%s", args, cmd.ProcessState, &stdout, &stderr)
	case said.ID == "" && !said.refused() && !said.unstored() && (said.Error == nil || said.Error.Code != api.Interrupted):
		c.t.Errorf("legate %q printed %s", args, &stdout)
	default:
		c.usual = time.Since(start)
	}
	return said
}
