package api

import (
	"fmt"
	"unicode/utf8"
)

// ToolSetup is the tool under which a turn's log shows legate running worktree_setup.
const ToolSetup = "setup"

// Work says where the changes that a child made are now. It is empty for a
// child that has changed nothing.
type Work string

// The places.
const (
	// WorkUnapplied is in the child's worktree alone.
	WorkUnapplied Work = "unapplied"
	// WorkApplied has reached the caller's files, or a branch.
	WorkApplied   Work = "applied"
	WorkDiscarded Work = "discarded"
	// WorkInPlace was made in the caller's own files, and WorkUndone was taken back from them.
	WorkInPlace Work = "in_place"
	WorkUndone  Work = "undone"
)

// DiffRequest asks for a worktree's unapplied work, or for what a child changed in place.
type DiffRequest struct {
	// Turn, when set, asks for what that turn alone changed, applied or not.
	Turn int `json:"turn,omitempty"`
	// Stat leaves the patch out.
	Stat bool     `json:"stat,omitempty"`
	Env  []string `json:"env,omitempty"`
}

// ApplyRequest brings a child's work into the caller's files, or commits it.
type ApplyRequest struct {
	// Branch gets the child's commits, and none of the caller's files changes.
	Branch string `json:"branch,omitempty"`
	// Commit puts the commits on the current branch, and their changes in its files.
	Commit bool `json:"commit,omitempty"`
	// Message is that of the commit for what the child left uncommitted.
	Message string `json:"message,omitempty"`
	// Version, when set, is that of a diff. If the work has changed since, the request fails with Conflict.
	Version string   `json:"version,omitempty"`
	Env     []string `json:"env,omitempty"`
}

// UndoRequest takes back what a child changed in place, or what apply brought.
type UndoRequest struct {
	// Turn, when set, takes back that turn alone.
	Turn int `json:"turn,omitempty"`
	// Redo takes the latest undo back.
	Redo bool `json:"redo,omitempty"`
	// Include names files to revert although another child may have changed them.
	Include []string `json:"include,omitempty"`
	Env     []string `json:"env,omitempty"`
}

// Changes describes a child's work, or what apply, sync, undo or discard did with it.
type Changes struct {
	ID string `json:"id"`
	// Files are relative to the root of the repository, as in a git patch.
	Files []string `json:"changed_files"`
	// Folder is the one that the command wrote to, if any.
	Folder string `json:"folder,omitempty"`

	// Diff is a git patch. JSON holds only UTF-8, so a patch in any other
	// encoding has U+FFFD here, and its exact bytes in DiffBytes.
	Diff      string `json:"diff,omitempty"`
	DiffBytes []byte `json:"diff_base64,omitempty"`
	// Stats has a row for each of a diff's files, in the order of the patch.
	Stats []FileStat `json:"stats,omitempty"`
	// Version names the work that a diff shows, for ApplyRequest.Version.
	Version string `json:"version,omitempty"`

	// Branch and Commits are what apply committed to, and made there, oldest first.
	// A diff gives the last Branch that the work was put on.
	Branch  string   `json:"branch,omitempty"`
	Commits []Commit `json:"commits,omitempty"`
	// Conflicts are the files that sync left to be resolved in the worktree.
	Conflicts []string `json:"conflicts,omitempty"`
	// Notices tell of refs that were restored or deleted, and of what was left out.
	Notices []Notice `json:"notices,omitempty"`
}

// SetPatch sets Diff, and DiffBytes where Diff cannot hold the patch.
func (c *Changes) SetPatch(patch []byte) {
	if c.Diff, c.DiffBytes = string(patch), nil; !utf8.Valid(patch) {
		c.DiffBytes = patch
	}
}

// Patch returns the exact bytes of the diff.
func (c Changes) Patch() []byte {
	if c.DiffBytes != nil {
		return c.DiffBytes
	}
	return []byte(c.Diff)
}

// FileStat sums up the change to one file.
type FileStat struct {
	Path string `json:"path"`
	// Status is "added", "modified" or "deleted".
	Status string `json:"status"`
	// Added and Deleted count lines. A binary file has none.
	Added   int  `json:"added"`
	Deleted int  `json:"deleted"`
	Binary  bool `json:"binary,omitempty"`
}

// Lines words the counts, as in "+12 -3".
func (s FileStat) Lines() string {
	if s.Binary {
		return "binary"
	}
	return fmt.Sprintf("+%d -%d", s.Added, s.Deleted)
}

// Commit is one that apply made.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}
