package engine

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/grant"
	"legate/internal/policy"
	"legate/internal/store"
)

// child is in memory while something holds it: a request, a turn, its process
// or a descendant. Its ID, Key, Grant and runner never change; the engine's mutex
// guards the rest.
type child struct {
	store.Child
	parent *child
	runner Runner
	holds  int
	// turns are the unsettled ones. Only the first, the leader, uses the agent.
	turns []*turn
	// token is set while the child has processes, and halted once they were told to end.
	token  string
	halted bool
	// env is the root caller's, as of the latest turn.
	env      []string
	watchers watchers
	// reviewing lets one caller at a time work out and store where the child's changes are.
	reviewing sync.Mutex

	// admit lets one request at a time add a turn, and
	// spawn one at a time add a child to this root's tree.
	admit, spawn sync.Mutex
	// queue is held while turns are added, or are held after a failure, so that their order stays.
	queue sync.Mutex
}

// hold loads a child and keeps it in memory until release.
func (e *Engine) hold(id string) (*child, error) {
	e.loading.Lock()
	defer e.loading.Unlock()
	return e.load(id, false)
}

// load is hold with loading held. Only a child's creator finds it while it is being created.
func (e *Engine) load(id string, creator bool) (*child, error) {
	e.mu.Lock()
	c, hidden := e.children[id], e.pruning[id] || e.creating[id] && !creator
	if c != nil && !hidden {
		c.holds++
	}
	e.mu.Unlock()
	if hidden {
		return nil, api.Errorf(api.ChildNotFound, "child %s is being created or pruned: try again", id)
	} else if c != nil {
		return c, nil
	}
	stored, err := e.store.Child(id)
	if err != nil {
		return nil, err
	}
	c = &child{Child: stored, runner: e.runnerFor(&stored.Grant), holds: 1}
	if parent := c.Parent(); parent != "" {
		if c.parent, err = e.load(parent, false); err != nil {
			return nil, err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.children[id] = c
	return c, nil
}

// release undoes hold. It does nothing for nil.
func (e *Engine) release(c *child) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.releaseLocked(c)
}

func (e *Engine) releaseLocked(c *child) {
	for ; c != nil; c = c.parent {
		if c.holds--; c.holds > 0 {
			return
		}
		delete(e.children, c.ID)
	}
}

// descendantsLocked returns those in memory, which includes all that are busy.
func (e *Engine) descendantsLocked(c *child) []*child {
	var found []*child
	for _, other := range e.children {
		if slices.Contains(other.Lineage, c.ID) {
			found = append(found, other)
		}
	}
	return found
}

// snapshot returns a copy of the child's record that the caller may keep.
func (e *Engine) snapshot(c *child) *store.Child {
	e.mu.Lock()
	defer e.mu.Unlock()
	record := c.Child
	record.Bindings = slices.Clone(c.Bindings)
	return &record
}

// updateState changes a child's state and stores it. Only the leader may call it,
// or a request that holds admit while there is none.
func (e *Engine) updateState(c *child, change func(*store.ChildState)) error {
	e.mu.Lock()
	change(&c.ChildState)
	e.changedLocked(c)
	e.mu.Unlock()
	return e.store.SaveState(c.Key, e.snapshot(c).ChildState)
}

func (c *child) root() *child {
	for c.parent != nil {
		c = c.parent
	}
	return c
}

// chain returns the grants of the child and its ancestors, nearest first. It is empty for nil.
func (c *child) chain() (grants []*store.Grant) {
	for ; c != nil; c = c.parent {
		grants = append(grants, &c.Grant)
	}
	return grants
}

// settings loads the config of a child's folder.
func (e *Engine) settings(c *child) (*config.Config, error) {
	return grant.Settings(e.Paths, c.parent.chain(), c.Origin)
}

func (c *child) leaderLocked() *turn {
	if len(c.turns) == 0 {
		return nil
	}
	return c.turns[0]
}

// turnLocked returns the numbered turn, if it is unsettled.
func (c *child) turnLocked(number int) *turn {
	if i := slices.IndexFunc(c.turns, func(t *turn) bool { return t.number == number }); i >= 0 {
		return c.turns[i]
	}
	return nil
}

// subject has the root's folder, since a whole tree works inside that or in copies of it.
func (c *child) subject() policy.Subject {
	return policy.Subject{ID: c.ID, Owner: c.Owner, Lineage: c.Lineage, Permission: c.Permission, Dir: c.root().Origin}
}

// describe fills in what a result says of its child.
func describe(result *api.Result, c *store.Child) {
	binding := c.Binding()
	result.ID, result.Name, result.Title, result.Project = c.ID, c.Name, c.Title, c.Project
	result.Parent, result.Owner = c.Parent(), c.Owner
	result.Role, result.Cwd, result.Permission, result.Worktree = c.Role, c.Dir, c.Permission, c.WorktreePath
	result.Agent, result.Model, result.Effort = binding.Agent, binding.ShownModel(), binding.Effort
	result.EnforcedBy, result.ResumeCommand, result.Machine = binding.EnforcedBy, binding.ResumeCommand, binding.Placement.Machine
	result.In, result.Work = c.In, c.Work
	if c.Fork != nil && c.Fork.Source != api.ForkParent {
		result.ForkedFrom = c.Fork.Source
	}
	if c.Flow != nil {
		result.Flow, result.WorkOf = c.Flow.Name, c.WorkOf
	}
	result.TotalUsage = c.Usage.Plus(result.Usage)
	if result.Notices == nil {
		result.Notices = []api.Notice{}
	}
}

// newID returns a short id that no stored child has.
func (e *Engine) newID() (string, error) {
	for {
		id := strings.ToLower(rand.Text()[:6])
		if _, err := e.store.Child(id); api.Is(err, api.ChildNotFound) {
			return id, nil
		} else if err != nil {
			return "", err
		}
	}
}
