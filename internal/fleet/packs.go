package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"legate/internal/api"
	"legate/internal/landing"
	"legate/internal/worktree"
)

const (
	// MaxFolder bounds the files that travel with a child, in bytes.
	MaxFolder = 200 << 20
	// packReuse ends well before a pack expires, so that a job can outwait its queue.
	packReuse = blobLifetime - logLifetime
	// maxIdlePacks is how many packs that the latest snapshot does not need are remembered.
	maxIdlePacks = 32
)

// sentPack is a pack on the server, and the objects in it.
type sentPack struct {
	Name    string   `json:"name"`
	Objects []string `json:"objects"`
}

// ProjectKey names one machine's project to workers, without giving its path.
func ProjectKey(project string) string {
	host, _ := os.Hostname() // projects that share a key only share a cache
	return digest(host + "\x00" + project)
}

// Ship puts the objects of a checkout on the server, leaving out those that it
// already has, and returns the packs that hold them. The file at index
// remembers what was sent of this project.
func (l *Link) Ship(ctx context.Context, tree *landing.Work, index string) (worktree.Manifest, []string, error) {
	snapshot, objects, err := tree.Manifest(ctx)
	if err != nil {
		return snapshot, nil, api.AsError(err, api.Internal)
	}
	l.packing.Lock()
	defer l.packing.Unlock()
	var sent, needed, idle []sentPack
	if data, err := os.ReadFile(index); err == nil && json.Unmarshal(data, &sent) != nil {
		sent = nil // everything is sent again
	}
	missing := map[string]bool{}
	for _, object := range objects {
		missing[object] = true
	}
	for _, pack := range sent {
		if !slices.ContainsFunc(pack.Objects, func(object string) bool { return missing[object] }) {
			idle = append(idle, pack)
		} else if kept, err := l.keeps(ctx, pack.Name); err != nil {
			return snapshot, nil, err
		} else if kept {
			needed = append(needed, pack)
			for _, object := range pack.Objects {
				delete(missing, object)
			}
		}
	}
	if objects = slices.DeleteFunc(objects, func(object string) bool { return !missing[object] }); len(objects) > 0 {
		data, err := tree.Pack(ctx, objects)
		if err != nil {
			return snapshot, nil, api.AsError(err, api.Internal)
		}
		name, err := l.putBlob(ctx, data)
		if err != nil {
			return snapshot, nil, err
		}
		needed = append(needed, sentPack{name, objects})
		data, _ = json.Marshal(slices.Concat(needed, idle[:min(len(idle), maxIdlePacks)])) // strings cannot fail
		if err := errors.Join(os.MkdirAll(filepath.Dir(index), 0o700), os.WriteFile(index, data, 0o600)); err != nil {
			return snapshot, nil, api.AsError(err, api.Internal)
		}
	}
	names := make([]string, len(needed))
	for i, pack := range needed {
		names[i] = pack.Name
	}
	return snapshot, names, nil
}

// keeps reports whether the server will hold a blob for as long as a new job may need it.
func (l *Link) keeps(ctx context.Context, name string) (bool, error) {
	info, err := within(ctx, func(ctx context.Context) (*jetstream.ObjectInfo, error) { return l.blobs.GetInfo(ctx, name) })
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return false, nil
	}
	return err == nil && time.Since(info.ModTime) < packReuse, err
}

// Receive adds to a cache those of a visit's packs that it lacks.
func (l *Link) Receive(ctx context.Context, child *NewChild, into *landing.Received, env []string) error {
	l.packing.Lock()
	defer l.packing.Unlock()
	for _, name := range child.Packs {
		receipt := filepath.Join(string(into.Cache), "received-"+digest(name))
		if _, err := os.Stat(receipt); err == nil {
			continue
		}
		var pack []byte
		err := l.persist(ctx, func() (err error) {
			pack, err = l.blob(ctx, name)
			return err
		})
		if err == nil {
			err = into.Add(ctx, env, pack)
		}
		if err == nil {
			err = os.WriteFile(receipt, nil, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
