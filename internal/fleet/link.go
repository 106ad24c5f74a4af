package fleet

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"legate/internal/api"
	"legate/internal/config"
)

const (
	jobSubjects     = "legate.v1.jobs."
	logSubjects     = "legate.v1.log."
	nudgeSubjects   = "legate.v1.nudge."
	checkSubjects   = "legate.v1.check."
	controlSubjects = "legate.v1.control."

	// A job expires before the log that fences it, and a blob after all that may name it.
	jobLifetime  = 6 * day
	logLifetime  = 7 * day
	blobLifetime = 30 * day
	day          = 24 * time.Hour

	// Heartbeat is how often a worker renews its offer, which lapses after offerLifetime.
	Heartbeat     = 2 * time.Second
	offerLifetime = 10 * time.Second

	// callTimeout bounds one request to the server.
	callTimeout = 5 * time.Second
	retryPause  = 500 * time.Millisecond
)

// Link is a connection to the server, which it renews for ever. It is safe for concurrent use.
type Link struct {
	conn    *nats.Conn
	js      jetstream.JetStream
	log     jetstream.Stream
	offers  jetstream.KeyValue
	blobs   jetstream.ObjectStore
	roster  roster
	packing sync.Mutex
}

// Connect dials the server, and creates the streams and buckets that it lacks.
func Connect(ctx context.Context, server config.NATS) (*Link, error) {
	if err := checkAddress(server.URL); err != nil {
		return nil, err
	}
	options := []nats.Option{
		nats.Name("legate"), nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectBufSize(-1),
		nats.PingInterval(callTimeout), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if server.Credentials != "" {
		options = append(options, nats.UserCredentials(server.Credentials))
	}
	if server.CA != "" {
		options = append(options, nats.RootCAs(server.CA))
	}
	conn, err := nats.Connect(server.URL, options...)
	if err != nil {
		return nil, unusable(server.URL, err)
	}
	l := &Link{conn: conn}
	if err := l.provision(ctx); err != nil {
		conn.Close()
		return nil, unusable(server.URL, err)
	}
	return l, nil
}

// checkAddress refuses, without quoting it, a list of URLs in which a password
// could be taken for a host or a path, and so be dialled or shown.
func checkAddress(list string) error {
	if list == "" {
		return api.Errorf(api.InvalidInput, "workers need a NATS server: name it in config.yaml as `nats: {url: nats://HOST:4222}`")
	}
	for i, address := range strings.Split(list, ",") {
		address = strings.TrimSpace(address)
		bare := !strings.Contains(address, "://")
		if bare {
			address = "nats://" + address
		}
		if parsed, err := url.Parse(address); err != nil || strings.Contains(address, "@") && (parsed.User == nil || bare && i > 0) {
			return api.Errorf(api.InvalidInput, "the NATS server's address is not a URL: write nats://HOST:4222 or nats://USER:PASSWORD@HOST:4222, "+
				"and in a password %%20 for a space, %%2F for /, %%2C for a comma and %%23 for #")
		}
	}
	return nil
}

// provision leaves alone what exists, so that an operator can add replicas or limits.
func (l *Link) provision(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	if l.js, err = jetstream.New(l.conn); err != nil {
		return err
	}
	for _, stream := range []jetstream.StreamConfig{
		{Name: jobStream, Subjects: []string{jobSubjects + "*"}, Retention: jetstream.WorkQueuePolicy, MaxAge: jobLifetime},
		{Name: "LEGATE_LOG", Subjects: []string{logSubjects + "*"}, MaxAge: logLifetime},
	} {
		if l.log, err = l.js.Stream(ctx, stream.Name); errors.Is(err, jetstream.ErrStreamNotFound) {
			l.log, err = l.js.CreateStream(ctx, stream)
		}
		if err != nil {
			return err
		}
	}
	offers := jetstream.KeyValueConfig{Bucket: "legate_workers", TTL: offerLifetime}
	if l.offers, err = l.js.KeyValue(ctx, offers.Bucket); errors.Is(err, jetstream.ErrBucketNotFound) {
		l.offers, err = l.js.CreateKeyValue(ctx, offers)
	}
	if err != nil {
		return err
	}
	blobs := jetstream.ObjectStoreConfig{Bucket: "legate_blobs", TTL: blobLifetime}
	if l.blobs, err = l.js.ObjectStore(ctx, blobs.Bucket); errors.Is(err, jetstream.ErrBucketNotFound) {
		l.blobs, err = l.js.CreateObjectStore(ctx, blobs)
	}
	return err
}

// Close ends the connection.
func (l *Link) Close() { l.conn.Close() }
