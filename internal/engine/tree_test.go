package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
)

func TestDescendantsAreNoWider(t *testing.T) {
	r := newRig(t)
	inner := filepath.Join(r.dir, "inner")
	must(t, os.Mkdir(inner, 0o700))
	must(t, os.Symlink(r.dir, filepath.Join(inner, "up")))
	parent := r.busy(r.user, api.RunRequest{Permission: "readonly", Cwd: inner, Env: append(slices.Clone(r.env), "FROM=root")})

	for _, request := range []api.RunRequest{{Permission: "workspace"}, {Cwd: ".."}, {Cwd: "up"}, {Cwd: r.dir}} {
		request.Task = "x"
		_, err := r.try(as(parent), request)
		r.wantRefusal(err, api.PermissionDenied, "")
	}
	child := r.wait(r.start(as(parent), api.RunRequest{Task: "!env FROM", Role: "implement", Env: []string{"FROM=child"}}))
	equal(t, "the child", child.Parent+" "+string(child.Permission)+" "+child.Cwd+" "+child.Text, parent.ID+" readonly "+inner+" root")
	r.wantNotice(child, api.NoticePermissionLowered, "implement")

	_, err := r.try(as(r.busy(r.user, api.RunRequest{Role: "explore"})), api.RunRequest{Task: "x"})
	r.wantRefusal(err, api.PermissionDenied, "may not delegate")
}

func TestOnlyOwnersDirect(t *testing.T) {
	r := newRig(t)
	host := api.Caller{Owner: "host", Dir: r.dir, Ceiling: api.Full}
	parent, stranger := r.busy(host, api.RunRequest{Permission: "full"}), r.busy(r.user, api.RunRequest{})
	child := r.wait(r.start(as(parent), api.RunRequest{Task: "x"}))
	send := func(who api.Caller, id string) error {
		_, err := r.Send(t.Context(), who, id, api.SendRequest{Message: "x", Env: r.env})
		return err
	}
	r.wantRefusal(send(as(stranger), child.ID), api.NotOwner, "")
	r.wantRefusal(send(as(child), parent.ID), api.NotOwner, "")
	r.wantRefusal(send(host, stranger.ID), api.NotOwner, "")
	r.wantRefusal(send(api.Caller{Owner: "host", Dir: r.dir, Ceiling: api.Workspace}, parent.ID), api.PermissionDenied, "ceiling")
	for _, who := range []api.Caller{r.user, host, as(parent)} {
		must(t, send(who, child.ID))
	}
	for want, who := range map[int]api.Caller{3: r.user, 2: host, 1: as(parent), 0: as(stranger)} {
		status, err := r.Status(who, api.StatusRequest{})
		must(t, err)
		equal(t, "the children seen", len(status.Children), want)
	}
}

func TestHostStaysInItsFolders(t *testing.T) {
	r := newRig(t, "allowed_folders: [~/fake]")
	host := api.Caller{Owner: "host", Dir: r.dir, Ceiling: api.Workspace}
	_, err := r.try(host, api.RunRequest{Task: "x", Cwd: r.paths.Home})
	r.wantRefusal(err, api.PermissionDenied, "allowed_folders")
	r.wantDone(r.wait(r.start(host, api.RunRequest{Task: "x", Cwd: "../fake"})))
}

func TestTreeLimits(t *testing.T) {
	r := newRig(t, "limits: {depth: 2, children_per_tree: 3}")
	root := r.busy(r.user, api.RunRequest{})
	_, err := r.try(as(r.busy(as(root), api.RunRequest{})), api.RunRequest{Task: "x"})
	r.wantRefusal(err, api.LimitExceeded, "limits.depth")
	r.start(as(root), api.RunRequest{Task: "x"})
	_, err = r.try(as(root), api.RunRequest{Task: "x"})
	r.wantRefusal(err, api.LimitExceeded, "limits.children_per_tree")
}

func TestWaitingParentLendsItsSlot(t *testing.T) {
	r := newRig(t, "limits: {concurrent: 1}")
	parent := r.busy(r.user, api.RunRequest{})
	child := r.start(as(parent), api.RunRequest{Task: "below"})
	equal(t, "the child's state", child.State, api.Queued)
	results, err := r.Wait(t.Context(), as(parent), api.WaitRequest{Turns: []api.TurnRef{child.Ref()}}, func(api.Result) {})
	must(t, err)
	r.wantDone(results[0], "below")
	equal(t, "a later child's state", r.start(r.user, api.RunRequest{Task: "x"}).State, api.Queued)
}

func TestStopReachesDescendants(t *testing.T) {
	r := newRig(t)
	root := r.busy(r.user, api.RunRequest{})
	grandchild := r.busy(as(r.busy(as(root), api.RunRequest{})), api.RunRequest{})
	r.stop(root.ID)
	equal(t, "the grandchild", r.now(grandchild).State, api.Stopped)
	equal(t, "the processes", r.processes(), 0)
	equal(t, "a child asked for during the stop", r.wait(r.start(as(root), api.RunRequest{Task: "x"})).State, api.Stopped)
}

func TestBudgetCoversTheTreeAndRenews(t *testing.T) {
	r := newRig(t)
	root := r.busy(r.user, api.RunRequest{MaxTokens: 100})
	r.wantDone(r.wait(r.start(as(root), api.RunRequest{Task: "!usage 60 0 0"})))
	over := r.wait(r.start(as(root), api.RunRequest{Task: "!say so far !usage 60 0 0"}))
	r.wantFailed(over, api.BudgetExceeded)
	equal(t, "the partial answer", strings.TrimSpace(over.Text), "so far")
	r.wantFailed(r.wait(root), api.BudgetExceeded)

	r.restart()
	_, err := r.try(as(root), api.RunRequest{Task: "x"})
	r.wantRefusal(err, api.BudgetExceeded, "120")
	renewed := r.send(root.ID, "!usage 90 0 0")
	r.wantDone(renewed)
	r.wantNotice(renewed, api.NoticeBudgetRenewed, "100")
}

func TestABudgetThatCannotBeCountedHasANotice(t *testing.T) {
	r := newRig(t, "limits: {max_tokens: 1000}")
	r.wantNotice(r.ask("hello"), api.NoticeNotApplied, "reported no tokens")
}

func TestParentsTokenIsNotStoredWithItsMessages(t *testing.T) {
	r := newRig(t)
	parent := r.busy(r.user, api.RunRequest{Task: "!sh echo $LEGATE_TOKEN > token"})
	token, err := os.ReadFile(filepath.Join(r.dir, "token"))
	must(t, err)
	child := r.start(as(parent), api.RunRequest{Task: string(token)})
	_, err = r.Send(t.Context(), as(parent), child.ID, api.SendRequest{Message: string(token)})
	must(t, err)
	turns, err := r.Turns(r.user, child.ID)
	must(t, err)
	equal(t, "the messages", turns[0].Message+turns[1].Message, "[redacted]\n[redacted]\n")
}
