// Package daemon serves the engine over HTTP on a local socket, and works out
// who is calling. It holds no rule about children.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"legate/internal/api"
	"legate/internal/catalog"
	"legate/internal/client"
	"legate/internal/config"
	"legate/internal/driver/hosted"
	"legate/internal/engine"
	"legate/internal/fleet"
	"legate/internal/local"
	"legate/internal/notify"
	"legate/internal/proc"
	"legate/internal/web"
)

const (
	// lockTimeout is longer than a client holds the lock to look for a daemon.
	lockTimeout = 2 * time.Second
	// closeTimeout is how long the last replies may take.
	closeTimeout = 2 * time.Second
)

type server struct {
	paths   config.Paths
	engine  *engine.Engine
	local   *local.Runner
	catalog *catalog.Catalog
	hub     *hosted.Hub
	log     *slog.Logger
	api     http.Handler
	hello   api.Hello
	keys    keys
	// ctx ends when the engine has drained, and with it every open stream.
	ctx context.Context

	mu sync.Mutex
	// requests counts the open ones, and lastActive is when one last ended.
	requests   int
	lastActive time.Time
	// stopping is closed once the daemon takes no more requests.
	stopping chan struct{}
	// dashboard is nil until the first link is asked for.
	dashboard *web.Gate
	drafts    web.Drafts
}

// Serve runs the daemon until ctx ends, it is told to stop, or it has been idle
// for idleExit. Running turns are stopped and stored before it returns.
func Serve(ctx context.Context, paths config.Paths) error {
	unlock, err := lockState(ctx, paths)
	if err != nil {
		return err
	}
	defer unlock()
	diagnostics := &logFile{path: paths.Log()}
	defer diagnostics.close()

	streams, endStreams := context.WithCancel(context.WithoutCancel(ctx))
	defer endStreams()
	s := &server{
		paths: paths, catalog: catalog.New(paths), hub: hosted.NewHub(), log: slog.New(slog.NewJSONHandler(diagnostics, nil)),
		hello: api.Hello{Version: config.Version(), Built: config.Built(), PID: os.Getpid()},
		ctx:   streams, lastActive: time.Now(), stopping: make(chan struct{}),
	}
	defer s.catalog.Close()
	s.local = local.New(paths, s.hub)
	workers := fleet.NewRunner(paths)
	defer workers.Close()
	notifier := notify.New(paths, s.log)
	defer notifier.Close()
	s.engine, err = engine.Open(engine.Options{Paths: paths, Catalog: s.catalog, Local: s.local, Fleet: workers, Log: s.log, Notify: notifier.Send})
	if err != nil {
		return err
	}
	s.api = s.newMux()
	listener, err := listen(paths.Socket())
	if err != nil {
		return errors.Join(err, s.engine.Close())
	}
	front := &http.Server{
		Handler:           http.HandlerFunc(s.serveSocket),
		BaseContext:       func(net.Listener) context.Context { return streams },
		ConnContext:       s.withPeer,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelError),
		ReadHeaderTimeout: time.Minute,
	}
	go func() {
		_ = front.Serve(listener) // it ends with Shutdown
		s.stop(false)
	}()
	s.log.Info("started", "component", "daemon", "operation", "start", "version", s.hello.Version, "pid", s.hello.PID)

	s.awaitIdleExit(ctx)
	s.stop(false)
	if ctx.Err() != nil {
		s.engine.Interrupt()
	} else {
		s.engine.Drain()
	}
	endStreams()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if front.Shutdown(closing) != nil {
		_ = front.Close() // a reader has stalled
	}
	s.log.Info("stopped", "component", "daemon", "operation", "stop")
	return s.engine.Close()
}

// lockState makes this process the only daemon of a private state folder.
func lockState(ctx context.Context, paths config.Paths) (unlock func(), err error) {
	if err := os.MkdirAll(paths.State, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(paths.DaemonLock())
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another daemon uses %s: `legate daemon stop` ends it", paths.State)
	} else if err != nil {
		return nil, err
	}
	unlock = func() { _ = lock.Close() }
	err = errors.Join(
		os.Chmod(paths.State, 0o700),
		os.RemoveAll(paths.Proofs()),
		os.MkdirAll(paths.Proofs(), 0o700),
		proc.Pin(filepath.Join(paths.State, "bin")),
	)
	if err != nil {
		unlock()
		return nil, err
	}
	_ = os.WriteFile(client.PIDFile(paths), fmt.Appendln(nil, os.Getpid()), 0o600) // It only improves an error message.
	return unlock, nil
}

// listen replaces the socket of a dead daemon, which is safe under the lock.
func listen(socket string) (listener *net.UnixListener, err error) {
	_ = os.Remove(socket) // If this fails, so does ListenUnix, with the cause.
	err = client.WithShortPath(socket, func(address string) error {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // It may have been bound through a temporary path, now gone.
	return listener, os.Chmod(socket, 0o600)
}
