//go:build e2e && linux

package chaos

import (
	"fmt"
	"strconv"

	"legate/internal/api"
)

// talk gives a readonly child one message: mostly the child that the caller had before.
func (c *caller) talk() {
	mark := c.newMarker()
	message := fmt.Sprintf("!tool step !sleep %dms !stream %d !say %s", c.random.IntN(20), c.random.IntN(30), mark)
	if c.oneIn(30) {
		message = "!sh kill -9 $PPID " + message // A kill from outside mostly finds an idle agent.
	}
	if c.oneIn(50) {
		message = "!sh sleep 3600 >/dev/null 2>&1 & " + message // It must end with the agent.
	}
	if c.full.Load() {
		message = "!huge 60000 " + message // This soon uses up the room that the store had in hand.
	}
	args := []string{"send", c.child, message}
	if fresh, agent := c.oneIn(20), c.anyAgent(); fresh || c.child == "" {
		args = []string{"run", "--permission", "readonly", "--agent", agent, message}
	}
	if c.oneIn(4) {
		args = append(args, "--background")
	}
	said := c.legate(c.Dir, c.fuse(20), args...)
	if c.hear(mark, said); said.ID == "" {
		if !said.struck() {
			c.t.Errorf("legate %q printed %v", args, said)
		}
		return
	}
	c.child = said.ID
	if !said.State.Settled() && c.oneIn(2) {
		if said = c.legate(c.Dir, 0, "wait", said.ID, "--turn", strconv.Itoa(said.Turn)); said.ID != "" {
			c.hear(mark, said)
		}
	}
	if said.Resumable && c.oneIn(2) {
		said = c.legate(c.Dir, c.fuse(10), "resume", c.child)
		c.count("commands: resume")
		// A killed send may have arrived since, and taken the turn up.
		if c.hear("", said); said.ID == "" && !said.struck() && !said.says(api.InvalidInput, "nothing to resume") {
			c.t.Errorf("legate resume printed %v", said)
		}
	}
}
