//go:build e2e && unix

package worktree

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/proc"
)

// rig is a home folder, a depot and a project.
type rig struct {
	*testing.T
	base, home, dir string
	depot           *Depot
	access          Access
	children        int
}

const (
	commitAll = "git add -A; git commit -qm change; "
	// lines makes a file in which edits of lines 1, 5 and 9 do not conflict.
	lines = "seq 9 >"
)

// newRig runs a script in a new repository.
func newRig(t *testing.T, script string) *rig {
	t.Parallel()
	return rigIn(t, t.TempDir(), script)
}

func rigIn(t *testing.T, base, script string) *rig {
	r := &rig{T: t, base: base, home: filepath.Join(base, "home"), dir: filepath.Join(base, "project")}
	r.access.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home, "GIT_CONFIG_NOSYSTEM=1"}
	r.access.Confined = func(command proc.Command) (proc.Process, error) {
		command.Env = slices.Concat(r.access.Env, []string{"CONFINED=1"}, command.Env)
		return proc.Start(command)
	}
	r.must(files.WriteText("[user]\nname = User\nemail = user@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n", r.home, ".gitconfig"))
	r.must(os.Mkdir(r.dir, 0o755))
	r.restart()
	t.Cleanup(func() { r.depot.Close() })
	r.sh(r.dir, "git init -q --template=; "+script)
	return r
}

// restart stands for a new daemon.
func (r *rig) restart() {
	if r.depot != nil {
		r.depot.Close()
	}
	state := filepath.Join(r.base, "state")
	r.depot = Open(Options{Dir: filepath.Join(state, "git"), Protected: []string{r.home, state}})
	r.access.Hidden = []string{state}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) sh(dir, script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, r.access.Env
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		r.Fatalf("%s: %v\n%s%s", script, err, output, &stderr)
	}
	return string(output)
}

func (r *rig) user(script string) string { r.Helper(); return r.sh(r.dir, script) }

// prints checks a script's output, with its lines joined by spaces.
func (r *rig) prints(dir, script, want string) {
	r.Helper()
	if got := strings.Join(strings.Fields(r.sh(dir, script)), " "); got != want {
		r.Fatalf("%s\n got %q\nwant %q", script, got, want)
	}
}

func (r *rig) same(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("got %q, want %q", got, want)
	}
}

func (r *rig) mentions(sentences []string, words ...string) {
	r.Helper()
	for _, word := range words {
		if !strings.Contains(strings.Join(sentences, "\n"), word) {
			r.Fatalf("%q does not mention %q", sentences, word)
		}
	}
}

func (r *rig) refused(err error, code api.Code, words ...string) {
	r.Helper()
	if !api.Is(err, code) {
		r.Fatalf("got %v, want %s", err, code)
	}
	r.mentions([]string{err.Error()}, words...)
}

// content maps the files outside any .git to their bytes.
func (r *rig) content(dir string) map[string]string {
	found := map[string]string{}
	r.must(filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if name, _ := filepath.Rel(dir, file); err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		} else if err == nil && !entry.IsDir() && entry.Name() != ".git" {
			target, _ := os.Readlink(file)
			found[name] = files.Text(file) + target
		}
		return err
	}))
	return found
}

func (r *rig) holds(dir string, want map[string]string) {
	r.Helper()
	if got := r.content(dir); !maps.Equal(got, want) {
		r.Fatalf("%s\n got %q\nwant %q", dir, got, want)
	}
}

// child is a child with a checkout, or in place.
type child struct {
	*rig
	id, path string
	turns    int
}

func (r *rig) inPlace() *child {
	r.children++
	return &child{rig: r, id: fmt.Sprint("c", r.children), path: r.dir}
}

func (r *rig) checkout() *child { r.Helper(); return r.checkoutFrom("") }

func (r *rig) checkoutFrom(ref string) *child {
	r.Helper()
	c := r.inPlace()
	c.path = filepath.Join(r.base, "state", "work", c.id, "tree")
	_, err := r.depot.Create(r.Context(), r.access, c.id, r.dir, c.path, ref)
	r.must(err)
	return c
}

func (c *child) work() Work { return c.depot.Work(c.id) }

func (c *child) do(script string) string { c.Helper(); return c.sh(c.path, script) }

func (c *child) begin(lineage ...string) {
	c.Helper()
	c.turns++
	c.must(c.work().BeginTurn(c.Context(), c.access, Turn{Number: c.turns, Dir: c.path, Lineage: lineage}))
}

func (c *child) end(written ...string) Changed {
	c.Helper()
	changed, err := c.work().EndTurn(c.Context(), c.access, c.turns, false, written)
	c.must(err)
	return changed
}

func (c *child) turn(script string) Changed {
	c.Helper()
	c.begin()
	c.do(script)
	return c.end()
}

func (c *child) ok(out Outcome, err error) Outcome {
	c.Helper()
	c.must(err)
	return out
}

func (c *child) tryApply() (Outcome, error) {
	return c.work().Apply(c.Context(), c.access, ApplyOptions{})
}

func (c *child) apply(want ...string) Outcome {
	c.Helper()
	out := c.ok(c.tryApply())
	c.same(out.Files, want...)
	return out
}

func (c *child) tryShip(branch string) (Outcome, error) {
	return c.work().Ship(c.Context(), c.access, ShipOptions{Branch: branch, Message: "rest"})
}

func (c *child) ship(branch string) Outcome { c.Helper(); return c.ok(c.tryShip(branch)) }
func (c *child) sync() Outcome              { c.Helper(); return c.ok(c.work().Sync(c.Context(), c.access)) }
func (c *child) redo() Outcome              { c.Helper(); return c.ok(c.work().Redo(c.Context(), c.access)) }

func (c *child) tryUndo(o UndoOptions) (Outcome, error) {
	return c.work().Undo(c.Context(), c.access, o)
}
func (c *child) undo() Outcome { c.Helper(); return c.ok(c.tryUndo(UndoOptions{})) }

func (c *child) diff(turn int) Diff {
	c.Helper()
	diff, err := c.work().Diff(c.Context(), c.access, DiffOptions{Turn: turn})
	c.must(err)
	return diff
}

func (d Diff) paths() (paths []string) {
	for _, file := range d.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

func (c *child) unapplied() Unapplied {
	c.Helper()
	u, err := c.work().Unapplied(c.Context(), c.access)
	c.must(err)
	return u
}

func (c *child) delivered() {
	c.Helper()
	if u := c.unapplied(); u.Any() {
		c.Fatalf("still unapplied: %+v", u)
	}
}
