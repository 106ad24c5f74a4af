package api

import (
	"cmp"
	"encoding/json"
	"time"
)

// State is where a turn stands.
type State string

// The states.
const (
	Queued  State = "queued"
	Running State = "running"
	Asking  State = "asking"
	Done    State = "done"
	Failed  State = "failed"
	Stopped State = "stopped"
)

// Settled reports whether the turn has its outcome.
func (s State) Settled() bool { return s == Done || s == Failed || s == Stopped }

// StopReason says why a turn ended.
type StopReason string

// The stop reasons. Only EndTurn can be Done.
const (
	EndTurn     StopReason = "end_turn"
	MaxTokens   StopReason = "max_tokens"
	Refused     StopReason = "refusal"
	Aborted     StopReason = "aborted"
	StopOnError StopReason = "error"
)

// Usage counts tokens. Input excludes Cached.
type Usage struct {
	Input   int64   `json:"input"`
	Cached  int64   `json:"cached"`
	Output  int64   `json:"output"`
	CostUSD float64 `json:"cost_usd,omitempty"`
}

// Plus returns the sum of u and other.
func (u Usage) Plus(other Usage) Usage {
	return Usage{u.Input + other.Input, u.Cached + other.Cached, u.Output + other.Output, u.CostUSD + other.CostUSD}
}

// Tokens is the figure that budgets count: input, cached and output together.
func (u Usage) Tokens() int64 { return u.Input + u.Cached + u.Output }

// Result describes one turn of a child, settled or not.
type Result struct {
	ID         string     `json:"id"`
	Turn       int        `json:"turn"`
	State      State      `json:"state"`
	StopReason StopReason `json:"stop_reason,omitempty"`
	// Text is the final answer. Past MaxText it is cut, and TextPath holds the whole.
	Text       string     `json:"text"`
	TextPath   string     `json:"text_path,omitempty"`
	Agent      string     `json:"agent"`
	Model      string     `json:"model"`
	Effort     string     `json:"effort,omitempty"`
	Role       string     `json:"role"`
	Cwd        string     `json:"cwd"`
	Permission Permission `json:"permission"`
	EnforcedBy Enforcer   `json:"enforced_by"`
	// Usage is this turn's alone.
	Usage   Usage    `json:"usage"`
	Notices []Notice `json:"notices"`

	Error *Error `json:"error,omitempty"`
	// Next says what to do about a turn that failed or was stopped.
	Next         string          `json:"next,omitempty"`
	Step         string          `json:"step,omitempty"`
	Trail        []string        `json:"trail,omitempty"`
	Question     string          `json:"question,omitempty"`
	QuestionID   string          `json:"question_id,omitempty"`
	Denied       []string        `json:"denied,omitempty"`
	ChangedFiles []string        `json:"changed_files,omitempty"`
	Output       json.RawMessage `json:"output,omitempty"`
	Check        *Check          `json:"check,omitempty"`
	// Undelivered is set when the agent never got the turn's message.
	Undelivered bool `json:"undelivered,omitempty"`
	// Resumable is set while resume would take the turn up, and Held while a message of it waits for that or for the next send.
	Resumable bool `json:"resumable,omitempty"`
	Held      bool `json:"held,omitempty"`

	Name       string `json:"name,omitempty"`
	Parent     string `json:"parent,omitempty"`
	ForkedFrom string `json:"forked_from,omitempty"`
	Owner      string `json:"owner,omitempty"`
	Project    string `json:"project,omitempty"`
	// Title is the start of the child's task.
	Title string `json:"title,omitempty"`
	// Worktree is the child's own checkout, until it is discarded.
	Worktree string `json:"worktree,omitempty"`
	// In is the child in whose worktree this one works.
	In string `json:"in,omitempty"`
	// Work says where the child's changes are now, whichever turn made them.
	Work Work `json:"work,omitempty"`
	// Flow is set for a flow, to its name. WorkOf is the child whose work it returned.
	Flow   string `json:"flow,omitempty"`
	WorkOf string `json:"work_of,omitempty"`
	// Machine names the worker that holds the conversation.
	Machine string `json:"machine,omitempty"`
	// ResumeCommand opens the conversation in the agent's own CLI.
	ResumeCommand string `json:"resume_command,omitempty"`
	// TreeUsage sums all turns of a flow's descendants, up to the end of this turn.
	TreeUsage Usage `json:"tree_usage,omitzero"`
	// TotalUsage sums all of the child's turns.
	TotalUsage Usage     `json:"total_usage,omitzero"`
	Accepted   time.Time `json:"accepted_at,omitzero"`
	Started    time.Time `json:"started_at,omitzero"`
	Ended      time.Time `json:"ended_at,omitzero"`
}

// Spent is what to show as the cost of the turn: for a flow, that of its tree.
func (r Result) Spent() Usage { return cmp.Or(r.TreeUsage, r.Usage) }

// Ref names the result's turn.
func (r Result) Ref() TurnRef { return TurnRef{ID: r.ID, Turn: r.Turn} }

// Turn is a message with its result.
type Turn struct {
	// Message is cut like an answer.
	Message string `json:"message"`
	Result
}

// Status lists children, newest first and without their answers, and totals.
type Status struct {
	Children []Result  `json:"children"`
	Projects []Project `json:"projects"`
	// Usage has a row for each project, agent and role that occur together.
	Usage []UsageRow `json:"usage,omitempty"`
	// Cursor, when set, fetches the next page.
	Cursor string `json:"cursor,omitempty"`
}

// Project sums the work in one repository or folder.
type Project struct {
	Path string `json:"path"`
	// State is Asking or Running while any child is, else LastState.
	State      State     `json:"state"`
	Running    int       `json:"running"`
	Runs       int64     `json:"runs"`
	LastID     string    `json:"last_id,omitempty"`
	LastState  State     `json:"last_state,omitempty"`
	LastActive time.Time `json:"last_active,omitzero"`
	Usage      Usage     `json:"usage"`
}

// UsageRow sums the settled turns of one role on one agent in one project.
type UsageRow struct {
	Project string `json:"project"`
	Agent   string `json:"agent"`
	Role    string `json:"role"`
	Runs    int64  `json:"runs"`
	Usage   Usage  `json:"usage"`
}

// Pruned reports what prune removed, and what it kept for its unapplied work.
type Pruned struct {
	Removed []string `json:"removed"`
	Kept    []string `json:"kept,omitempty"`
}

// Hello is the daemon's greeting. Key becomes the user's credential once the
// caller has created the file named by Proof in the proof folder.
type Hello struct {
	Version string `json:"version"`
	// Built orders builds: only a newer one replaces a daemon.
	Built time.Time `json:"built"`
	PID   int       `json:"pid"`
	Key   string    `json:"key"`
	Proof string    `json:"proof"`
	// Enclosure is set if the daemon runs inside a sandbox, which then holds all its children too.
	Enclosure string `json:"enclosure,omitempty"`
}

// Link is an address of the dashboard that works once. With "#/children/ID"
// appended, it opens that child.
type Link struct {
	URL string `json:"url"`
}
