//go:build e2e && linux

package chaos

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
)

// The world is one that a calm run left. Each fault is planted in its files or processes, and stays.
func TestCheckerFindsEachPlantedFault(t *testing.T) {
	s := newStorm(t)
	c, project := s.newCaller(0), s.shared()
	c.random = rand.New(rand.NewPCG(1, 1))
	project.save(sharedFile)
	must(t, project.commit())
	applied := c.tell(plot{"applied", func(s *story) { s.run("--worktree"); s.apply(); s.send("More.") }})
	shipped := c.tell(plot{"shipped", func(s *story) {
		s.run("--worktree")
		s.applyAfter(s.commitDrafts, "--branch", s.name)
		s.branch = s.name
	}})
	if t.Failed() {
		return
	}
	s.atRest()
	daemon := s.DaemonPID()
	violations := func() string { return strings.Join(s.violations(s.holdingsOf(daemon), s.record()), "\n") }
	if found := violations(); found != "" {
		t.Fatalf("with nothing planted, the checker finds:\n%s", found)
	}

	shell := func(dir, script string) func() {
		return func() {
			if output, err := s.execute(dir, "sh", "-ec", script); err != nil {
				t.Fatalf("%s: %v\n%s", script, err, output)
			}
		}
	}
	orphan := s.Command("sleep", "3600")
	for _, fault := range []struct {
		want  string
		plant func()
	}{
		{"is lost from shared.txt", shell(project.dir, "sed -i /user-/d shared.txt")},
		{"is lost from main", shell(project.dir, "git reset --quiet --soft HEAD~")},
		{"was left in the user's folder", shell(project.dir, "mkdir .staged")},
		{"work is damaged (its line is there 1 times, and its file holds \"\") in the user's files", shell(project.dir, "rm made/"+applied.name)},
		{"work is missing in its branch", shell(project.dir, "git branch --delete --force "+shipped.name)},
		{"in its checkout", shell(applied.checkout, "sed -i /work-/d shared.txt")},
		{"it is done, and its check fails", shell(shipped.checkout, "touch broken-"+shipped.name)},
		{"was delivered 2 times", shell(s.Dir, "grep More. "+s.ledger+" | tail -n 1 | tee -a "+s.ledger)},
		{"was dropped", shell(s.Dir, "sed -i /More./d "+s.ledger)},
		{"belongs to no child", func() { must(t, os.CopyFS(filepath.Join(s.Paths.Work("nobody"), "tree"), os.DirFS(applied.checkout))) }},
		{"processes leaked: " + orphan.String(), func() { must(t, orphan.Start()) }},
		{"can no longer commit", shell(project.dir, "touch .git/index.lock")},
	} {
		before := violations()
		fault.plant()
		if after := violations(); strings.Contains(before, fault.want) || !strings.Contains(after, fault.want) {
			t.Errorf("want %q to be new. Before:\n%s\nAfter:\n%s", fault.want, before, after)
		}
	}
	_, _ = orphan.Process.Kill(), orphan.Wait()
}

// These faults lie between the store and what a caller was told.
func TestAuditFindsEachBrokenPromise(t *testing.T) {
	const mark = "turn-7."
	for want, spoil := range map[string]func(*record){
		"":                   func(*record) {},
		"and lost":           func(r *record) { r.stored, r.delivered = nil, nil },
		"was not stored":     func(r *record) { r.stored, r.heard = nil, nil },
		"stored twice":       func(r *record) { r.stored = append(r.stored, r.stored[0]) },
		"left running":       func(r *record) { r.stored[0].State = api.Running },
		"no fault explains":  func(r *record) { r.stored[0].State = api.Stopped },
		"its check failed":   func(r *record) { r.stored[0].Check = &api.Check{} },
		"without its answer": func(r *record) { r.stored[0].Text = "turn-6." },
		"reported failed":    func(r *record) { r.heard[0].State = api.Failed },
		"and yet stored":     func(r *record) { r.heard[0].Result = api.Result{Error: api.Errorf(api.Internal, "no space")} },
	} {
		result := api.Result{ID: "abc", Turn: 1, State: api.Done, Text: mark}
		r := record{heard: []report{{result, mark}}, stored: []api.Turn{{Message: mark, Result: result}}, delivered: map[string]int{mark: 1}}
		spoil(&r)
		if got := strings.Join(r.audit(), "; "); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("the audit found %q, want %q", got, want)
		}
	}
}
