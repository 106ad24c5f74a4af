// Package fleet runs children on workers, and carries their turns over NATS JetStream.
//
// A turn's attempt is a Job in a work queue, and a log of entries on a subject
// of its own. Every entry is appended only if the log still ends where its
// writer last saw it. That one rule lets one worker claim an attempt, lets the
// caller fence off a worker that it presumes dead, and gives the attempt one end.
package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/driver"
	"legate/internal/store"
	"legate/internal/worktree"
)

// The JSON of these types passes between releases: fields may be added, never changed.

// AnyWorker is the label that every worker has.
const AnyWorker = "any"

// Offer is what a worker announces of itself.
type Offer struct {
	Identity
	Labels []string `json:"labels"`
	// Agents holds those that it has, its default first.
	Agents  []api.AgentInfo `json:"agents"`
	Ceiling api.Permission  `json:"ceiling"`
	Slots   int             `json:"slots"`
	Busy    int             `json:"busy"`
	// Draining is set once it takes no more jobs.
	Draining bool `json:"draining,omitempty"`
}

// Identity tells workers apart. ID outlives a restart, and Life does not.
type Identity struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Life string `json:"life"`
}

// Want is what a child needs of a worker. An empty Agent is the worker's default.
type Want struct {
	Label      string
	Agent      string
	Permission api.Permission
}

// Queue names the work queue that every worker which meets the want reads.
func (w Want) Queue() string {
	return "pool-" + digest(strings.Join([]string{strings.ToLower(w.Label), w.Agent, string(w.Permission)}, "\x00"))
}

// Queues names all that the worker reads: its own, and one for each want that it meets.
func (o Offer) Queues() []string {
	queues := []string{o.ID}
	for _, label := range o.labels() {
		for _, agent := range o.Agents {
			for _, level := range []api.Permission{api.ReadOnly, api.Workspace, api.Full} {
				if !level.Exceeds(o.Ceiling) {
					queues = append(queues, Want{label, agent.Name, level}.Queue())
				}
			}
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues)
}

func (o Offer) labels() []string { return append([]string{AnyWorker, o.Name}, o.Labels...) }

// Job asks for one attempt at a turn. It holds no environment and no key.
type Job struct {
	Attempt string `json:"attempt"`
	// Project tells the caller's repositories apart.
	Project string       `json:"project"`
	Input   driver.Input `json:"input"`
	Timeout api.Duration `json:"timeout,omitempty"`
	// Check is the child's. With CheckOnly the turn runs nothing else.
	Check     store.CheckRule `json:"check,omitzero"`
	CheckOnly bool            `json:"check_only,omitempty"`
	// Model and Effort are those with which Child goes on.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Child continues a conversation, by its id on the worker. Otherwise NewChild starts one.
	Child    string    `json:"child,omitempty"`
	NewChild *NewChild `json:"visit,omitempty"`
	// Parcel has what changed in Child's worktree on the caller's machine.
	Parcel *worktree.Parcel `json:"parcel,omitempty"`
	// Parcels is unset only in a job from a release that cannot read them.
	Parcels bool `json:"parcels,omitempty"`
}

// NewChild is all that a worker needs to start a child.
type NewChild struct {
	// Role holds the grant: the whole persona, the permission, the tools and the budget.
	Role     api.Role          `json:"role"`
	Skills   []Skill           `json:"skills,omitempty"`
	NoAsk    bool              `json:"no_ask,omitempty"`
	Strict   bool              `json:"strict,omitempty"`
	Snapshot worktree.Manifest `json:"snapshot"`
	// Setup and Trusted are as in store.Grant.
	Setup   string   `json:"setup,omitempty"`
	Trusted []string `json:"trusted,omitempty"`
	// History is the conversation that it goes on from.
	History []api.Exchange `json:"history,omitempty"`
	// Packs name the blobs that hold the snapshot's objects.
	Packs []string `json:"packs"`
}

// verdict is a worker's reply to the check of a Job.
type verdict struct {
	EnforcedBy api.Enforcer `json:"enforced_by"`
	Notices    []api.Notice `json:"notices,omitempty"`
	Refusal    *api.Error   `json:"refusal,omitempty"`
}

// Entry is one record of an attempt's log. One field is set.
type Entry struct {
	// Claim is a worker's first, and Accepted follows once it has stored the turn.
	Claim    *Identity   `json:"claim,omitempty"`
	Accepted *Accepted   `json:"accepted,omitempty"`
	Events   []api.Event `json:"events,omitempty"`
	End      *End        `json:"end,omitempty"`
	// Void is the caller's, and ends the attempt whatever its worker says later.
	Void bool `json:"void,omitempty"`
}

// Accepted says where the conversation now lives.
type Accepted struct {
	Result api.Result `json:"result"`
}

// End is how the attempt ended on its worker.
type End struct {
	// Result holds the whole answer.
	Result api.Result `json:"result"`
	// Parcel has the files and commits that the caller lacks.
	Parcel *worktree.Parcel `json:"parcel,omitempty"`
	// Patched is set only by a release that sends no parcels.
	Patched bool `json:"patched,omitempty"`
}

// unstoredEnd is an End that travels in a nudge, since the server would not store it.
type unstoredEnd struct {
	Worker Identity `json:"worker"`
	End    End      `json:"end"`
}

// Control is a request to the worker of a running attempt.
type Control struct {
	Attempt string `json:"attempt"`
	// Stop ends the turn. Otherwise Message answers its question, or with Steer joins it.
	Stop    bool   `json:"stop,omitempty"`
	Steer   bool   `json:"steer,omitempty"`
	Message string `json:"message,omitempty"`
}

// digest makes any text a short name that is safe in a subject or a path.
func digest[T string | []byte](data T) string {
	sum := sha256.Sum256([]byte(data))
	return hex.EncodeToString(sum[:16])
}
