// Package flows drives a flow: this program run as `legate serve-flow`, for one run
// of a script. The two speak JSON-RPC, with one request for the whole run.
package flows

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/driver"
	"legate/internal/files"
	"legate/internal/proc"
	"legate/internal/store"
)

// The methods.
const (
	// MethodRun takes Settings, and is answered with an Outcome.
	MethodRun = "flow/run"
	// MethodEvent notifies the driver of an api.Event.
	MethodEvent = "flow/event"
	// MethodAsk takes {question}, and is answered with a string or null. "$/cancel_request" withdraws it.
	MethodAsk = "flow/ask"
)

const (
	// maxInput keeps Settings, with a script of 1 MB, within the 10 MiB that a line may have.
	maxInput       = 4 << 20
	compileTimeout = 20 * time.Second
)

// Input is what a flow was started with.
type Input struct {
	Args     map[string]any `json:"args"`
	Defaults Defaults       `json:"defaults"`
}

// Defaults are the options of a flow's run that are meant for its children.
type Defaults struct {
	Role         string   `json:"role,omitempty"`
	Agent        string   `json:"agent,omitempty"`
	Model        string   `json:"model,omitempty"`
	Effort       string   `json:"effort,omitempty"`
	On           string   `json:"on,omitempty"`
	Skills       []string `json:"skills,omitempty"`
	Fallback     []string `json:"fallback,omitempty"`
	Strict       bool     `json:"strict,omitempty"`
	WaitForLimit bool     `json:"wait_for_limit,omitempty"`
}

// Fill sets what a script's request leaves open. A model and an effort are for one agent.
func (d Defaults) Fill(r *api.RunRequest) {
	if r.Agent = cmp.Or(r.Agent, d.Agent); r.Agent == d.Agent {
		r.Model, r.Effort = cmp.Or(r.Model, d.Model), cmp.Or(r.Effort, d.Effort)
	}
	if r.In == "" { // A worker cannot reach another child's checkout.
		r.On = cmp.Or(r.On, d.On)
	}
	if r.Skills == nil {
		r.Skills = d.Skills
	}
	if r.Fallback == nil {
		r.Fallback = d.Fallback
	}
	r.Role, r.Strict, r.WaitForLimit = cmp.Or(r.Role, d.Role), r.Strict || d.Strict, r.WaitForLimit || d.WaitForLimit
}

// Save keeps the input whole in the flow's records. It may hold secrets, so it stays out of the store.
func (in Input) Save(records string) error {
	data, err := json.Marshal(in)
	if err != nil || len(data) > maxInput {
		return api.Errorf(api.LimitExceeded, "a flow's task and args may have %d MB together: put the bulk in a file", maxInput>>20)
	}
	return files.Write(inputPath(records), data)
}

func inputPath(records string) string { return filepath.Join(records, "flow.json") }

// Settings ask for one run of a script.
type Settings struct {
	// File is what errors call the script.
	File   string `json:"file"`
	Script string `json:"script"`
	// CompileOnly asks for nothing but the script's syntax error, if it has one.
	CompileOnly bool `json:"compile_only,omitempty"`
	Input
	// ID is the flow's, and HasWorktree is set if it works in a checkout of its own.
	ID          string `json:"id"`
	HasWorktree bool   `json:"has_worktree,omitempty"`
	// Journal is the file of its finished calls. Resumed is set if an earlier run made that.
	Journal string `json:"journal"`
	Resumed bool   `json:"resumed,omitempty"`
}

// Outcome is how a run ended.
type Outcome struct {
	Text   string          `json:"text,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	// Work is the child whose work the script returned.
	Work  string     `json:"work,omitempty"`
	Error *api.Error `json:"error,omitempty"`
}

type flowDriver struct {
	child   *store.Child
	records string
}

// New returns the driver of one flow, whose Input is saved in records.
func New(child *store.Child, records string) driver.Driver { return flowDriver{child, records} }

// Traits claim SelfEnforced, since a script can touch nothing but through the daemon.
func (flowDriver) Traits() driver.Traits { return driver.Traits{SelfEnforced: true} }

// settings reads the script anew, so that a resume runs it as it was edited.
func (d flowDriver) settings() (Settings, error) {
	flow, err := catalog.ReadFlow(d.child.Flow.Name, d.child.Flow.Source)
	return Settings{File: cmp.Or(flow.Source, flow.Name+".js"), Script: flow.Script}, err
}

// Check compiles the script in another process, where no input can harm the daemon.
func (d flowDriver) Check(ctx context.Context, _ driver.Spec) ([]api.Notice, error) {
	settings, err := d.settings()
	if err != nil || d.child.Flow.Source == "" {
		return nil, err
	}
	settings.CompileOnly = true
	c, err := start(proc.Start, string(filepath.Separator), settings)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, compileTimeout)
	defer cancel()
	outcome, err := c.Run(ctx, driver.Input{}, nil)
	if outcome.StopReason == api.Aborted {
		err = api.Errorf(api.LimitExceeded, "%s was not compiled within %v: make it simpler", settings.File, compileTimeout)
	}
	return nil, err
}

func (d flowDriver) Open(_ context.Context, spec driver.Spec, launch proc.Launcher) (driver.Conversation, error) {
	settings, err := d.settings()
	if err != nil {
		return nil, err
	}
	saved, err := os.ReadFile(inputPath(d.records))
	if err == nil {
		err = json.Unmarshal(saved, &settings.Input)
	}
	if err != nil {
		return nil, api.Errorf(api.ResumeFailed, "the flow's args are lost (%v): start it anew", err)
	}
	settings.ID, settings.HasWorktree = spec.Child, d.child.WorktreePath != ""
	settings.Journal, settings.Resumed = filepath.Join(spec.Work, "journal.jsonl"), spec.Resume != ""
	return start(launch, spec.Dir, settings)
}
