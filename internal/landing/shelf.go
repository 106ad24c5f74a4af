package landing

// Shelf returns the folder of git objects that the worktrees of a repository
// borrow from, if they are made for children that have these paths hidden.
func (m *Manager) Shelf(root string, hidden []string) string { return m.depot.Shelf(root, hidden) }
