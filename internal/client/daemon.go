package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"legate/internal/api"
	"legate/internal/config"
	"legate/internal/proc"
)

const (
	startTimeout = time.Minute
	pollInterval = 2 * time.Millisecond
	// newStoreSize is about how many bytes a new store takes.
	newStoreSize = 256 << 10
)

// Shutdown stops the daemon and its running turns, and returns once it has
// ended. It does nothing when none is running.
func (c *Client) Shutdown(ctx context.Context) error {
	hello, err := c.Greet(ctx)
	if hello == nil {
		return err
	}
	return c.shutdown(ctx, *hello, api.ShutdownRequest{})
}

func (c *Client) shutdown(ctx context.Context, hello api.Hello, request api.ShutdownRequest) error {
	credential := c.token
	if credential == "" {
		if err := c.prove(hello); err != nil {
			return err
		}
		credential = hello.Key
	}
	payload, _ := json.Marshal(request) // A bool always encodes.
	response, err := c.request(ctx, http.MethodPost, "/v1/shutdown", credential, payload)
	body, err := successBody(ctx, response, err)
	if err != nil {
		return err
	}
	_ = body.Close()
	for !c.daemonGone() {
		if next, err := c.Greet(ctx); err != nil || next != nil && next.PID != hello.PID {
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

// daemonGone reports whether no daemon holds the lock.
func (c *Client) daemonGone() bool {
	lock := flock.New(c.paths.DaemonLock())
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return free || err != nil
}

// ensureDaemon greets the daemon, after it has replaced an idle one of an
// older build or of another sandbox, or started one where there was none.
func (c *Client) ensureDaemon(ctx context.Context) (*api.Hello, error) {
	hello, err := c.Greet(ctx)
	if hello != nil && (config.Built().After(hello.Built) || hello.Enclosure != "" && hello.Enclosure != proc.Enclosure()) {
		_ = c.shutdown(ctx, *hello, api.ShutdownRequest{IfIdle: true}) // A busy one refuses, and goes on serving.
		hello, err = c.Greet(ctx)
	}
	if hello != nil && hello.Enclosure != "" && hello.Enclosure != proc.Namespaces() {
		return nil, api.Errorf(api.SandboxUnavailable, "legate's daemon was started inside another program's sandbox, which would hold your children too, and it is busy: "+
			"try again when its turns have ended, or end them with `legate daemon stop`")
	}
	if hello != nil || err != nil {
		return hello, err
	}
	if err := os.MkdirAll(c.paths.State, 0o700); err != nil {
		return nil, unwritable(err)
	}
	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	hello, err = c.startUnderLock(limited)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		err = api.Errorf(api.Internal, "legate's daemon did not answer within %v: see `legate daemon logs`", startTimeout)
	}
	return hello, err
}

func (c *Client) startUnderLock(ctx context.Context) (*api.Hello, error) {
	lock := flock.New(filepath.Join(c.paths.State, "start.lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	defer func() { _ = lock.Close() }()
	if _, err := lock.TryLockContext(ctx, pollInterval); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, unwritable(err)
	}
	var exited <-chan error
	for {
		if hello, err := c.Greet(ctx); hello != nil || err != nil {
			return hello, err
		}
		select {
		case err := <-exited:
			if err != nil {
				return nil, err
			}
			exited = nil
		default:
		}
		if exited == nil && c.daemonGone() {
			var err error
			if exited, err = c.spawn(); err != nil {
				return nil, err
			}
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// spawn starts a detached daemon. If it exits, the channel gets its error, or nil.
func (c *Client) spawn() (<-chan error, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, api.Errorf(api.Internal, "cannot find legate's own program: %v", err)
	}
	path := filepath.Join(c.paths.State, "daemon.stderr")
	stderr, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, unwritable(err)
	}
	defer func() { _ = stderr.Close() }()
	earlier, _ := stderr.Seek(0, io.SeekEnd)

	daemon := exec.Command(program, "daemon", "serve")
	daemon.Args[0] = os.Args[0]
	daemon.Dir, daemon.Env, daemon.Stderr, daemon.SysProcAttr = string(filepath.Separator), c.daemonEnv(), stderr, detached()
	if err := daemon.Start(); err != nil {
		return nil, api.Errorf(api.Internal, "cannot start legate's daemon: %v", err)
	}
	exited := make(chan error, 1)
	go func() {
		if daemon.Wait() == nil || !daemon.ProcessState.Exited() {
			exited <- nil // It was stopped or killed, so another start may work.
			return
		}
		said, _ := os.ReadFile(path)
		said = said[min(int(earlier), len(said)):]
		exited <- c.refusedToStart(string(said))
	}()
	return exited, nil
}

// refusedToStart returns what the daemon wrote to stderr. It checks for a full
// disk first, since that may have lost the text or caused an obscure error.
func (c *Client) refusedToStart(said string) error {
	trial := filepath.Join(c.paths.State, "room")
	defer func() { _ = os.Remove(trial) }()
	if err := os.WriteFile(trial, make([]byte, newStoreSize), 0o600); err != nil {
		return unwritable(err)
	}
	return api.Errorf(api.Internal, "the daemon could not start: %s", strings.TrimPrefix(api.Line(said, 1000), "legate: "))
}

// daemonEnv is enough to find legate's folders and the sandbox's programs, and holds no key.
func (c *Client) daemonEnv() []string {
	env := []string{"HOME=" + c.paths.Home}
	if c.paths.State == filepath.Join(c.paths.Config, "state") {
		env = append(env, "LEGATE_HOME="+c.paths.Config)
	}
	for _, name := range []string{"PATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SystemRoot", "PATHEXT"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// ownProgram finds this program, on Linux even after its file was deleted.
func ownProgram() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(program); err != nil {
		return "/proc/self/exe", nil
	}
	return program, nil
}

func pause(ctx context.Context) error { return sleep(ctx, pollInterval) }

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
