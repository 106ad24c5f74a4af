package engine

import (
	"context"
	"os"
	"path/filepath"

	"legate/internal/api"
	"legate/internal/files"
	"legate/internal/grant"
	"legate/internal/landing"
	"legate/internal/store"
	"legate/internal/worktree"
)

// Guest is a child that another machine has sent to a worker's engine.
type Guest struct {
	*grant.Guest
	Received *landing.Received
}

// CheckGuest says what RunGuest would refuse or give notice of, and starts nothing.
func (e *Engine) CheckGuest(ctx context.Context, claimed api.Caller, request api.RunRequest, guest *grant.Guest) (Checked, error) {
	d, m, err := e.draft(ctx, &caller{Caller: grant.NewCaller(claimed, nil, false)}, request, guest)
	if err != nil {
		return Checked{}, err
	}
	d.Dir, d.GitFolder = filepath.Join(files.Resolve(e.Paths.Work("")), d.ID), "" // an empty stand-in for its checkout
	defer e.removeFiles(d.ID)
	if err := os.MkdirAll(d.Dir, 0o700); err != nil {
		return Checked{}, err
	}
	err = e.checkRunnable(ctx, d, m)
	return Checked{d.Binding().EnforcedBy, d.Notices}, err
}

// SendGuest is Send for a guest, whose caller decides its check.
func (e *Engine) SendGuest(ctx context.Context, claimed api.Caller, id string, request api.SendRequest, check store.CheckRule, checkOnly bool) (api.Result, error) {
	request.Check = check.Command // so that the worker's ceiling applies to it
	return e.send(ctx, claimed, id, request, func(m *Message) { m.check, m.CheckOnly = &check, checkOnly })
}

// ImportGuest merges what has changed in a guest's worktree on its caller's machine.
func (e *Engine) ImportGuest(ctx context.Context, id string, env []string, parcel *worktree.Parcel) ([]api.Notice, error) {
	return withChild(e, api.Caller{}, id, func(_ *caller, c *child) ([]api.Notice, error) { return e.workOf(c, env).Import(ctx, parcel) })
}

// ExportGuest returns the files and commits that a guest's caller lacks.
func (e *Engine) ExportGuest(ctx context.Context, id string, env []string) (*worktree.Parcel, error) {
	return withChild(e, api.Caller{}, id, func(_ *caller, c *child) (*worktree.Parcel, error) { return e.workOf(c, env).Export(ctx) })
}

// Join gives a message to a child's running turn, and never begins another: as
// the answer to its question, or with steer as a change of course.
func (e *Engine) Join(ctx context.Context, id, text string, steer bool) error {
	m, err := newMessage(text, nil, store.Terms{})
	if err != nil {
		return err
	}
	_, err = withChild(e, api.Caller{}, id, func(_ *caller, c *child) (any, error) {
		e.mu.Lock()
		leader := c.leaderLocked()
		e.mu.Unlock()
		if leader != nil {
			if joined, err := leader.tryJoin(ctx, m, api.SendRequest{Now: steer}); joined || err != nil {
				return nil, err
			}
		}
		return nil, api.Errorf(api.InvalidInput, "the turn of child %s cannot take the message", id)
	})
	return err
}
