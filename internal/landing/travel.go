package landing

import (
	"context"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/worktree"
)

// A child on a worker has a worktree there and one on its caller's machine. The
// first turn ships the whole; afterwards parcels keep the two alike.

// Weigh returns the bytes in the files that a worktree of dir would hold.
func Weigh(ctx context.Context, paths config.Paths, dir string, env []string) (int64, error) {
	depot := openDepot(paths)
	defer depot.Close()
	return depot.Weigh(ctx, gitEnv(env), dir)
}

// Manifest describes the worktree as it is, and lists the git objects that this takes.
func (w *Work) Manifest(ctx context.Context) (worktree.Manifest, []string, error) {
	if err := w.upgrade(ctx); err != nil {
		return worktree.Manifest{}, nil, err
	}
	return w.tree.Manifest(ctx, w.access)
}

// Pack returns a git pack of some of those objects.
func (w *Work) Pack(ctx context.Context, objects []string) ([]byte, error) {
	return w.tree.Pack(ctx, w.access, objects)
}

// Received is a worktree that another machine has shipped to a worker.
type Received struct {
	Cache    worktree.Cache
	Manifest worktree.Manifest
}

// Add puts one of its packs in the cache.
func (r *Received) Add(ctx context.Context, env []string, pack []byte) error {
	return r.Cache.Add(ctx, gitEnv(env), r.Manifest, pack)
}

// Export returns what the worktree on the other machine lacks.
func (w *Work) Export(ctx context.Context) (*worktree.Parcel, error) {
	if err := w.upgrade(ctx); err != nil {
		return nil, err
	}
	parcel, err := w.tree.Export(ctx, w.access)
	return &parcel, err
}

// Import merges the other machine's parcel into the worktree. Its notices tell of any conflict.
func (w *Work) Import(ctx context.Context, parcel *worktree.Parcel) ([]api.Notice, error) {
	if err := w.upgrade(ctx); err != nil {
		return nil, err
	}
	outcome, err := w.tree.Import(ctx, w.access, *parcel)
	return notices(outcome.Notes), err
}
