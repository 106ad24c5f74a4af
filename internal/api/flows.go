package api

// Flow is a script that directs children.
type Flow struct {
	Name string `json:"name"`
	// Description is the first line of the comment that opens the script, and Usage the rest of it.
	Description string `json:"description"`
	Usage       string `json:"usage,omitempty"`
	// Worktree is set if that comment has the line "@worktree": the flow then gets a checkout of its own.
	Worktree bool `json:"worktree,omitempty"`
	// NeedsTask is set by a line "@task", and Args are the names in lines "@arg NAME". With any, no other is taken.
	NeedsTask bool     `json:"needs_task,omitempty"`
	Args      []string `json:"args,omitempty"`
	// Script is left out of lists.
	Script string `json:"script,omitempty"`
	Origin
}

// FlowAgent stands for the agent and the role in a flow's result. Its model is the flow's name.
const FlowAgent = "flow"

// EventStep gives, in Text, what a flow says that it is doing.
const EventStep EventKind = "step"

// ShellRequest runs a command in a child's folder and sandbox. Only a flow may send it.
type ShellRequest struct {
	Command string `json:"command"`
}

// ShellResult is how a command ended.
type ShellResult struct {
	Code int `json:"code"`
	// Output is stdout and stderr together. Cut is set if it is only their end.
	Output string `json:"output"`
	Cut    bool   `json:"cut,omitempty"`
}
