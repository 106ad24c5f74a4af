package mcp

import (
	"strings"

	"legate/internal/api"
)

// toolWords replaces the commands and flags in the engine's messages that have a
// tool or parameter. The others stay, for the model to pass on to the user.
var toolWords = strings.NewReplacer(
	"`legate status`", "the status tool",
	"`legate agents`", "the catalog tool", "`legate roles`", "the catalog tool", "`legate skills`", "the catalog tool", "`legate flows`", "the catalog tool",
	"pass --permission", "pass the permission", "with --branch", "with branch", "--worktree", "worktree", "--writable", "writable",
)

// inToolWords returns a copy of the error for a model. It returns nil for nil.
func inToolWords(e *api.Error) *api.Error {
	if e == nil {
		return nil
	}
	reworded := *e
	reworded.Message = toolWords.Replace(e.Message)
	return &reworded
}
