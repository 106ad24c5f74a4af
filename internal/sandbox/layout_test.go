//go:build unix

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/proc"
)

// home is a user's folder, with a repository in src/app.
type home struct {
	testing.TB
	root string
}

func newHome(t testing.TB) home {
	root, err := os.MkdirTemp("", "home") // t.TempDir's name is too long for a socket
	h := home{t, files.Resolve(root)}
	h.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	h.write("src/app/.git/HEAD", "")
	h.write("src/app/.git/config", "")
	h.write("src/other/file", "")
	h.write(".config/legate/config.yaml", "")
	return h
}

func (h home) path(name string) string { return filepath.Join(h.root, name) }

func (h home) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h home) write(name, text string) {
	h.must(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	h.must(os.WriteFile(h.path(name), []byte(text), 0o755))
}

func (h home) link(name, target string) {
	h.must(os.RemoveAll(h.path(name)))
	h.must(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	h.must(os.Symlink(h.path(target), h.path(name)))
}

func (h home) request(level api.Permission, dir string) Request {
	paths := config.Paths{Home: h.root, Config: h.path(".config/legate"), State: h.path(".state/legate")}
	return Request{
		Mechanism: api.ByBubblewrap, Permission: level, Dir: h.path(dir), GitFolder: GitFolder(h.path(dir), paths), Work: paths.Work("c1"), Paths: paths,
		Agent: Agent{Writable: []string{h.path(".agent") + "/"}, Guarded: []string{h.path(".agent/settings.json")}},
	}
}

var anyCommand = proc.Command{Argv: []string{"/bin/sh"}}

// granted returns the writable paths beyond those of every child.
func (h home) granted(r Request) string {
	h.Helper()
	l, err := prepare(r, anyCommand)
	h.must(err)
	return h.show(slices.DeleteFunc(l.Writable, func(path string) bool { return path == r.Work || path == h.path(".agent") }))
}

func (h home) show(paths []string) string {
	return strings.ReplaceAll(strings.Join(paths, " "), h.root+"/", "")
}

func TestWhatIsWritable(t *testing.T) {
	linked := func(h home) {
		h.write("src/app/.git/worktrees/w/gitdir", h.path("src/w/.git")+"\n")
		h.write("src/w/.git", "gitdir: ../app/.git/worktrees/w\r\n")
	}
	for _, test := range []struct {
		name, dir, want string
		arrange         func(home)
	}{
		{"a repository", "src/app", "src/app", func(home) {}},
		{"a folder in it", "src/app/web", "src/app/.git src/app/web", func(h home) { h.write("src/app/web/a", "") }},
		{"a linked worktree", "src/w", "src/app/.git src/w", linked},
		{"a submodule", "src/app/lib", "src/app/.git/modules/lib src/app/lib", func(h home) {
			h.write("src/app/.git/modules/lib/HEAD", "")
			h.write("src/app/lib/.git", "gitdir: ../.git/modules/lib")
		}},
		{"a .git file that points at any folder", "src/other", "src/other", func(h home) { h.write("src/other/.git", "gitdir: ../app") }},
		{"a .git file that claims another's worktree", "src/other", "src/other", func(h home) {
			linked(h)
			h.write("src/other/.git", "gitdir: ../app/.git/worktrees/w")
		}},
		{"a .git link", "src/other", "src/other", func(h home) { h.link("src/other/.git", "src/app/.git") }},
		{"a worktree swapped for a link", ".state/legate/work/c1/tree", "", func(h home) { h.link(".state/legate/work/c1/tree", "src/app") }},
		{"a parent's worktree, below a repository of dotfiles", ".state/legate/work/c0/tree", ".state/legate/work/c0/tree", func(h home) {
			h.write(".git/HEAD", "")
			h.write(".state/legate/work/c0/tree/a", "")
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := newHome(t)
			test.arrange(h)
			if got := h.granted(h.request(api.Workspace, test.dir)); got != test.want {
				t.Errorf("workspace may write %q, want %q", got, test.want)
			}
			if got := h.granted(h.request(api.ReadOnly, test.dir)); got != "" {
				t.Errorf("readonly may write %q", got)
			}
		})
	}
}

func TestCachesAndExtraPaths(t *testing.T) {
	h := newHome(t)
	h.write("bin/npm", "")
	h.write("data/a", "")
	h.write("fast/go/a", "")
	h.link("src/app/.uv", "src/other")
	r := h.request(api.Workspace, "src/app")
	r.Extra = []string{h.path("data"), h.path("absent")}
	r.Env = []string{
		"PATH=" + h.path("bin"), "XDG_CACHE_HOME=" + h.path("cache"), "GOCACHE=" + h.path("fast/go"),
		"UV_CACHE_DIR=" + h.path("src/app/.uv"), "PIP_CACHE_DIR=" + h.path(".config"), "DENO_DIR=" + h.path("src"),
	}
	got := strings.Fields(h.granted(r))
	got = slices.DeleteFunc(got, func(path string) bool { return strings.HasSuffix(path, "node-gyp") }) // its place differs on macOS
	if want := []string{".npm", "data", "fast/go", "src/app"}; !slices.Equal(got, want) {
		t.Errorf("workspace may write %q, want %q", got, want)
	}
	if r.Permission = api.ReadOnly; h.granted(r) != "" {
		t.Errorf("readonly may write %q", h.granted(r))
	}
}

func TestGuards(t *testing.T) {
	h := newHome(t)
	r := h.request(api.Workspace, "src/app")
	r.Agent.Guarded = append(r.Agent.Guarded, h.path(".agent/hooks")+"/", h.path(".agent/NOTES.md"), h.path(".agent/run.sh"), h.path("elsewhere.json"))
	l, err := prepare(r, anyCommand)
	h.must(err)
	if got, want := h.show(l.Guarded), ".agent/NOTES.md .agent/hooks .agent/settings.json src/app/.git/config src/app/.git/hooks"; got != want {
		t.Errorf("guarded %q, want %q", got, want)
	}
	if got := h.show(l.Anchored); got != ".state/legate/work/c1/tmp src/app/.git" {
		t.Errorf("anchored %q", got)
	}
	if got := h.show(l.Unheld); got != ".agent/run.sh src/app/.git/commondir src/app/.git/config.worktree" {
		t.Errorf("only watched: %q", got)
	}
	if text, _ := os.ReadFile(h.path(".agent/settings.json")); string(text) != "{}\n" {
		t.Errorf("the settings that were missing hold %q", text)
	}
}

func TestEverySubmoduleIsGuarded(t *testing.T) {
	h := newHome(t)
	modules := []string{"lib", "third_party/zlib", "third_party/zlib/modules/inner"}
	for _, module := range modules {
		h.write("src/app/.git/modules/"+module+"/config", "")
	}
	l, err := prepare(h.request(api.Workspace, "src/app"), anyCommand)
	h.must(err)
	for _, module := range modules {
		if !slices.Contains(l.Guarded, h.path("src/app/.git/modules/"+module+"/hooks")) {
			t.Errorf("the hooks of %s are not among %s", module, h.show(l.Guarded))
		}
	}
}

func TestAChildCannotDrawTheGuardsAwayFromItsNextStart(t *testing.T) {
	for name, test := range map[string]struct {
		dir     string
		arrange func(home)
	}{
		"by removing HEAD":           {"src/app", func(h home) { h.must(os.Remove(h.path("src/app/.git/HEAD"))) }},
		"with a repository in .git":  {"src/app/.git", func(h home) { h.write("src/app/.git/.git/HEAD", "") }},
		"with a submodule above one": {"src/app", func(h home) { h.write("src/app/.git/modules/vendor/config", "") }},
	} {
		h := newHome(t)
		h.write("src/app/.git/modules/vendor/lib/config", "")
		test.arrange(h)
		l, err := prepare(h.request(api.Workspace, test.dir), anyCommand)
		h.must(err)
		for _, hooks := range []string{"src/app/.git/hooks", "src/app/.git/modules/vendor/lib/hooks"} {
			if !slices.Contains(l.Guarded, h.path(hooks)) {
				t.Errorf("%s: only %s is guarded", name, h.show(l.Guarded))
			}
		}
	}
}

func TestPlanRefuses(t *testing.T) {
	for name, arrange := range map[string]func(home, *Request){
		"the home folder":      func(h home, r *Request) { r.Dir = h.root },
		"the proofs":           func(_ home, r *Request) { r.Extra = []string{r.Paths.Proofs()} },
		"every child's work":   func(_ home, r *Request) { r.Dir = r.Paths.Work("") },
		"the user's roles":     func(h home, r *Request) { r.Dir = h.path(".config/legate/roles") },
		"an agent's state":     func(h home, r *Request) { r.Permission, r.Agent.Writable = api.ReadOnly, []string{h.path(".config")} },
		"a link to the config": func(h home, r *Request) { h.link("data", ".config"); r.Extra = []string{h.path("data")} },
		"a linked config.yaml": func(h home, _ *Request) { h.link(".config/legate/config.yaml", "src/other/file") },
		"a swapped --writable": func(h home, r *Request) { h.link("data", "src/app"); r.Opened = []string{h.path("data")} },
		"a swapped folder":     func(h home, _ *Request) { h.link("src/other", "src/app") },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			r := h.request(api.Workspace, "src/other")
			_, err := Plan(r)
			h.must(err)
			arrange(h, &r)
			if _, err := Plan(r); !api.Is(err, api.PermissionDenied) {
				t.Errorf("got %v", err)
			}
			r.Permission = api.Full
			_, err = Plan(r)
			h.must(err)
		})
	}
}

func TestNoLayoutReachesLegatesFiles(t *testing.T) {
	h := newHome(t)
	h.link("shortcut", ".state")
	parts := rapid.SampledFrom([]string{"src", "app", ".config", ".state", "legate", "work", "c0", "proofs", "shortcut", "."})
	path := rapid.Map(rapid.SliceOfN(parts, 0, 4), func(parts []string) string { return h.path(filepath.Join(parts...)) + "/" })
	rapid.Check(t, func(t *rapid.T) {
		r := h.request(rapid.SampledFrom([]api.Permission{api.ReadOnly, api.Workspace}).Draw(t, "level"), "src/app")
		fields := map[string]func(string){
			"dir": func(p string) { r.Dir = p }, "extra": func(p string) { r.Extra = []string{p} },
			"state": func(p string) { r.Agent.Writable = []string{p} }, "cache": func(p string) { r.Env = []string{"GOCACHE=" + p} },
		}
		fields[rapid.SampledFrom([]string{"dir", "extra", "state", "cache"}).Draw(t, "field")](path.Draw(t, "path"))
		l, _ := prepare(r, anyCommand)
		for _, file := range []string{r.Paths.File(), r.Paths.Proofs(), r.Paths.Records("c1"), r.Paths.Work("c2")} {
			if files.Inside(file, l.Writable...) {
				t.Fatalf("%s is writable through %q", file, l.Writable)
			}
		}
	})
}

func TestChoose(t *testing.T) {
	if got, err := Choose(" Off"); got != api.ByNone || err != nil {
		t.Errorf("off: %q, %v", got, err)
	}
	if _, err := Choose("jail"); !api.Is(err, api.SandboxUnavailable) {
		t.Errorf("an unknown one: %v", err)
	}
	best := api.ByNone
	for _, d := range slices.Backward(Diagnose()) {
		if _, err := Choose(string(d.Mechanism)); (err == nil) != d.Works {
			t.Errorf("%+v, but choosing it gives %v", d, err)
		}
		if d.Works {
			best = d.Mechanism
		}
	}
	if got, _ := Choose("auto"); got != best {
		t.Errorf("auto is %q, want %q", got, best)
	}
}

func TestSeatbeltKeepsPathsOutOfTheProfileAndPutsInnerRulesLast(t *testing.T) {
	const odd = `/a") (allow default) ("`
	inner := proc.Command{Argv: []string{"/bin/agent"}, Env: []string{"KEY=hunter2"}}
	command, err := wrapSeatbelt(inner, layout{
		Writable: []string{odd, "/s/work"}, Anchored: []string{"/a/.git"}, Guarded: []string{"/a/.git/hooks"},
		Hidden: []string{"/s"}, Absent: []string{"/t"}, Shown: []string{"/s/bin"}, Sockets: []string{"/s/sock"},
	})
	want := []string{sandboxExec}
	for i, path := range []string{odd, "/a/.git/hooks", "/s", "/s/bin", "/s/work", "/t", odd, "/s/work", "/a/.git", "/s/sock"} {
		want = append(want, "-D", fmt.Sprintf("P%d=%s", i, path))
	}
	want = append(want, "-p", seatbeltBase+`(allow file-read-data file-write* (subpath (param "P0")))
(deny file-write* (subpath (param "P1")))
(deny file-read-data file-write* (subpath (param "P2")))
(allow file-read-data (subpath (param "P3")))
(allow file-read-data file-write* (subpath (param "P4")))
(deny file-read-data file-write* (subpath (param "P5")))
(deny file-write-unlink (literal (param "P6")))
(deny file-write-unlink (literal (param "P7")))
(deny file-write-unlink (literal (param "P8")))
(allow network-outbound (remote unix-socket (subpath (param "P9"))))
`, proc.Image(), helperArgument)
	if err != nil || !slices.Equal(command.Argv, want) || slices.Contains(command.Env, inner.Env[0]) {
		t.Errorf("got %q with %q, %v", command.Argv, command.Env, err)
	}
}

func FuzzParsePointer(f *testing.F) {
	f.Add("gitdir: ../a\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		if target := parsePointer(text, "gitdir:", "/repo"); target != "" && (!filepath.IsAbs(target) || !strings.HasPrefix(text, "gitdir:")) {
			t.Fatalf("%q points at %q", text, target)
		}
	})
}

func TestResolvingManyPathsAgreesWithResolvingEach(t *testing.T) {
	h := newHome(t)
	h.link("short", "src/app")
	h.link("src/app/up", "src")
	h.link("src/dead", "none")
	part := rapid.SampledFrom([]string{"src", "app", "short", "up", "dead", "none", "other", "file"})
	path := rapid.Map(rapid.SliceOfN(part, 0, 5), func(parts []string) string { return h.path(filepath.Join(parts...)) })
	rapid.Check(t, func(t *rapid.T) {
		paths := rapid.SliceOfN(path, 1, 5).Draw(t, "paths")
		for i, got := range resolveAll(paths) {
			if want := files.Resolve(paths[i]); got != want {
				t.Fatalf("%s gives %s, want %s", paths[i], got, want)
			}
		}
	})
}

func TestGapsThatDependOnTheChild(t *testing.T) {
	r := newHome(t).request(api.Workspace, "src/app")
	r.Mechanism = mechanisms()[0].name
	for _, r.Agent.Undivided = range []bool{false, true} {
		if said := fmt.Sprint(Policy{r}.Gaps()); strings.Contains(said, "other conversations") != r.Agent.Undivided {
			t.Errorf("with %+v, the gaps are %s", r.Agent, said)
		}
	}
}
