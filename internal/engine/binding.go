package engine

import "legate/internal/store"

// Binding implements Turn.
func (t *turn) Binding() store.Binding {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	return *t.child.Binding()
}

// UpdateBinding implements Turn.
func (t *turn) UpdateBinding(change func(*store.Binding)) {
	t.engine.mu.Lock()
	defer t.engine.mu.Unlock()
	change(t.child.Binding())
}

// SaveBinding implements Turn.
func (t *turn) SaveBinding(change func(*store.Binding)) {
	t.binding.Lock()
	defer t.binding.Unlock()
	binding := t.Binding()
	if change(&binding); binding != t.Binding() {
		err := t.engine.updateState(t.child, func(s *store.ChildState) { change(s.Binding()) })
		t.engine.report("store binding", t.child.ID, err) // the turn's end stores it again
	}
}

// rebind ends the child's processes, and gives it a new conversation.
func (t *turn) rebind(binding store.Binding) {
	<-t.child.runner.Release(t.child.ID)
	t.rebound, t.runs, t.instead = true, 0, ""
	err := t.engine.updateState(t.child, func(s *store.ChildState) { s.Bindings = append(s.Bindings, binding) })
	t.engine.report("store binding", t.child.ID, err) // the turn's end stores it again
}
