package engine

import (
	"slices"

	"legate/internal/api"
)

// chargeLocked counts tokens against the child and each ancestor, and stops
// the tree below any whose budget that passes.
func (e *Engine) chargeLocked(c *child, usage *api.Usage) {
	if usage == nil {
		return
	}
	for ; c != nil; c = c.parent {
		if t := c.leaderLocked(); c.Flow != nil && t != nil {
			t.result.TreeUsage = t.result.TreeUsage.Plus(*usage)
		}
		if c.Spent += usage.Tokens(); c.overBudgetLocked() {
			e.haltLocked(c, c.budgetErrorLocked())
			e.haltBelowLocked(c, c.budgetErrorLocked())
		}
	}
}

func (c *child) overBudgetLocked() bool { return c.Budget > 0 && c.Spent > c.Budget }

func (c *child) budgetErrorLocked() error {
	return api.Errorf(api.BudgetExceeded, "child %s and its descendants used %d tokens, past its budget of %d: only whoever started it can have it go on",
		c.ID, c.Spent, c.Budget)
}

// renewBudgets lets work go on at or below c. A spent budget starts afresh for
// a caller above its holder, and refuses one who is covered by it.
func (e *Engine) renewBudgets(who *caller, c *child) ([]api.Notice, error) {
	e.mu.Lock()
	var spent []*child
	for holder := c; holder != nil; holder = holder.parent {
		if !holder.overBudgetLocked() {
			continue
		}
		if who.self != nil && !slices.Contains(holder.Lineage, who.Child) {
			defer e.mu.Unlock()
			return nil, holder.budgetErrorLocked()
		}
		spent = append(spent, holder)
	}
	e.mu.Unlock()

	var notices []api.Notice
	for _, holder := range spent {
		if err := e.store.RenewBudget(holder.Key); err != nil {
			return nil, err
		}
		e.mu.Lock()
		holder.Spent = 0
		e.mu.Unlock()
		notices = append(notices, api.Noticef(api.NoticeBudgetRenewed, "the budget of child %s was spent, and starts afresh at %d tokens", holder.ID, holder.Budget))
	}
	return notices, nil
}
