package store

import (
	"cmp"
	"encoding/json"
	"slices"

	"legate/internal/api"
)

// The JSON of these types is the stored format: fields may be added, never changed.

// Child is one durable conversation.
type Child struct {
	// Key orders children by creation. The store sets it.
	Key int64
	ID  string
	Grant
	ChildState
	// Work is stored apart from ChildState, since other children and commands change it while the child runs.
	Work api.Work
	// Turns is the number of the latest turn, and Usage the sum of the settled ones.
	Turns int
	Usage api.Usage
	// Spent counts the tokens of the child and its descendants against its budget.
	Spent int64
}

// Grant is fixed for a child's life.
type Grant struct {
	Name  string `json:"name,omitempty"`
	Title string `json:"title"`
	// Owner and Host are those of the tree's root; see api.Caller.
	Owner string `json:"owner,omitempty"`
	Host  string `json:"host,omitempty"`
	// Lineage holds the ancestors' ids, from the root to the parent.
	Lineage []string `json:"lineage,omitempty"`
	Project string   `json:"project"`
	// Origin is the folder that was asked for, and Dir the one that the child
	// works in. They differ for a child with a worktree.
	Origin string `json:"origin"`
	Dir    string `json:"dir"`
	// GitFolder is that of Dir's repository, which a workspace child may write.
	GitFolder string `json:"git_folder,omitempty"`
	// In is the child in whose worktree this one works.
	In string `json:"in,omitempty"`
	// Setup is the command that prepares its worktree, and Trusted names the tools that trust that.
	Setup   string   `json:"setup,omitempty"`
	Trusted []string `json:"trusted,omitempty"`
	// Apply is set if the worktree is applied after each turn that is done.
	Apply *Apply `json:"apply,omitempty"`

	Role       string         `json:"role"`
	RoleHash   string         `json:"role_hash,omitempty"`
	Persona    string         `json:"persona,omitempty"`
	Skills     []api.Skill    `json:"skills,omitempty"`
	Permission api.Permission `json:"permission"`
	Tools      api.ToolSet    `json:"tools"`
	// MCPServers holds names alone, since a server's entry may hold secrets.
	MCPServers []string `json:"mcp_servers,omitempty"`
	Delegate   bool     `json:"delegate,omitempty"`
	NoAsk      bool     `json:"no_ask,omitempty"`
	// Strict refuses a start that cannot apply all that was asked for.
	Strict bool `json:"strict,omitempty"`
	// WaitForLimit has a turn wait for a limit whose end is known.
	WaitForLimit bool `json:"wait_for_limit,omitempty"`
	// NeedsSearch refuses an agent that has no way to search the web.
	NeedsSearch bool `json:"needs_search,omitempty"`

	// Sandbox, Writable and Timeout are config's, as the child found them.
	Sandbox  string       `json:"sandbox,omitempty"`
	Writable []string     `json:"writable,omitempty"`
	Timeout  api.Duration `json:"timeout,omitempty"`
	Budget   int64        `json:"budget,omitempty"`
	// Opened is writable too, by a request. Its links were resolved then.
	Opened []string `json:"opened,omitempty"`
	// Reach is config's, with what the request allowed.
	Reach api.Reach `json:"reach,omitzero"`
	// Choices holds the first agent, then the fallbacks.
	Choices []Choice `json:"choices"`
	Fork    *Fork    `json:"fork,omitempty"`
	Flow    *Flow    `json:"flow,omitempty"`
	// Remote is set for a child whose turns run on workers.
	Remote *Remote `json:"remote,omitempty"`
}

// Apply holds the authority with which a child's work is applied.
type Apply struct {
	// Bound, if set, is the folder outside which nothing is written.
	Bound string `json:"bound,omitempty"`
}

// Remote says which workers may run a child.
type Remote struct {
	Label string `json:"label"`
	// Key names the child among those of all callers.
	Key string `json:"key"`
	// Movable lets a running turn move when its worker is lost.
	Movable bool `json:"movable,omitempty"`
}

// Parent is the id of the child that started this one, if any did.
func (g *Grant) Parent() string {
	if len(g.Lineage) == 0 {
		return ""
	}
	return g.Lineage[len(g.Lineage)-1]
}

// Inherited returns a copy of the turns that the child was forked from.
func (g *Grant) Inherited() []api.Exchange {
	if g.Fork == nil {
		return nil
	}
	return slices.Clone(g.Fork.History)
}

// Root is the id of the first child of the tree.
func (c *Child) Root() string {
	if len(c.Lineage) == 0 {
		return c.ID
	}
	return c.Lineage[0]
}

// Choice names who may do the work. An empty Model or Effort is the agent's default.
type Choice struct {
	Agent  string `json:"agent"`
	Type   string `json:"type"`
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// Fork is the conversation that a child began from.
type Fork struct {
	// Source is a child's id or api.ForkParent, and Turns its turn count at the time.
	Source string `json:"source"`
	Turns  int    `json:"turns,omitempty"`
	// Conversation is set when the first agent can fork it natively.
	Conversation string `json:"conversation,omitempty"`
	// History is what a brief tells any other agent.
	History []api.Exchange `json:"history,omitempty"`
}

// ChildState is the part of a child that changes.
type ChildState struct {
	// Bindings grows with each fallback and move. The last one does the work.
	Bindings []Binding  `json:"bindings"`
	Check    CheckState `json:"check,omitzero"`
	// WorkOf is the child whose work a flow returned.
	WorkOf string `json:"work_of,omitempty"`
	// Worktree describes a checkout that release 0.1 made, for its migration.
	Worktree json.RawMessage `json:"worktree,omitempty"`
	// WorktreePath is the child's own checkout, until it is discarded.
	WorktreePath string `json:"worktree_path,omitempty"`
}

// Binding returns the current binding.
func (s *ChildState) Binding() *Binding { return &s.Bindings[len(s.Bindings)-1] }

// Binding is a choice at work, with the driver's state for resuming it.
type Binding struct {
	Choice
	EnforcedBy api.Enforcer `json:"enforced_by"`
	// Reported is the model that the agent last said it used.
	Reported      string `json:"reported,omitempty"`
	Conversation  string `json:"conversation,omitempty"`
	ResumeCommand string `json:"resume_command,omitempty"`
	// Completed is set once a turn has run to its end here. From then on the
	// conversation is never replaced by a new one.
	Completed bool      `json:"completed,omitempty"`
	Placement Placement `json:"placement,omitzero"`
}

// Placement says which worker holds a conversation.
type Placement struct {
	Worker  string `json:"worker,omitempty"`
	Machine string `json:"machine"`
	// Child is the id that the worker gave it.
	Child string `json:"child,omitempty"`
}

// ShownModel is the model that results name.
func (b *Binding) ShownModel() string { return cmp.Or(b.Model, b.Reported) }

// Attempt is one binding's work on a turn.
type Attempt struct {
	Agent string     `json:"agent"`
	Usage api.Usage  `json:"usage"`
	Error *api.Error `json:"error,omitempty"`
}
