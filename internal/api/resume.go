package api

// ResumeRequest continues a child's unfinished turn, and delivers its held messages.
type ResumeRequest struct {
	// These three are as in SendRequest.
	Agent  string   `json:"agent,omitempty"`
	Model  string   `json:"model,omitempty"`
	Effort string   `json:"effort,omitempty"`
	Env    []string `json:"env,omitempty"`
}

// Resumed reports on resuming a project's children.
type Resumed struct {
	// Results holds the last new turn of each child that was resumed.
	Results []Result `json:"results"`
	// Refused holds, by id, why others were not.
	Refused map[string]*Error `json:"refused,omitempty"`
}
