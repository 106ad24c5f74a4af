package engine_test

import "testing"

func TestWarmProcessesAreBounded(t *testing.T) {
	r := newRig(t, "limits: {warm: 1}")
	first, second := r.ask("first !pid"), r.ask("!pid")
	r.until("the release", func() bool { return r.processes() == 1 })
	equal(t, "the warm process", r.send(second.ID, "!pid").Text, second.Text)
	r.wantDone(r.send(first.ID, "!history"), "first")
}

func TestIdleProcessesAreReleased(t *testing.T) {
	r := newRig(t, "limits: {idle_timeout: 100ms}")
	first := r.ask("first")
	r.until("the release", func() bool { return r.processes() == 0 })
	r.wantDone(r.send(first.ID, "!history"), "first")
}
