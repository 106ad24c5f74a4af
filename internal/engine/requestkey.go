package engine

import (
	"context"
	"strconv"

	"legate/internal/api"
)

// maxKey bounds a request's key, in bytes.
const maxKey = 200

// once makes a request that has a key at most once for its caller. A repeat
// returns the turn that took the first, as it now stands. do stores the name
// that it is given together with that turn.
func (e *Engine) once(ctx context.Context, claimed api.Caller, key string, do func(name string) (api.Result, error)) (api.Result, error) {
	if key == "" {
		return do("")
	}
	if len(key) > maxKey {
		return api.Result{}, api.Errorf(api.LimitExceeded, "a request's key holds at most %d bytes: use a hash or a random text", maxKey)
	}
	name := claimed.Child + "/" + key
	if claimed.Child == "" {
		name = strconv.Quote(claimed.Owner) + key
	}
	done := make(chan struct{})
	defer close(done)
	for {
		earlier, underWay := e.requests.LoadOrStore(name, done)
		if !underWay {
			break
		}
		select {
		case <-earlier.(chan struct{}):
		case <-ctx.Done():
			return api.Result{}, ctx.Err()
		}
	}
	defer e.requests.Delete(name)
	if ref, found, err := e.store.Request(name); err != nil {
		return api.Result{}, err
	} else if found {
		return e.Child(claimed, ref)
	}
	return do(name)
}
