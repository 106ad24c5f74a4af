package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"legate/internal/api"
)

const noChildren = `No children yet. Start one: legate run "TASK"`

// screen is the size of the terminal, or for a pipe the usual height and any width.
func (a *app) screen() (width, height int) {
	if width, height, err := term.GetSize(int(a.stdout.Fd())); err == nil && height > 0 {
		return width, height
	}
	return 0, 24
}

// listChildren prints a page of children. Without a limit, it fits the screen.
func (a *app) listChildren(ctx context.Context, request api.StatusRequest) error {
	const otherLines = 5 // The command, the header, two hints and the next prompt.
	width, height := a.screen()
	fit, rows := request.Limit == 0, max(height-otherLines, 5)
	request.Limit = cmp.Or(request.Limit, rows)
	status, err := a.client.Status(ctx, request)
	if extra := len(status.Children) - rows; err == nil && fit && extra > 0 {
		unfinished := slices.DeleteFunc(status.Children, func(r api.Result) bool { return r.State.Settled() })
		request.Limit = max(rows-len(unfinished), 1)
		status, err = a.client.Status(ctx, request)
	}
	switch {
	case err != nil:
		return err
	case fit && width > 0 && len(status.Children) > rows: // A pipe gets every unfinished child.
		slices.SortStableFunc(status.Children, func(x, y api.Result) int { return urgency(y.State) - urgency(x.State) })
		a.table(childRows(status.Children[:rows], width, time.Now()))
		a.notef("%s. For all, add --limit %d", unfinishedCounts(status.Children), rows)
		return nil
	case len(status.Children) > 0:
		a.table(childRows(status.Children, width, time.Now()))
	case request.Filtered() || request.Cursor != "":
		a.notef("No child matches.")
	default:
		a.notef(noChildren)
	}
	if resumable := slices.DeleteFunc(status.Children, func(r api.Result) bool { return !r.Resumable || r.Parent != "" || r.Work == api.WorkUndone }); len(resumable) == 1 {
		a.notef("One can be resumed: legate resume %s", resumable[0].ID)
	} else if len(resumable) > 1 {
		a.notef("%d can be resumed: legate resume ID, or in their project legate resume --all", len(resumable))
	}
	if status.Cursor != "" {
		a.notef("For older children, add --cursor %s", status.Cursor)
	}
	return nil
}

// childRows fits the table into width, unless that is zero: it leaves out
// columns that are empty or matter least, and cuts the task.
func childRows(children []api.Result, width int, now time.Time) [][]string {
	const leastTask, mostTask = 24, 100
	rows := [][]string{{"ID", "STATE", "ACTIVE", "AGENT", "ROLE", "TIME", "TOKENS", "COST", "PARENT"}}
	for _, r := range children {
		state, usage := string(r.State), cmp.Or(r.TreeUsage, r.TotalUsage, r.Usage)
		if r.Error != nil {
			state += " " + string(r.Error.Code)
		}
		if r.Work == api.WorkUnapplied && r.State.Settled() {
			state += ", unapplied"
		}
		rows = append(rows, []string{
			api.Line(label(r), 32), state, shortDate(lastActive(r), now), api.Line(joinSet(" on ", r.Agent, r.Machine), 24),
			api.Line(cmp.Or(r.Flow, r.Role), 24), elapsed(r), humanize.Comma(usage.Tokens()), cost(usage), r.Parent,
		})
	}
	drop := func(header string) {
		if column := slices.Index(rows[0], header); column >= 0 {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	for column, header := range slices.Backward(slices.Clone(rows[0])) {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			drop(header)
		}
	}
	for _, header := range []string{"TOKENS", "TIME", "ROLE", "PARENT", "AGENT"} {
		if width > 0 && width-tableWidth(rows) < leastTask {
			drop(header)
		}
	}
	room := mostTask
	if width > 0 {
		room = max(width-tableWidth(rows), 10)
	}
	rows[0] = append(rows[0], "TASK")
	for i, r := range children {
		task := r.Title
		if doing := cmp.Or(r.Question, r.Step); doing != "" {
			task = api.Line(task, room*2/5) + " › " + doing
		}
		rows[i+1] = append(rows[i+1], api.Line(task, room))
	}
	return rows
}

// tableWidth includes the gap after the last column.
func tableWidth(rows [][]string) (width int) {
	for column := range rows[0] {
		widest := 0
		for _, row := range rows {
			widest = max(widest, utf8.RuneCountInString(row[column]))
		}
		width += widest + 2
	}
	return width
}

func lastActive(r api.Result) time.Time { return cmp.Or(r.Ended, r.Started, r.Accepted) }

// shortDate gives the hour for a time in this year, and otherwise the year.
func shortDate(t, now time.Time) string {
	if t = t.In(now.Location()); t.Year() != now.Year() {
		return t.Format("Jan _2  2006")
	}
	return t.Format("Jan _2 15:04")
}

// sinceFlag is a moment, given as a length of time ago, a day or a local time.
type sinceFlag struct{ time.Time }

func (s *sinceFlag) Type() string { return "WHEN" }

func (s *sinceFlag) String() string {
	if s.IsZero() {
		return ""
	}
	return s.Format(time.RFC3339)
}

func (s *sinceFlag) Set(text string) (err error) {
	s.Time, err = parseSince(text, time.Now())
	return err
}

func parseSince(text string, now time.Time) (time.Time, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if daysAgo := slices.Index([]string{"TODAY", "YESTERDAY"}, text); daysAgo >= 0 {
		return time.Date(now.Year(), now.Month(), now.Day()-daysAgo, 0, 0, 0, 0, now.Location()), nil
	}
	var ago durationFlag
	if ago.Set(text) == nil {
		return now.Add(-time.Duration(ago)), nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, errors.New(`give a length of time such as 2h or 7d, today, yesterday, or a date such as 2026-01-31 or "2026-01-31 14:00"`)
}

// listUsage prints the totals by project, and by agent and role.
func (a *app) listUsage(status api.Status) {
	if len(status.Projects) == 0 {
		a.notef(noChildren)
		return
	}
	projects := [][]string{{"PROJECT", "STATE", "RUNNING", "LAST", "RUNS", "TOKENS", "COST"}}
	for _, p := range status.Projects {
		projects = append(projects, append([]string{p.Path, string(p.State), strconv.Itoa(p.Running), p.LastID}, totals(p.Runs, p.Usage)...))
	}
	a.table(projects)
	usage := [][]string{{"AGENT", "ROLE", "RUNS", "TOKENS", "COST"}}
	for _, row := range byAgentAndRole(status.Usage) {
		usage = append(usage, append([]string{row.Agent, row.Role}, totals(row.Runs, row.Usage)...))
	}
	if len(usage) > 1 {
		a.printf("\n")
		a.table(usage)
	}
}

func totals(runs int64, usage api.Usage) []string {
	return []string{humanize.Comma(runs), humanize.Comma(usage.Tokens()), cost(usage)}
}

// byAgentAndRole adds up the rows across projects, and ends several with their total.
func byAgentAndRole(rows []api.UsageRow) []api.UsageRow {
	var sums []api.UsageRow
	total := api.UsageRow{Agent: "total"}
	for _, row := range rows {
		i := slices.IndexFunc(sums, func(sum api.UsageRow) bool { return sum.Agent == row.Agent && sum.Role == row.Role })
		if i < 0 {
			i, sums = len(sums), append(sums, api.UsageRow{Agent: row.Agent, Role: row.Role})
		}
		for _, sum := range []*api.UsageRow{&sums[i], &total} {
			sum.Runs, sum.Usage = sum.Runs+row.Runs, sum.Usage.Plus(row.Usage)
		}
	}
	slices.SortFunc(sums, func(x, y api.UsageRow) int { return cmp.Or(cmp.Compare(x.Agent, y.Agent), cmp.Compare(x.Role, y.Role)) })
	if len(sums) > 1 {
		sums = append(sums, total)
	}
	return sums
}
