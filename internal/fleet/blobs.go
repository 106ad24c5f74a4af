package fleet

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"legate/internal/api"
)

// maxInline keeps a message well under the server's usual limit of 1 MiB.
const maxInline = 256 << 10

// putBlob stores data under its digest.
func (l *Link) putBlob(ctx context.Context, data []byte) (name string, err error) {
	ctx, cancel := context.WithTimeout(ctx, transferTime(len(data)))
	defer cancel()
	name = digest(data)
	_, err = l.blobs.PutBytes(ctx, name, data)
	return name, err
}

func (l *Link) blob(ctx context.Context, name string) ([]byte, error) {
	info, err := within(ctx, func(ctx context.Context) (*jetstream.ObjectInfo, error) { return l.blobs.GetInfo(ctx, name) })
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTime(int(info.Size)))
	defer cancel()
	return l.blobs.GetBytes(ctx, name)
}

// transferTime allows for a line of 256 KiB a second.
func transferTime(size int) time.Duration {
	return 2*callTimeout + time.Duration(size>>18)*time.Second
}

// seal returns a value as a message: its JSON, or if that is large a blob's name in quotes.
func (l *Link) seal(ctx context.Context, value any) ([]byte, error) {
	data, err := api.Encode(value)
	if err != nil || len(data) <= maxInline {
		return data, err
	}
	name, err := l.putBlob(ctx, data)
	return []byte(`"` + name + `"`), err
}

func (l *Link) unseal(ctx context.Context, message []byte, into any) (err error) {
	if name := ""; json.Unmarshal(message, &name) == nil {
		if message, err = l.blob(ctx, name); err != nil {
			return err
		}
	}
	if err := json.Unmarshal(message, into); err != nil {
		return api.Errorf(api.AgentError, "a message on the NATS server is not legate's: %v", err)
	}
	return nil
}
