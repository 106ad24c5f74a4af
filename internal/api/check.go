package api

// ToolChecking is the tool under which a turn's log shows legate running its check.
const ToolChecking = "checking"

// Check says how a turn's check went.
type Check struct {
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	// Attempts counts its runs. It is 0 when the same files had passed before.
	Attempts int `json:"attempts"`
	// Output is the end of what the last run printed.
	Output string `json:"output"`
}
