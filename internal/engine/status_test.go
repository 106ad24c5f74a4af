package engine_test

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"legate/internal/api"
)

func TestManyLaunchesAtOnceLoseNothing(t *testing.T) {
	r := newRig(t)
	var launches sync.WaitGroup
	for range 24 {
		launches.Go(func() {
			if _, err := r.try(r.user, api.RunRequest{Task: "!usage 1 0 0"}); err != nil {
				t.Error(err)
			}
		})
	}
	launches.Wait()
	for _, child := range r.children() {
		r.wantDone(r.wait(child))
	}
	r.restart()
	status, err := r.Status(r.user, api.StatusRequest{Cwd: r.dir})
	must(t, err)
	equal(t, "the children", len(status.Children), 24)
	equal(t, "the runs", status.Projects[0].Runs, 24)
	equal(t, "the tokens", status.Projects[0].Usage.Input, 24)
}

func TestStatusShowsAllUnsettledAndPagesTheRest(t *testing.T) {
	r := newRig(t)
	running, older, newer := r.busy(r.user, api.RunRequest{}), r.ask("older"), r.ask("newer")
	page, err := r.Status(r.user, api.StatusRequest{Limit: 1})
	must(t, err)
	equal(t, "the first page", ids(page.Children), running.ID+" "+newer.ID)
	equal(t, "the project's state", page.Projects[0].State, api.Running)
	page, err = r.Status(r.user, api.StatusRequest{Limit: 5, Cursor: page.Cursor})
	must(t, err)
	equal(t, "the second page", ids(page.Children)+page.Cursor, older.ID)
}

func TestStatusFindsRunningAndSettledChildren(t *testing.T) {
	r := newRig(t)
	running, heron, other := r.busy(r.user, api.RunRequest{Task: "a heron"}), r.ask("one heron"), r.ask("a crane")
	r.send(heron.ID, "once more")
	for want, request := range map[string]api.StatusRequest{
		running.ID + " " + heron.ID: {Grep: "Heron"},
		other.ID:                    {Grep: "crane", Project: other.Project},
		running.ID:                  {States: []api.State{api.Running, api.Failed}},
		heron.ID + " " + other.ID:   {States: []api.State{api.Done}, Since: heron.Accepted},
		"":                          {Unapplied: true},
	} {
		status, err := r.Status(r.user, request)
		must(t, err)
		equal(t, "the matches", ids(status.Children), want)
	}
}

func TestReferences(t *testing.T) {
	r := newRig(t)
	named, latest := r.run(api.RunRequest{Task: "x", Name: "shed"}), r.ask("x")
	r.run(api.RunRequest{Task: "x", Name: "shed", Cwd: "../fake"})
	for ref, want := range map[string]string{"shed": named.ID, "last": latest.ID, latest.ID[:5]: latest.ID, strings.ToUpper(named.ID): named.ID} {
		equal(t, ref, r.now(api.Result{ID: ref}).ID, want)
	}
	_, err := r.try(r.user, api.RunRequest{Task: "x", Name: "shed"})
	r.wantRefusal(err, api.InvalidInput, named.ID)
	_, err = r.Child(api.Caller{Dir: r.paths.Config}, api.TurnRef{ID: "shed"})
	r.wantRefusal(err, api.InvalidInput, "could be")
	_, err = r.Child(r.user, api.TurnRef{ID: "nobody"})
	r.wantRefusal(err, api.ChildNotFound, "nobody")
	_, err = r.Child(r.user, api.TurnRef{ID: "shed", Turn: 2})
	r.wantRefusal(err, api.InvalidInput, "no turn 2")
}

func TestWaitForAnyOrForATime(t *testing.T) {
	r := newRig(t)
	slow, quick := r.busy(r.user, api.RunRequest{}), r.ask("x")
	for _, request := range []api.WaitRequest{{Any: true}, {Timeout: api.Duration(10 * time.Millisecond)}} {
		request.Turns = []api.TurnRef{{ID: slow.ID}, {ID: quick.ID}}
		results, err := r.Wait(t.Context(), r.user, request, func(api.Result) {})
		must(t, err)
		equal(t, "the states", results[0].State+" "+results[1].State, "running done")
	}
}

func TestPruneRemovesOnlyOldSettledTrees(t *testing.T) {
	r := newRig(t)
	running, old := r.busy(r.user, api.RunRequest{}), r.ask("x")
	for _, request := range []api.PruneRequest{{OlderThan: api.Duration(time.Hour)}, {DryRun: true}} {
		_, err := r.Prune(t.Context(), request)
		must(t, err)
		equal(t, "the children", len(r.children()), 2)
	}
	pruned, err := r.Prune(t.Context(), api.PruneRequest{})
	must(t, err)
	equal(t, "the removed", strings.Join(pruned.Removed, " "), old.ID)
	equal(t, "the children", ids(r.children()), running.ID)
	_, err = os.Stat(r.paths.Work(old.ID))
	equal(t, "the folder being gone", os.IsNotExist(err), true)
}

func ids(results []api.Result) string {
	var all []string
	for _, result := range results {
		all = append(all, result.ID)
	}
	return strings.Join(all, " ")
}
