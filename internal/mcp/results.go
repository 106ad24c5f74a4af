package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
)

const (
	// maxAnswers is what the answers of one wait share, and minAnswer the least share.
	maxAnswers = 3 * api.MaxText
	minAnswer  = 1 << 10
	// maxItems bounds a list of files or denied actions.
	maxItems = 50
)

// reply holds the same facts twice, because some hosts show their model the
// text and others the structured content.
func reply(text string, structured any) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, StructuredContent: structured}
}

// annotate puts a fact before a result's text, and among the fields of its structured content.
func annotate(result *sdk.CallToolResult, name, fact string) {
	if len(result.Content) == 0 {
		return
	}
	if text, ok := result.Content[0].(*sdk.TextContent); ok {
		text.Text = name + ": " + fact + "\n" + text.Text
	}
	if fields, ok := strings.CutPrefix(compact(result.StructuredContent), `{"`); ok {
		result.StructuredContent = json.RawMessage("{" + compact(name) + ":" + compact(fact) + `,"` + fields)
	}
}

func refusal(err error) *sdk.CallToolResult {
	e := inToolWords(api.AsError(err, api.Internal))
	result := reply(fmt.Sprintf("%s: %s", e.Code, e.Message), api.Refusal{Error: e})
	result.IsError = true
	return result
}

func (s *Server) turnResult(r api.Result) *sdk.CallToolResult {
	r = s.forModel(r)
	return s.withParts(reply(describe(r), r), r)
}

func (s *Server) turnsResult(results []api.Result) *sdk.CallToolResult {
	share := answerShare(results)
	var texts []string
	for i, r := range results {
		if r = s.forModel(r); len(r.Text) > share {
			r.Text, r.Output = api.Cut(r.Text, share), nil
			r.Next = strings.TrimSpace(r.Next + " The answer is cut to make room for the others: wait for this id alone to get it.")
		}
		results[i], texts = r, append(texts, describe(r))
	}
	return s.withParts(reply(strings.Join(texts, "\n\n"), severalResults{results}), results...)
}

type severalResults struct {
	Results []api.Result `json:"results"`
}

// answerShare is the length to which answers must be cut to fit maxAnswers
// together. Short ones leave their room to the rest.
func answerShare(results []api.Result) int {
	var sizes []int
	for _, r := range results {
		sizes = append(sizes, len(r.Text))
	}
	slices.Sort(sizes)
	room := maxAnswers
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return max(share, minAnswer)
		}
		room -= size
	}
	return maxAnswers
}

func (s *Server) statusResult(whole api.Result) *sdk.CallToolResult {
	r := s.forModel(whole)
	r.Trail, r.Title, r.TotalUsage = whole.Trail, whole.Title, whole.TotalUsage
	var details lines
	details.add("task", r.Title)
	details.add("folder", r.Cwd)
	details.add("trail", strings.Join(r.Trail, " > "))
	details.add("usage", describeUsage(whole.Spent()))
	if r.TotalUsage.Tokens() > r.Usage.Tokens() {
		details.add("usage of all turns", describeUsage(r.TotalUsage))
	}
	return reply(describe(r, details...), r)
}

// forModel leaves out the bookkeeping that a model would pay for and not use,
// and says how to go on where the engine has not.
func (s *Server) forModel(r api.Result) api.Result {
	if s.opts.Host != HostDSH { // The plugin draws cards from it, and shows its model the text.
		r.Owner, r.Project, r.Parent, r.Title, r.ResumeCommand = "", "", "", "", ""
		r.Accepted, r.Started, r.Ended = time.Time{}, time.Time{}, time.Time{}
		r.Trail, r.TotalUsage, r.TreeUsage, r.QuestionID = nil, api.Usage{}, api.Usage{}, ""
	}
	if r.Check != nil && r.Check.Passed {
		r.Check = &api.Check{Command: r.Check.Command, Passed: true, Attempts: r.Check.Attempts}
	}
	if len(r.Output) > api.MaxText { // A value cannot be cut, so the text stands for it.
		r.Text, r.Output = cmp.Or(r.Text, api.Cut(string(r.Output), api.MaxText)), nil
	}
	r.Error = inToolWords(r.Error)
	r.ChangedFiles, r.Denied = firstItems(r.ChangedFiles), firstItems(r.Denied)
	switch {
	case r.Resumable && r.Next != "":
		r.Next += " To resume, call send with action resume."
	case r.Next != "":
	case r.State == api.Asking:
		r.Next = "Answer with send."
	case !r.State.Settled():
		r.Next = "The work goes on. Call wait with this id to get the answer."
	case r.Work == api.WorkUnapplied:
		r.Next = "The changes are in its worktree, not in your folder. Call send with action diff, apply or discard."
	}
	return r
}

// describe words a turn: its facts, what to do next, and the answer.
func describe(r api.Result, details ...string) string { return partsOf(r, details...).String() }

// partsOf gives a turn a heading, and a line for each fact that applies.
func partsOf(r api.Result, details ...string) parts {
	who := r.Agent
	if r.Model != "" {
		who += " " + r.Model
	}
	text := lines{fmt.Sprintf("child %s %s (turn %d, %s, role %s, %s)", r.ID, r.State, r.Turn, who, r.Role, r.Permission)}
	if r.Error != nil {
		text.add("error", fmt.Sprintf("%s: %s", r.Error.Code, r.Error.Message))
	} else if r.StopReason != api.EndTurn {
		text.add("stop reason", string(r.StopReason))
	}
	if !r.State.Settled() {
		text.add("step", r.Step)
	}
	text = append(text, details...)
	for _, notice := range r.Notices {
		text.add("notice", notice.Message)
	}
	if check := r.Check; check != nil && check.Passed {
		text.add("check passed", check.Command)
	} else if check != nil {
		text.add("check failed", check.Command+"\n"+check.Output)
	}
	text.add("denied", strings.Join(r.Denied, "; "))
	text.add("changed files", strings.Join(r.ChangedFiles, ", "))
	text.add("worktree", r.Worktree)
	text.add("whole answer", r.TextPath)
	text.add("question", r.Question)
	return parts{Facts: text.String(), Next: r.Next, Answer: cmp.Or(r.Text, string(r.Output))}
}

func describeUsage(u api.Usage) string {
	text := fmt.Sprintf("%d input, %d cached, %d output tokens", u.Input, u.Cached, u.Output)
	if u.CostUSD > 0 {
		text += fmt.Sprintf(", $%.4f", u.CostUSD)
	}
	return text
}

// listResult gives each child one line.
func listResult(status api.Status) *sdk.CallToolResult {
	type row struct {
		ID    string    `json:"id"`
		Turn  int       `json:"turn"`
		State api.State `json:"state"`
		Agent string    `json:"agent"`
		Role  string    `json:"role"`
		Title string    `json:"title"`
		Step  string    `json:"step,omitempty"`
		Work  api.Work  `json:"work,omitempty"`
	}
	list := struct {
		Children []row `json:"children"`
		// More is set when older children were left out.
		More bool `json:"more,omitempty"`
	}{[]row{}, status.Cursor != ""}
	var text lines
	for _, r := range status.Children {
		state := string(r.State)
		if r.Work == api.WorkUnapplied && r.State.Settled() {
			state += ", unapplied"
		} else {
			r.Work = ""
		}
		line := fmt.Sprintf("%s %s (%s, role %s): %s", r.ID, state, r.Agent, r.Role, r.Title)
		if r.State.Settled() {
			r.Step = ""
		} else if r.Step != "" {
			line += " [" + r.Step + "]"
		}
		list.Children, text = append(list.Children, row{r.ID, r.Turn, r.State, r.Agent, r.Role, r.Title, r.Step, r.Work}), append(text, line)
	}
	if list.More {
		text = append(text, "Older children are left out.")
	}
	return reply(cmp.Or(text.String(), "You have no children yet."), list)
}

func firstItems(items []string) []string {
	if len(items) <= maxItems {
		return items
	}
	return append(items[:maxItems:maxItems], fmt.Sprintf("… and %d more", len(items)-maxItems))
}

// lines builds the text of a result.
type lines []string

// add skips an empty value, and indents what follows a line break so that it
// cannot pass for a fact of its own.
func (l *lines) add(label, value string) {
	if value != "" {
		*l = append(*l, label+": "+strings.ReplaceAll(value, "\n", "\n  "))
	}
}

func (l lines) String() string { return strings.Join(l, "\n") }
