package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"legate/internal/api"
)

// maxPatch bounds the part of a diff that a model is given.
const maxPatch = 2 * api.MaxText

// sendActions are what send does in place of a message.
var sendActions = []string{"diff", "apply", "sync", "undo", "discard", "resume"}

// actOnChanges carries out an action that reads or moves a child's changes.
func actOnChanges(ctx context.Context, c *call, action string) (*sdk.CallToolResult, error) {
	id := c.args.word("id")
	var changes api.Changes
	var err error
	var done string
	switch action {
	case "diff":
		changes, err = c.client.Diff(ctx, id, api.DiffRequest{})
		return diffResult(changes), err
	case "apply":
		changes, err = c.client.Apply(ctx, id, api.ApplyRequest{Branch: c.args.word("branch")})
		if done = "applied the changes of"; changes.Branch != "" {
			done = "committed to " + changes.Branch + " the changes of"
		}
	case "sync":
		changes, err = c.client.Sync(ctx, id)
		done = "merged your changes into the worktree of"
	case "undo":
		changes, err = c.client.Undo(ctx, id, api.UndoRequest{})
		done = "took back the changes of"
	case "discard":
		changes, err = c.client.Discard(ctx, id)
		done = "discarded the changes of"
	default:
		err = api.Errorf(api.InvalidInput, "unknown action %q: use one of %s", api.Line(action, 40), strings.Join(sendActions, ", "))
	}
	return changesResult(done, changes), err
}

func changesResult(done string, changes api.Changes) *sdk.CallToolResult {
	changes.Files, changes.Conflicts = firstItems(changes.Files), firstItems(changes.Conflicts)
	changes.Commits = changes.Commits[max(0, len(changes.Commits)-maxItems):]
	text := lines{fmt.Sprintf("%s child %s: %s", done, changes.ID, cmp.Or(strings.Join(changes.Files, ", "), "there were none"))}
	for _, commit := range changes.Commits {
		text.add("commit", fmt.Sprintf("%.12s %s", commit.ID, commit.Subject))
	}
	for _, notice := range changes.Notices {
		text.add("notice", notice.Message)
	}
	if len(changes.Conflicts) > 0 {
		text.add("conflicts", strings.Join(changes.Conflicts, ", "))
		text.add("next", "Send it a message to resolve them, then apply.")
	}
	return reply(text.String(), changes)
}

// diffResult gives a whole patch, or else a list of its files and as many whole files' changes as fit.
func diffResult(changes api.Changes) *sdk.CallToolResult {
	shown := api.Changes{ID: changes.ID, Files: changes.Files, Diff: changes.Diff, Notices: changes.Notices}
	if len(shown.Diff) > maxPatch {
		shown.Diff = shown.Diff[:strings.LastIndex(shown.Diff[:maxPatch], "\ndiff --git ")+1]
		shown.Notices = append(shown.Notices, api.Noticef(api.NoticeChangesCut,
			"the patch has %d bytes, and only the first %d are shown: read the other files in the child's folder", len(changes.Diff), len(shown.Diff)))
	}
	var files []string
	for _, stat := range changes.Stats {
		files = append(files, fmt.Sprintf("%s (%s %s)", stat.Path, stat.Status, stat.Lines()))
	}
	shown.Files = firstItems(shown.Files)
	text := lines{fmt.Sprintf("the changes of child %s: %s", shown.ID, cmp.Or(strings.Join(firstItems(files), ", "), "there are none"))}
	for _, notice := range shown.Notices {
		text.add("notice", notice.Message)
	}
	if shown.Diff != "" {
		text = append(text, "", shown.Diff)
	}
	return reply(text.String(), shown)
}
