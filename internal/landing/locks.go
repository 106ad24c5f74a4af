package landing

import (
	"context"
	"sync"

	"legate/internal/files"
)

// Locks gives each folder, with all that is in it, to one holder at a time. The zero value is ready.
type Locks struct {
	mu sync.Mutex
	// held has a channel for each locked folder, which its unlock closes.
	held map[string]chan struct{}
}

// Lock waits until nobody holds the folder, one inside it or one around it.
func (l *Locks) Lock(ctx context.Context, folder string) (unlock func(), err error) {
	for {
		free := l.tryLock(folder)
		if free == nil {
			return func() { l.unlock(folder) }, nil
		}
		select {
		case <-free:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tryLock takes the folder and returns nil, or returns the channel of a holder that is in the way.
func (l *Locks) tryLock(folder string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	for other, free := range l.held {
		if files.Inside(folder, other) || files.Inside(other, folder) {
			return free
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	l.held[folder] = make(chan struct{})
	return nil
}

func (l *Locks) unlock(folder string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.held[folder])
	delete(l.held, folder)
}
