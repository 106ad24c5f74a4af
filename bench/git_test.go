//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// largeRepository measures worktrees and turns in place beside git's own commands.
func largeRepository(files int) func(*testing.B) []row {
	return func(b *testing.B) []row {
		r := newRig(b)
		for i := range files {
			r.WriteFile(fmt.Sprintf("%d/%d/%d.txt", i/1000, i/20, i), strings.Repeat(fmt.Sprintln("a line of file", i), 200))
		}
		r.Git("config", "gc.auto", "0")
		r.Git("-c", "core.bigFileThreshold=1", "add", "--all") // into one pack, as a clone has it
		r.Git("commit", "--quiet", "--message", "Add the files")
		r.WriteFile("draft.txt", "not committed\n")
		r.newChild()
		return slices.Concat(r.worktrees(), r.turnsInPlace())
	}
}

func (r *rig) worktrees() []row {
	var starts, wholes, discards, removals samples
	plain := filepath.Join(r.Root, "plain")
	times := inTurn(3,
		func() float64 {
			r.Must("sync")
			name, begun := fmt.Sprint("tree", len(starts)), time.Now()
			said := r.Must("legate", "run", "--worktree", "--name", name, "!sh date +%s%N")
			wholes = append(wholes, since(begun))
			reached, err := strconv.ParseInt(strings.TrimSpace(said), 10, 64)
			check(r.b, err)
			starts = append(starts, time.Unix(0, reached).Sub(begun).Seconds()*1000)
			r.Done("send", name, "!write new.txt new")
			discards = append(discards, r.timed("new.txt", "legate", "discard", name))
			r.Eventually("the trash to be emptied", func() bool {
				left, _ := os.ReadDir(filepath.Join(r.Paths.State, "git", "trash"))
				return len(left) == 0
			})
			return starts[len(starts)-1]
		},
		func() float64 {
			r.Must("sync")
			defer func() { removals = append(removals, r.timed("", "git", "worktree", "remove", plain)) }()
			return r.timed("", "git", "worktree", "add", "--quiet", "--detach", plain)
		},
	)
	return []row{
		comparison{"`run --worktree`, until the agent works", times[0], "`git worktree add`", times[1]}.ratio().atMost(1.5),
		comparison{"The same, for the repository's first", starts[:1], "`git worktree add`", times[1]}.ratio().atMost(1.5),
		comparison{"The whole run, with the snapshot after the turn", wholes[1:], "`git worktree add`", times[1]}.ratio(),
		comparison{"`discard`, which lists what it deletes", discards[1:], "`git worktree remove`", removals[1:]}.speedup(),
	}
}

func (r *rig) turnsInPlace() []row {
	reader, writer := r.Done("run", "--permission", "readonly", answer), r.Done("run", answer)
	turn := 0
	times := inTurn(10,
		func() float64 {
			turn++
			return r.timed("0/0/0.txt", "legate", "send", "--json", writer.ID, fmt.Sprintf("!write 0/0/0.txt %d", turn))
		},
		func() float64 { return r.timed(answer, "legate", "send", reader.ID, answer) },
		func() float64 { return r.timed("draft.txt", "git", "status") },
	)
	extra := (times[0].median() - times[1].median()) / times[2].median()
	return []row{
		alone("`git status`", times[2], "ms"),
		comparison{"A turn that writes a file in place", times[0], "a `readonly` turn", times[1]}.row(extra, "`git status` more").atMost(4),
	}
}
