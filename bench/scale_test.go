//go:build e2e && linux

package bench

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"legate/internal/api"
	"legate/internal/store"
)

func largeStore(b *testing.B) []row {
	few, many := newStoredRig(b, 100), newStoredRig(b, 100_000)
	status := func(r *rig) func() float64 {
		return func() float64 { return r.timed("done", "legate", "status") }
	}
	// The first search waits until the copies are indexed.
	many.Must("legate", "status", "--grep", "rare")
	search := func(args ...string) func() float64 {
		return func() float64 { return many.timed("done", "legate", append([]string{"status"}, args...)...) }
	}
	times := inTurn(50, status(many), status(few), many.followUps(), few.followUps(),
		search("--grep", "rare550000"), search("--grep", "common often7", "--state", "done", "--since", "1d"))
	return []row{
		comparison{"`status --grep` for a rare word, with 100,000", times[4], "plain `status`", times[0]}.ratio().atMost(3),
		comparison{"The same for common words, with `--state` and `--since`", times[5], "plain `status`", times[0]}.ratio().atMost(3),
		comparison{"`legate status` with 100,000 stored children", times[0], "with 100", times[1]}.ratio().atMost(1.5),
		comparison{"`legate send` with 100,000 stored children", times[2], "with 100", times[3]}.ratio().atMost(1.5),
	}
}

// copyChild copies the only child, with its grant, turn and events, until there are %d. Each gets a message of its own.
const copyChild = `
	PRAGMA journal_mode = OFF;
	CREATE TEMP TABLE copies AS
		WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
		SELECT n, printf('%%06d', n * 7919 %% 1000000) AS new, (SELECT id FROM children) AS old FROM numbers;
	INSERT INTO children (key, id, root, name, owner, parent, lineage, project, turns, last_active, standing)
		SELECT n, new, new, name, owner, parent, lineage, project, turns, last_active, standing FROM children CROSS JOIN copies;
	INSERT INTO grants SELECT n, data FROM grants CROSS JOIN copies;
	INSERT INTO turns (child, number, settled, result, attempts, message, answer)
		SELECT n, number, settled, replace(result, old, new), attempts, format('common often%%d rare%%d.', n %% 10, n + 500000), answer FROM turns CROSS JOIN copies;
	INSERT INTO events (child, turn, data) SELECT n, turn, data FROM events CROSS JOIN copies;
	PRAGMA journal_mode = WAL;`

// newStoredRig fills the store with copies of a real child, since running so many would take half an hour.
func newStoredRig(b *testing.B, children int) *rig {
	r := newRig(b)
	r.Done("run", answer)
	r.stopDaemon()
	db, err := sql.Open("sqlite", r.Paths.Store())
	check(b, err)
	_, err = db.Exec(fmt.Sprintf(copyChild, children))
	check(b, err)
	var stored int
	check(b, db.QueryRow(`SELECT count(*) FROM children`).Scan(&stored))
	check(b, db.Close())
	if stored != children {
		b.Fatalf("the store has %d children, want %d", stored, children)
	}
	return r
}

// manyStreams lets 200 running turns go at one moment, and times them until all have their outcome.
func manyStreams(b *testing.B) []row {
	const children, updates, rounds = 200, 1000, 3
	r := newRig(b)
	r.Config(fmt.Sprintf("limits: {concurrent: %d, warm: %[1]d}", children))
	var ids []string
	for range children {
		ids = append(ids, r.Done("run", "--permission", "readonly", answer).ID)
	}
	sendAll := func(message func() string) {
		for _, id := range ids {
			r.Must("legate", "send", "--background", id, message())
		}
	}
	trial := time.Now()
	sendAll(func() string { return answer })
	headStart := 2 * time.Since(trial)

	var rates samples
	for range rounds {
		start := time.Now().Add(headStart)
		sendAll(func() string { return fmt.Sprintf("!sleep %v !stream %d", time.Until(start), updates) })
		if time.Now().After(start) {
			b.Fatalf("sending to every child took over %v: the machine is not idle", headStart)
		}
		time.Sleep(time.Until(start))
		r.timed(strings.Repeat("x", updates), "legate", append([]string{"wait"}, ids...)...)
		rates = append(rates, children*updates/time.Since(start).Seconds())
	}
	peak := r.daemonMemory("VmHWM")
	r.KillDaemon()
	if got, want := r.countUpdates(ids), children*updates*rounds; got != want {
		b.Fatalf("the store has %d updates as events of their own, want %d", got, want)
	}
	return []row{
		alone("Events stored from 200 children at once", rates, "a second").atLeast(50_000),
		alone("The daemon's peak memory meanwhile", samples{peak}, "MB").under(150),
	}
}

func (r *rig) countUpdates(ids []string) (count int) {
	db, err := store.Open(r.Paths.Store(), func(err error) { r.b.Error(err) })
	check(r.b, err)
	for _, id := range ids {
		child, err := db.Child(id)
		check(r.b, err)
		check(r.b, db.Events(child.Key, 0, 0, func(event api.Event) error {
			if event.Kind == api.EventText && event.Text == "x" {
				count++
			}
			return nil
		}))
	}
	check(r.b, db.Close())
	return count
}

func idleMemory(b *testing.B) []row {
	const rest = 3 * time.Second
	r := newRig(b)
	after := func(args ...string) samples {
		r.Done(args...)
		time.Sleep(rest)
		return samples{r.daemonMemory("VmRSS")}
	}
	return []row{
		alone("The idle daemon, with a live child", after("run", answer), "MB").under(40),
		alone("The same, after a line of 100 MB", after("send", "last", "!huge 100000000"), "MB").under(40),
		alone("Its peak during that line", samples{r.daemonMemory("VmHWM")}, "MB"),
	}
}
