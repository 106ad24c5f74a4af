package client

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"legate/internal/api"
)

// credential returns the child's token, or else a key with the user's authority.
func (c *Client) credential(ctx context.Context) (string, error) {
	if c.token != "" {
		return c.token, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.key == "" {
		hello, err := c.ensureDaemon(ctx)
		if err != nil {
			return "", err
		}
		if err := c.prove(*hello); err != nil {
			return "", err
		}
		c.key = hello.Key
	}
	return c.key, nil
}

func (c *Client) forgetKey(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.key == key {
		c.key = ""
	}
}

// prove creates the file that the daemon named, which no sandbox allows.
func (c *Client) prove(hello api.Hello) error {
	return unwritable(os.WriteFile(filepath.Join(c.paths.Proofs(), filepath.Base(hello.Proof)), nil, 0o600))
}

// unwritable explains a failure to write legate's state. It returns nil for nil.
func unwritable(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return api.Errorf(api.Internal, "the disk that holds legate's state is full (%v): free some space, and try again", err)
	}
	return api.Errorf(api.PermissionDenied, "this process cannot write legate's state (%v), so it cannot act as the user. "+
		"From an agent's sandbox, use the tools that `legate install HOST` adds; otherwise check the folder's owner", err)
}
