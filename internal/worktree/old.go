package worktree

import "legate/internal/worktree/old"

// The interface that the engine uses until it has moved to the Depot.
type (
	// Tree is a child's checkout.
	Tree = old.Tree
	// Snapshot names a checkout's contents.
	Snapshot = old.Snapshot
	// Mirror holds the objects that another machine has sent.
	Mirror = old.Mirror
)

// Their functions.
var (
	Create       = old.Create
	ChangedSince = old.ChangedSince
	Weigh        = old.Weigh
)
