package engine

import (
	"cmp"
	"slices"
	"strconv"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/store"
)

const (
	defaultPage = 50
	maxPage     = 10_000
)

// Child describes the numbered turn, or else the one at work, or else the latest.
func (e *Engine) Child(claimed api.Caller, ref api.TurnRef) (api.Result, error) {
	return withChild(e, claimed, ref.ID, func(_ *caller, c *child) (api.Result, error) { return e.result(c, ref.Turn) })
}

func (e *Engine) result(c *child, number int) (api.Result, error) {
	e.mu.Lock()
	if leader := c.leaderLocked(); number == 0 && leader != nil {
		number = leader.number
	}
	number = cmp.Or(number, c.Turns)
	result, inMemory := c.resultLocked(number)
	latest := c.Turns
	e.mu.Unlock()
	switch {
	case inMemory:
		return result, nil
	case number < 1 || number > latest:
		return result, api.Errorf(api.InvalidInput, "child %s has no turn %d: its turns are 1 to %d", c.ID, number, latest)
	}
	turn, err := e.store.Turn(c.Key, number)
	return turn.Result, err
}

// resultLocked returns a turn's result if memory knows it better than the store.
func (c *child) resultLocked(number int) (api.Result, bool) {
	if t := c.turnLocked(number); t != nil {
		return t.snapshotLocked(), true
	}
	return api.Result{}, false
}

// Turns returns a child's conversation, oldest first.
func (e *Engine) Turns(claimed api.Caller, ref string) ([]api.Turn, error) {
	return withChild(e, claimed, ref, func(_ *caller, c *child) ([]api.Turn, error) {
		latest := e.snapshot(c).Turns
		turns, err := e.store.Turns(c.Key)
		turns = turns[:min(len(turns), latest)] // a later one is stored, and may not be queued yet
		for i := 0; err == nil && i < len(turns); i++ {
			if turns[i].Message = api.Cut(turns[i].Message, api.MaxText); !turns[i].State.Settled() {
				turns[i].Result, err = e.result(c, turns[i].Turn)
			}
		}
		return turns, err
	})
}

// Status lists the caller's unsettled children and a page of the others, by last activity, with totals.
func (e *Engine) Status(claimed api.Caller, request api.StatusRequest) (status api.Status, err error) {
	if err := e.store.InPlace(); err != nil {
		return status, err
	}
	who, err := e.recognise(claimed)
	if err != nil {
		return status, err
	}
	defer e.release(who.self)
	scope := who.scope()
	if request.All {
		scope.Owner = ""
	}
	if scope.Project = cmp.Or(request.Project, scope.Project); request.Cwd != "" && who.self == nil {
		dir, err := who.Folder(request.Cwd)
		if err != nil {
			return status, err
		}
		scope.Project = files.RepoRoot(dir)
	}
	before, err := strconv.ParseInt(cmp.Or(request.Cursor, "0"), 10, 64)
	limit := cmp.Or(request.Limit, defaultPage)
	if err != nil || limit < 0 || limit > maxPage {
		return status, api.Errorf(api.InvalidInput, "give a limit from 1 to %d, and a cursor as the last page gave it", maxPage)
	}

	if len(request.Grep) > api.MaxGrep {
		return status, api.Errorf(api.InvalidInput, "a search takes at most %d bytes: give a few of the words", api.MaxGrep)
	}

	busy := e.busy(scope)
	filter := store.Filter{Words: request.Grep, Since: request.Since, States: request.States, Unapplied: request.Unapplied, TopLevel: request.TopLevel}
	listed, err := e.store.List(scope, filter, before, limit+len(busy)+1)
	if err != nil {
		return status, err
	}
	listed = slices.DeleteFunc(listed, func(l store.Listed) bool { _, isBusy := busy[l.Key]; return isBusy })
	if len(listed) > limit {
		listed = listed[:limit]
		status.Cursor = strconv.FormatInt(listed[limit-1].Activity, 10)
	}
	if before == 0 {
		active, err := e.matching(busy, request)
		if err != nil {
			return status, err
		}
		listed = append(active, listed...)
	}
	status.Children, status.Projects = make([]api.Result, len(listed)), []api.Project{}
	for i, l := range listed {
		status.Children[i] = l.Result
		status.Children[i].Text, status.Children[i].Output = "", nil
	}
	if who.self == nil {
		status.Projects, status.Usage, err = e.store.Totals(scope.Project)
		status.Projects = addActivity(status.Projects, busy)
	}
	return status, err
}

// matching returns the busy children that the request selects, the latest turn first.
// They are active now, whatever Since says.
func (e *Engine) matching(busy map[int64]api.Result, request api.StatusRequest) ([]store.Listed, error) {
	var keys []int64
	for key, result := range busy {
		if (request.States == nil || slices.Contains(request.States, result.State)) && (!request.TopLevel || result.Parent == "") {
			keys = append(keys, key)
		}
	}
	if keys != nil && (request.Grep != "" || request.Unapplied) {
		found, err := e.store.List(store.Scope{}, store.Filter{Words: request.Grep, Unapplied: request.Unapplied, Keys: keys}, 0, len(keys))
		if err != nil {
			return nil, err
		}
		keys = keys[:0]
		for _, l := range found {
			keys = append(keys, l.Key)
		}
	}
	var listed []store.Listed
	for _, key := range keys {
		listed = append(listed, store.Listed{Key: key, Result: busy[key]})
	}
	slices.SortFunc(listed, func(a, b store.Listed) int { return cmp.Or(b.Accepted.Compare(a.Accepted), cmp.Compare(b.Key, a.Key)) })
	return listed, nil
}

// busy returns, by key, the children in scope that the store does not show as they stand.
func (e *Engine) busy(scope store.Scope) map[int64]api.Result {
	e.mu.Lock()
	defer e.mu.Unlock()
	busy := map[int64]api.Result{}
	for _, c := range e.children {
		number := c.Turns
		if leader := c.leaderLocked(); leader != nil {
			number = leader.number
		}
		if result, inMemory := c.resultLocked(number); inMemory && scope.Holds(&c.Grant) {
			busy[c.Key] = result
		}
	}
	return busy
}

// addActivity adds the unsettled turns to the totals, and puts their projects first.
func addActivity(projects []api.Project, busy map[int64]api.Result) []api.Project {
	for _, result := range busy {
		if result.State.Settled() {
			continue
		}
		i := slices.IndexFunc(projects, func(p api.Project) bool { return p.Path == result.Project })
		if i < 0 {
			i, projects = len(projects), append(projects, api.Project{Path: result.Project})
		}
		p := &projects[i]
		p.Running, p.Usage = p.Running+1, p.Usage.Plus(result.Usage)
		if p.State != api.Asking {
			if p.State = api.Running; result.State == api.Asking {
				p.State = api.Asking
			}
		}
		if result.Accepted.After(p.LastActive) {
			p.LastActive = result.Accepted
		}
	}
	slices.SortStableFunc(projects, func(a, b api.Project) int {
		return cmp.Or(min(b.Running, 1)-min(a.Running, 1), b.LastActive.Compare(a.LastActive))
	})
	return projects
}
