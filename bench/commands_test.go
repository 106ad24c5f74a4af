//go:build e2e && linux

package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
)

func startUp(b *testing.B) []row {
	r := newRig(b)
	return []row{
		alone("`legate send` to a live `readonly` child", inTurn(100, r.followUps())[0], "ms").atMost(15),
		alone("`legate run` that has to start the daemon", inTurn(7, r.firstChild)[0], "ms"),
	}
}

// firstChild times a `legate run` with no daemon running.
func (r *rig) firstChild() float64 {
	r.stopDaemon()
	return r.newChild()
}

func newColdRig(b *testing.B) *rig {
	r := newRig(b)
	r.Config("limits: {warm: 64}") // No agent is closed while another's run is timed.
	return r
}

func confinement(b *testing.B) []row {
	under := func(setting string, want api.Enforcer) func() float64 {
		r := newColdRig(b)
		r.Config("sandbox: " + setting)
		if got := r.Done("run", answer).EnforcedBy; got != want {
			b.Fatalf("sandbox: %s is enforced by %s", setting, got)
		}
		return r.newChild
	}
	times := inTurn(40, under("off", api.ByNone), under("bubblewrap", api.ByBubblewrap), under("landlock", api.ByLandlock))
	return []row{
		comparison{"Cold `legate run` under bubblewrap", times[1], "unconfined", times[0]}.excess().under(15),
		comparison{"Cold `legate run` under Landlock", times[2], "unconfined", times[0]}.excess().under(15),
	}
}

func largeCatalog(b *testing.B) []row {
	empty, full := newColdRig(b), newColdRig(b)
	body := strings.Repeat("A line of instructions, as long as they tend to be.\n", 120)
	for i := range 1000 {
		full.WriteFile(filepath.Join(full.Paths.Config, "roles", fmt.Sprintf("role-%d.md", i)),
			fmt.Sprintf("---\nname: role-%d\ndescription: Reviews code.\ntools: Read, Grep\nskills: skill-%d\n---\n%s", i, i, body))
	}
	for i := range 2000 {
		full.WriteFile(filepath.Join(full.Paths.Config, "skills", fmt.Sprint("skill-", i), "SKILL.md"),
			fmt.Sprintf("---\nname: skill-%d\ndescription: Tests code.\n---\n%s", i, body))
	}
	withRole := func() float64 { return full.timed(answer, "legate", "run", "--role", "role-500", answer) }
	running := inTurn(40, empty.newChild, full.newChild, withRole)
	restarted := inTurn(20, empty.firstChild, func() float64 { full.stopDaemon(); return withRole() })
	return []row{
		comparison{"Cold `legate run` with 1,000 roles and 2,000 skills", running[1], "none", running[0]}.excess().atMost(150),
		comparison{"The same, under one of those roles with a skill", running[2], "none", running[0]}.excess().atMost(150),
		comparison{"The same, as a daemon's first run", restarted[1], "none", restarted[0]}.excess().atMost(150),
	}
}
