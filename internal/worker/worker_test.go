package worker

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/files"
	"legate/internal/fleet"
)

func newWorker(home, name string) *worker {
	return &worker{Options: Options{Name: name, Paths: config.Paths{Home: home, Config: home, State: filepath.Join(home, "state")}}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestANameHasOneWorkerAndOneLastingID(t *testing.T) {
	home := t.TempDir()
	first := newWorker(home, "box")
	unlock, err := first.claimState()
	must(t, err)
	for _, name := range []string{"box", "../box", "a/b"} {
		if _, err := newWorker(home, name).claimState(); !api.Is(err, api.InvalidInput) {
			t.Errorf("the name %q gave %v", name, err)
		}
	}
	unlock()

	var later []*worker
	for _, name := range []string{"box", "", ""} {
		w := newWorker(home, name)
		unlock, err := w.claimState()
		must(t, err)
		defer unlock()
		later = append(later, w)
	}
	if later[0].offer.ID != first.offer.ID {
		t.Errorf("a restart changed the id from %q to %q", first.offer.ID, later[0].offer.ID)
	}
	if one, two := later[1].offer, later[2].offer; two.Name != one.Name+"-2" || two.ID == one.ID {
		t.Errorf("two unnamed workers are %+v and %+v", one.Identity, two.Identity)
	}
}

func TestAJobCannotNameAFolderOutsideTheState(t *testing.T) {
	if _, err := newWorker(t.TempDir(), "box").project("../../outside"); !api.Is(err, api.InvalidInput) {
		t.Errorf("got %v", err)
	}
}

func TestTheOfferHasTheDefaultAgentFirstAndNoPaths(t *testing.T) {
	home := t.TempDir()
	w := newWorker(home, "box")
	w.Labels, w.Env = []string{" gpu ", ""}, []string{"PATH=" + home}
	if err := w.describe(); !api.Is(err, api.AgentUnavailable) {
		t.Fatalf("with no agent it gave %v", err)
	}
	for _, program := range []string{"claude", "codex"} {
		must(t, files.Replace(filepath.Join(home, program), []byte("#!/bin/sh\n"), 0o700))
	}
	must(t, os.WriteFile(w.Paths.File(), []byte("default_agent: codex\nlimits: {concurrent: 3}\n"), 0o600))
	if err := w.describe(); err == nil || !strings.Contains(err.Error(), "git") {
		t.Fatalf("with no git it gave %v", err)
	}
	must(t, files.Replace(filepath.Join(home, "git"), []byte("#!/bin/sh\n"), 0o700))
	must(t, w.describe())
	offer := w.offer
	if len(offer.Agents) != 2 || offer.Agents[0].Name != "codex" || offer.Agents[0].Path != "" ||
		offer.Slots != 3 || offer.Ceiling != api.Workspace || !slices.Equal(offer.Labels, []string{"gpu"}) {
		t.Errorf("the offer is %+v", offer)
	}
}

func TestAGuestNeitherDelegatesNorMovesOn(t *testing.T) {
	if guest := guestOf(&fleet.NewChild{Role: api.Role{Delegate: true, On: "other"}}); guest.Role.Delegate || guest.Role.On != "" {
		t.Errorf("the guest's role is %+v", guest.Role)
	}
}

func TestSlotsAreAwaitedWithoutBeingTaken(t *testing.T) {
	s := newSlots(1)
	if !s.await(t.Context()) || !s.take() || s.take() {
		t.Fatal("one slot was not taken exactly once")
	}
	freed := make(chan bool)
	go func() { freed <- s.await(t.Context()) }()
	s.give()
	if !<-freed || s.busy() != 0 {
		t.Errorf("after the wait, %d slots are busy", s.busy())
	}
	ended, cancel := context.WithCancel(t.Context())
	if cancel(); s.await(ended) {
		t.Error("a wait outlived its context")
	}
}
