// Package api holds what crosses the daemon's socket: requests, results,
// events and error codes. Its JSON is public and only grows.
package api

import (
	"encoding/json"
	"time"
)

// Stated limits, each well above real use.
const (
	// MaxMessage bounds a task or message with its attachments, in bytes.
	MaxMessage = 32 << 20
	// MaxLine bounds one protocol line from an agent, in bytes.
	MaxLine = 256 << 20
	// MaxEvent is how much of an event the log keeps; the rest goes to a file.
	MaxEvent = 64 << 10
	// MaxText is how much of an answer a Result holds; the whole is at TextPath.
	MaxText = 16 << 10
)

// The variables by which a child's own processes reach the daemon as that child.
const (
	EnvSocket = "LEGATE_SOCKET"
	EnvToken  = "LEGATE_TOKEN"
)

// CallerHeader carries a Caller, as JSON in URL-safe base64.
const CallerHeader = "Legate-Caller"

// Caller is what a front end says of itself with each call. It can only narrow
// what the caller's proof or token allows. The zero value is the user.
type Caller struct {
	// Owner tells one host's children from another's. Empty means the user.
	Owner string `json:"owner,omitempty"`
	// Ceiling caps every child that the caller starts or directs. Empty means Full.
	Ceiling Permission `json:"ceiling,omitempty"`
	// Dir is the caller's folder: the default for a child, and what "last" refers to.
	Dir string `json:"dir,omitempty"`
	// Roots, when set, bound children's folders, together with allowed_folders.
	Roots []string `json:"roots,omitempty"`
	// Model is set when a model makes the call: an unknown role is then a notice.
	Model bool `json:"model,omitempty"`
	// Host identifies the attached DSH process that makes the call.
	Host string `json:"host,omitempty"`
	// Child is the child that calls. Only the daemon sets it, from a token.
	Child string `json:"-"`
}

// Attachment is a file that goes with a message.
type Attachment struct {
	Name string `json:"name"`
	// MediaType is set for an image, and empty for text.
	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data"`
}

// Exchange is one completed turn of a conversation that legate does not hold.
type Exchange struct {
	Message string `json:"message"`
	Answer  string `json:"answer"`
}

// ForkParent is the RunRequest.Fork that forks the calling DSH conversation.
const ForkParent = "parent"

// RunRequest starts a child. Only Task is required.
type RunRequest struct {
	Task       string          `json:"task"`
	Files      []Attachment    `json:"files,omitempty"`
	Name       string          `json:"name,omitempty"`
	Role       string          `json:"role,omitempty"`
	Agent      string          `json:"agent,omitempty"`
	Model      string          `json:"model,omitempty"`
	Effort     string          `json:"effort,omitempty"`
	Permission string          `json:"permission,omitempty"`
	Cwd        string          `json:"cwd,omitempty"`
	Skills     []string        `json:"skills,omitempty"`
	Timeout    Duration        `json:"timeout,omitempty"`
	Fork       string          `json:"fork,omitempty"`
	Worktree   bool            `json:"worktree,omitempty"`
	Schema     json.RawMessage `json:"schema,omitempty"`
	Fallback   []string        `json:"fallback,omitempty"`
	MaxTokens  int64           `json:"max_tokens,omitempty"`
	NoAsk      bool            `json:"no_ask,omitempty"`
	Strict     bool            `json:"strict,omitempty"`
	// From starts a worktree from this branch or commit, not from the caller's files.
	From string `json:"from,omitempty"`
	// Apply gives the child a worktree, and applies it if the first turn is done.
	Apply bool `json:"apply,omitempty"`
	// In puts the child in the checkout of this other child.
	In string `json:"in,omitempty"`
	// Writable and Allow add to the config's keys of those names, within the caller's own reach.
	Writable []string `json:"writable,omitempty"`
	Allow    []string `json:"allow,omitempty"`
	// Check is a shell command that must pass before a turn is done. NoCheck turns off the role's or the config's.
	Check   string `json:"check,omitempty"`
	NoCheck bool   `json:"no_check,omitempty"`
	// WaitForLimit has a turn wait for a limit whose end is known, once no fallback is left.
	WaitForLimit bool `json:"wait_for_limit,omitempty"`
	// Key, if set, makes the request safe to repeat: the same caller gets the same turn.
	Key string `json:"key,omitempty"`
	// Flow is the name or the file of a flow, to run in place of an agent. Args and Task are its script's args.
	Flow string         `json:"flow,omitempty"`
	Args map[string]any `json:"args,omitempty"`
	// On places the child on a worker with this label, or on "any".
	On string `json:"on,omitempty"`
	// History holds the caller's completed turns when Fork is ForkParent.
	History []Exchange `json:"history,omitempty"`
	// Env is the caller's environment. It is held in memory only.
	Env []string `json:"env,omitempty"`
}

// SendRequest gives a child its next turn, or answers its question.
type SendRequest struct {
	Message string       `json:"message"`
	Files   []Attachment `json:"files,omitempty"`
	// Now steers the running turn, or interrupts it where the agent cannot be steered.
	Now bool `json:"now,omitempty"`
	// Answers, a Result's QuestionID, refuses the message unless that question is open.
	// Queue never takes it as an answer.
	Answers string `json:"answers,omitempty"`
	Queue   bool   `json:"queue,omitempty"`
	// Agent, Model and Effort move the conversation, and Check and NoCheck replace its check, from this turn on.
	Agent   string `json:"agent,omitempty"`
	Model   string `json:"model,omitempty"`
	Effort  string `json:"effort,omitempty"`
	Check   string `json:"check,omitempty"`
	NoCheck bool   `json:"no_check,omitempty"`
	// Key is as in RunRequest.
	Key string `json:"key,omitempty"`
	// Timeout and Schema apply to this turn alone.
	Timeout Duration        `json:"timeout,omitempty"`
	Schema  json.RawMessage `json:"schema,omitempty"`
	Env     []string        `json:"env,omitempty"`
}

// TurnRef names a turn. ID may be a unique prefix, a name or "last"; Turn 0 is the latest.
type TurnRef struct {
	ID   string `json:"id"`
	Turn int    `json:"turn,omitempty"`
}

// WaitRequest blocks until the turns end or ask a question.
type WaitRequest struct {
	Turns []TurnRef `json:"turns"`
	// Any returns as soon as one does.
	Any bool `json:"any,omitempty"`
	// Timeout ends the wait, not the turns. Zero waits for as long as it takes.
	Timeout Duration `json:"timeout,omitempty"`
	// Progress asks for an update whenever a turn's step changes.
	Progress bool `json:"progress,omitempty"`
}

// WaitUpdate is one line of the reply to a WaitRequest. The last holds Results.
type WaitUpdate struct {
	Progress *Result  `json:"progress,omitempty"`
	Results  []Result `json:"results,omitempty"`
}

// PruneRequest deletes settled children that were last active before OlderThan ago.
type PruneRequest struct {
	OlderThan Duration `json:"older_than"`
	DryRun    bool     `json:"dry_run,omitempty"`
	// Delivered is set by a worker, whose children's changes are with their callers.
	Delivered bool `json:"-"`
}

// ShutdownRequest stops the daemon, and with it every running turn.
type ShutdownRequest struct {
	// IfIdle declines while the daemon has work or watchers.
	IfIdle bool `json:"if_idle,omitempty"`
}

// Environment is the body of a request that needs only the caller's variables.
type Environment struct {
	Env []string `json:"env,omitempty"`
}

// Duration is a time.Duration that reads and writes as text, such as "90s".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
