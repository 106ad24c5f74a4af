package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"legate/internal/api"
)

// branch is a child with its descendants. Its urgency is the highest among them.
type branch struct {
	api.Result
	below   []branch
	urgency int
}

// grow arranges children under their parents: first the branches that hold a
// question, then those at work, and otherwise in the order given.
func grow(children []api.Result) []branch {
	listed := map[string]bool{}
	for _, child := range children {
		listed[child.ID] = true
	}
	byParent := map[string][]api.Result{}
	for _, child := range children {
		if !listed[child.Parent] {
			child.Parent = ""
		}
		byParent[child.Parent] = append(byParent[child.Parent], child)
	}
	return branchesUnder("", byParent)
}

func branchesUnder(parent string, byParent map[string][]api.Result) []branch {
	var branches []branch
	for _, child := range byParent[parent] {
		b := branch{Result: child, below: branchesUnder(child.ID, byParent), urgency: urgency(child.State)}
		if len(b.below) > 0 {
			b.urgency = max(b.urgency, b.below[0].urgency)
		}
		branches = append(branches, b)
	}
	slices.SortStableFunc(branches, func(x, y branch) int { return y.urgency - x.urgency })
	return branches
}

// urgency is highest for a question, and zero for a settled turn.
func urgency(state api.State) int {
	return 1 + slices.Index([]api.State{api.Queued, api.Running, api.Asking}, state)
}

// A painter colours a line for its state.
type painter func(state api.State, line string) string

func uncoloured(_ api.State, line string) string { return line }

func colourOf(state api.State, line string) string {
	code := map[api.State]string{api.Asking: "1;33", api.Running: "36", api.Failed: "31", api.Queued: "2", api.Stopped: "2"}[state]
	if code == "" || os.Getenv("NO_COLOR") != "" {
		return line
	}
	return "\x1b[" + code + "m" + line + "\x1b[m"
}

// treeLines shows each project with its tree. Only paint adds what a terminal obeys.
func treeLines(status api.Status, paint painter) []string {
	if len(status.Children) == 0 {
		return []string{noChildren}
	}
	var projects []string
	trees := map[string][]branch{}
	for _, root := range grow(status.Children) {
		if trees[root.Project] == nil {
			projects = append(projects, root.Project)
		}
		trees[root.Project] = append(trees[root.Project], root)
	}
	lines := []string{headline(status)}
	for _, project := range projects {
		var table strings.Builder
		columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
		states := writeBranches(columns, trees[project], "")
		_ = columns.Flush()
		lines = append(lines, "", api.Line(project, 200))
		for i, row := range strings.Split(strings.TrimSuffix(table.String(), "\n"), "\n") {
			lines = append(lines, paint(states[i], strings.TrimRight(row, " ")))
		}
	}
	return lines
}

// writeBranches writes a row for each child, and returns the rows' states.
func writeBranches(columns *tabwriter.Writer, branches []branch, indent string) (states []api.State) {
	for i, b := range branches {
		twig, stem := "├ ", "│ "
		if i == len(branches)-1 {
			twig, stem = "└ ", "  "
		}
		doing := cmp.Or(b.Question, b.Step)
		if b.Error != nil {
			doing = b.Error.Message
		}
		_, _ = fmt.Fprintf(columns, "%s%s\t%s\t%s\t%s\t%s\t%s\t%s tok\t%s\n", indent+twig, b.ID, b.State,
			api.Line(joinSet(" on ", b.Agent, b.Machine), 30), api.Line(cmp.Or(b.Flow, b.Role), 24), b.Permission, elapsed(b.Result),
			humanize.Comma(cmp.Or(b.TreeUsage, b.TotalUsage, b.Usage).Tokens()), joinSet(" › ", api.Line(cmp.Or(b.Name, b.Title), 32), api.Line(doing, 160)))
		states = append(append(states, b.State), writeBranches(columns, b.below, indent+stem)...)
	}
	return states
}

// headline counts the children at work, and all that has been spent.
func headline(status api.Status) string {
	var usage api.Usage
	for _, row := range status.Usage {
		usage = usage.Plus(row.Usage)
	}
	for _, child := range status.Children {
		if !child.State.Settled() {
			usage = usage.Plus(child.Usage)
		}
	}
	return joinSet(" · ", unfinishedCounts(status.Children), humanize.Comma(usage.Tokens())+" tokens", cost(usage))
}

func unfinishedCounts(children []api.Result) string {
	count := map[api.State]int{}
	for _, child := range children {
		count[child.State]++
	}
	return fmt.Sprintf("%d asking · %d running · %d queued", count[api.Asking], count[api.Running], count[api.Queued])
}
