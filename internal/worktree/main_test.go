package worktree

import (
	"testing"

	"legate/internal/proc"
)

func TestMain(m *testing.M) {
	proc.RunKeeper()
	m.Run()
}
