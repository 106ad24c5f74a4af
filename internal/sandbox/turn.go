package sandbox

import (
	"maps"
	"slices"
	"sync"

	"legate/internal/api"
	"legate/internal/files"
)

// Turn gathers what the caller must be told about one turn of a confined
// process. It is safe for concurrent use.
type Turn struct {
	process *Confined
	// withheld names the credentials that the child did not get.
	withheld []string
	// The rest is how things stood at the turn's start. head and stash are set only for a partial checkout.
	stamps      map[string]string
	commitStamp string
	head        head
	stash       string

	mu sync.Mutex
	// blocks maps each remedy to the first thing that it would have opened.
	blocks map[string]string
}

// BeginTurn starts to watch. withheld names the variables that the process did not get.
func (c *Confined) BeginTurn(withheld []string) *Turn {
	t := &Turn{process: c, withheld: withheld, stamps: stamps(c.unheld()), commitStamp: c.commitStamp(), blocks: map[string]string{}}
	if c.partial() {
		t.head, t.stash = c.head(), c.looseRef("refs/stash")
	}
	return t
}

// End returns the turn's notices. texts are the message and the answer.
func (t *Turn) End(texts ...string) []api.Notice {
	c := t.process
	notices := c.exposedNotices()
	if changed := changedSince(t.stamps, c.unheld()); len(changed) > 0 {
		fix := "review that before you run the agent or git yourself"
		if c.request.Mechanism == api.ByLandlock {
			fix += "; to have it guarded, " + getBubblewrap
		}
		notices = append(notices, api.Noticef(api.NoticeGuardedChanged, "%s changed during the turn, and %s cannot guard it: if you did not change it, %s",
			some(changed), c.request.Mechanism, fix))
	}
	if lapsed := c.Lapsed(); len(lapsed) > 0 {
		notices = append(notices, api.Noticef(api.NoticeGuardedChanged,
			"%s was replaced or created while the child ran, so the sandbox did not cover it from then on. The next turn starts a sandbox that does", some(lapsed)))
	}
	mended := append(t.mendCheckout(), t.mendStash()...)
	if len(mended) > 0 { // they say more than git's own errors
		t.forget(c.wholeCheckoutRemedy())
	}
	return slices.Concat(notices, t.blockedNotices(), t.unsignedNotices(), mended, c.keepTempFiles(texts))
}

// Explain says what the output of another of the child's commands ran into, such as its check.
func (c *Confined) Explain(output string, withheld []string) []api.Notice {
	t := &Turn{process: c, withheld: withheld, blocks: map[string]string{}}
	t.Read(output)
	return t.blockedNotices()
}

func (t *Turn) forget(remedy string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.blocks, remedy)
}

func (t *Turn) blockedNotices() []api.Notice {
	t.mu.Lock()
	defer t.mu.Unlock()
	if proxy := t.process.proxy; proxy != nil {
		if hosts := proxy.takeRefused(); len(hosts) > 0 {
			t.blocks["add what it needs to `network` in config.yaml"] = "connect to " + some(hosts)
		}
	}
	var notices []api.Notice
	for _, remedy := range slices.Sorted(maps.Keys(t.blocks)) {
		notices = append(notices, api.Noticef(api.NoticeBlocked, "the sandbox did not let the child %s. To allow that for a new child, %s", t.blocks[remedy], remedy))
	}
	return notices
}

// exposedNotices names the hidden paths that Landlock cannot hide.
func (c *Confined) exposedNotices() []api.Notice {
	exposed := slices.DeleteFunc(slices.Clone(c.layout.Hidden), func(path string) bool { return !files.Inside(path, c.layout.Writable...) })
	if c.request.Mechanism != api.ByLandlock || len(exposed) == 0 {
		return nil
	}
	return []api.Notice{api.Noticef(api.NoticeSandboxGap, "Landlock cannot hide %s, which lies in a writable folder: %s", some(exposed), getBubblewrap)}
}

// some names the first few of a list.
func some(items []string) string { return api.Line(api.Some(items, 3), 600) }

// InPrivateTemp reports whether a write to the path stays in the child's own /tmp.
func (t *Turn) InPrivateTemp(path string) bool { return t.process.layout.inPrivateTemp(path) }
