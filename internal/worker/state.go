package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"legate/internal/api"
	"legate/internal/files"
)

// retention is how long a worker keeps a conversation, or a project's objects, unused.
const retention = 7 * 24 * time.Hour

// claimState locks the state folder of the worker's name, in which its
// conversations outlive it. Unnamed workers on one machine take NAME, NAME-2 and so on.
func (w *worker) claimState() (unlock func(), err error) {
	host, _ := os.Hostname()
	base := cmp.Or(w.Name, host, "worker")
	if !filepath.IsLocal(base) || strings.ContainsAny(base, `/\`) || base != api.Line(base, 64) {
		return nil, api.Errorf(api.InvalidInput, "a worker cannot be named %q: use up to 64 letters, digits and dashes", api.Line(base, 64))
	}
	for n := 1; ; n++ {
		if w.offer.Name = base; n > 1 {
			w.offer.Name = fmt.Sprint(base, "-", n)
		}
		state := filepath.Join(w.Paths.State, "workers", w.offer.Name)
		if err := os.MkdirAll(filepath.Join(state, "projects"), 0o700); err != nil {
			return nil, err
		}
		lock := flock.New(filepath.Join(state, "worker.lock"))
		switch locked, err := lock.TryLock(); {
		case err != nil:
			return nil, err
		case locked:
			w.Paths.State = state
			return func() { _ = lock.Close() }, w.loadID()
		case w.Name != "":
			return nil, api.Errorf(api.InvalidInput, "a worker named %q is already running on this machine: choose another --name", w.Name)
		}
	}
}

// loadID tells this worker from any other of the same name.
func (w *worker) loadID() error {
	path := filepath.Join(w.Paths.State, "id")
	id, err := os.ReadFile(path)
	if len(id) == 0 && (err == nil || errors.Is(err, os.ErrNotExist)) {
		id = []byte(rand.Text())
		err = os.WriteFile(path, id, 0o600)
	}
	w.offer.ID = string(id)
	return err
}

// project returns the folder for one caller's project, and marks it as in use.
func (w *worker) project(key string) (string, error) {
	if !filepath.IsLocal(key) {
		return "", api.Errorf(api.InvalidInput, "the job names the project %q", key)
	}
	folder := filepath.Join(w.Paths.State, "projects", key)
	return folder, errors.Join(os.MkdirAll(folder, 0o700), os.Chtimes(folder, time.Now(), time.Now()))
}

// tidy deletes, now and then, what has passed its retention.
func (w *worker) tidy(ctx context.Context) {
	for {
		_, err := w.engine.Prune(ctx, api.PruneRequest{OlderThan: api.Duration(retention), Delivered: true})
		projects, _ := filepath.Glob(filepath.Join(w.Paths.State, "projects", "*"))
		for _, folder := range projects {
			if info, statErr := os.Stat(folder); statErr == nil && time.Since(info.ModTime()) > 2*retention {
				err = errors.Join(err, files.RemoveAll(folder))
			}
		}
		if err != nil {
			w.Log.Warn("old children could not be deleted", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}
