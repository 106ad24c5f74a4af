package policy

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"legate/internal/api"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

var (
	levels   = rapid.SampledFrom([]api.Permission{api.ReadOnly, api.Workspace, api.Full})
	patterns = rapid.SampledFrom(append([]string{"*", "web_*", "mcp__*", "mcp__a__*", "mcp__a__x", "mcp__*__x", "g*"}, api.StandardTools...))
	allTools = append([]string{"mcp__a__x", "mcp__a__y", "mcp__b__x"}, api.StandardTools...)
	folders  = rapid.SampledFrom([]string{"/", "/p", "/p/a", "/p/a/b", "/p/ab", "/q"})
)

func drawRole(t *rapid.T) api.Role {
	role := api.Role{Permission: levels.Draw(t, "level"), DeniedTools: rapid.SliceOfN(patterns, 0, 1).Draw(t, "deny")}
	if rapid.Bool().Draw(t, "listed") {
		role.Tools = rapid.SliceOfN(patterns, 1, 6).Draw(t, "allow")
	}
	return role
}

func TestNoSequenceOfCallsWidensADescendant(t *testing.T) {
	type node struct {
		Authority
		Subject
		above []*node
	}
	rapid.Check(t, func(t *rapid.T) {
		host := &node{Authority: Authority{Owner: "host", Ceiling: levels.Draw(t, "ceiling"), Folders: []string{"/p"}}}
		nodes := []*node{host}
		for i := range 20 {
			caller, dir := rapid.SampledFrom(nodes).Draw(t, "caller"), folders.Draw(t, "dir")
			rights, err := caller.Narrow(drawRole(t), rapid.OneOf(rapid.Just(api.Permission("")), levels).Draw(t, "asked"))
			if err != nil || caller.Admits(dir) != nil {
				continue
			}
			id := string(rune('a' + i))
			child := &node{
				Authority: Authority{Child: id, Ceiling: rights.Permission, Tools: rights.Tools, Folders: []string{dir}},
				Subject:   Subject{ID: id, Owner: "host", Lineage: append(slices.Clone(caller.Lineage), caller.ID), Permission: rights.Permission, Dir: dir},
				above:     append(slices.Clone(caller.above), caller),
			}
			nodes = append(nodes, child)
			for _, ancestor := range child.above {
				gained := slices.ContainsFunc(allTools, func(tool string) bool { return child.Tools.Has(tool) && !ancestor.Tools.Has(tool) })
				if gained || child.Ceiling.Exceeds(ancestor.Ceiling) || !strings.HasPrefix(dir+"/", ancestor.Folders[0]+"/") {
					t.Fatalf("%+v is wider than %+v", child.Authority, ancestor.Authority)
				}
			}
			for _, other := range nodes {
				if directs := other.Directs(child.Subject) == nil; directs != slices.Contains(child.above, other) {
					t.Fatalf("%q directing %q is %t", other.ID, id, directs)
				}
			}
		}
	})
}

func TestNarrowingIsNeverSilent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		role, outer := drawRole(t), drawRole(t)
		rights, err := Authority{Ceiling: outer.Permission, Tools: outer.ToolSet()}.Narrow(role, "")
		if err != nil {
			return
		}
		lost := slices.ContainsFunc(api.StandardTools, func(tool string) bool { return role.ToolSet().Has(tool) && !rights.Tools.Has(tool) })
		if (lost || rights.Permission != role.Permission) && len(rights.Notices) == 0 {
			t.Fatalf("%+v became %+v without a notice", role, rights)
		}
	})
}

func TestApprovals(t *testing.T) {
	inside, outside := []string{filepath.FromSlash("/p/a")}, []string{filepath.FromSlash("/p/a"), filepath.FromSlash("/pa")}
	workspace := Bounds{Permission: api.Workspace, Writable: []string{filepath.FromSlash("/p")}}
	readOnly, confined := Bounds{Permission: api.ReadOnly}, Bounds{Permission: api.ReadOnly, Confined: true}
	listed := Bounds{Permission: api.Full, Tools: api.ToolSet{Allow: []string{"read"}}}
	for _, c := range []struct {
		bounds  Bounds
		request Request
		want    bool
	}{
		{workspace, Request{Tool: "edit", Paths: inside}, true},
		{workspace, Request{Tool: "edit", Paths: outside}, false},
		{workspace, Request{Tool: "bash"}, true},
		{workspace, Request{Tool: "bash", Escalates: true}, false},
		{readOnly, Request{Tool: "read"}, true},
		{readOnly, Request{Tool: "bash"}, false},
		{readOnly, Request{Tool: "unheard-of"}, false},
		{confined, Request{Tool: "bash"}, true},
		{confined, Request{Tool: "write"}, false},
		{confined, Request{Tool: "edit", Paths: inside}, false},
		{Bounds{Permission: api.Full}, Request{Tool: "bash", Escalates: true}, true},
		{listed, Request{Tool: "bash"}, false},
		{listed, Request{Tool: "mcp__other__x"}, false},
		{listed, Request{Tool: "mcp__legate__delegate"}, true},
	} {
		if got := c.bounds.Approves(c.request); got != c.want {
			t.Errorf("%+v approves %+v: %t", c.bounds, c.request, got)
		}
	}
}

func TestFindSecretsSparesOrdinaryValues(t *testing.T) {
	env := []string{"MY_KEY=short-key", "GH_TOKEN=ghp_0123456789", "POSTGRES_PASSWORD=postgres", "SSH_KEY=" + t.TempDir(), "EDITOR=a-long-ordinary-value"}
	if got := FindSecrets(env, []string{"MY_KEY"}); !slices.Equal(got, Secrets{"ghp_0123456789", "short-key"}) {
		t.Errorf("got %v", got)
	}
}

func TestSecretSplitAnywhereIsStillRedacted(t *testing.T) {
	secrets := Secrets{"sk-abcabd123", "sk-xyz789"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(append([]string{"sk-", "sk-abc", "s", " "}, secrets...))).Draw(t, "words"), "")
		var out, held, safe string
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			safe, held = secrets.RedactPiece(held + rest[:n])
			out, rest = out+safe, rest[n:]
		}
		if want := secrets.Redact(text); out+held != want {
			t.Fatalf("got %q, want %q", out+held, want)
		}
	})
}

func TestRetries(t *testing.T) {
	now := time.Now()
	limit := func(wait time.Duration) *api.Error { return &api.Error{Code: api.RateLimited, RetryAt: now.Add(wait)} }
	for _, c := range []struct {
		failure *api.Error
		retries int
		want    bool
	}{
		{&api.Error{Code: api.Network}, 1, true},
		{&api.Error{Code: api.Network}, 2, false},
		{limit(5 * time.Second), 0, true},
		{limit(time.Hour), 0, false},
		{&api.Error{Code: api.RateLimited}, 0, false},
		{&api.Error{Code: api.AgentExited}, 0, false},
	} {
		if _, got := RetryAfter(c.failure, c.retries, now); got != c.want {
			t.Errorf("retrying %+v after %d retries: %t", c.failure, c.retries, got)
		}
	}
	brief, long := Streak{Count: 3, Since: now}, Streak{Count: 1, Since: now.Add(-2 * ShortWait)}
	got := []bool{brief.Hopeless(limit(0), false, now), brief.Hopeless(limit(0), true, now), long.Hopeless(limit(0), false, now), brief.Hopeless(limit(time.Hour), false, now)}
	if !slices.Equal(got, []bool{false, true, true, true}) {
		t.Errorf("giving up on an agent's own retries: %v", got)
	}
}
