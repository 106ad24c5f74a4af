package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Paths locates legate's files.
type Paths struct {
	// Home is the user's home folder.
	Home string
	// Config holds what people edit: config.yaml, roles/ and skills/.
	Config string
	// State holds what legate writes, and is private to the user.
	State string
}

// Locate finds the folders: under LEGATE_HOME when set, else the platform's usual ones.
func Locate() (Paths, error) {
	home, homeErr := os.UserHomeDir()
	if root := os.Getenv("LEGATE_HOME"); root != "" {
		root, err := filepath.Abs(Paths{Home: home}.Expand(root)) // a host's JSON settings expand nothing
		return Paths{Home: home, Config: root, State: filepath.Join(root, "state")}, err
	}
	configs, err := os.UserConfigDir()
	if err := cmp.Or(homeErr, err); err != nil {
		return Paths{}, fmt.Errorf("%w: set HOME or LEGATE_HOME", err)
	}
	paths := Paths{Home: home, Config: filepath.Join(configs, "legate")}
	switch runtime.GOOS {
	case "darwin":
		paths.State = filepath.Join(paths.Config, "state")
	case "windows":
		paths.State = filepath.Join(cmp.Or(os.Getenv("LOCALAPPDATA"), configs), "legate", "state")
	default:
		states := os.Getenv("XDG_STATE_HOME")
		if !filepath.IsAbs(states) { // which XDG says to ignore
			states = filepath.Join(home, ".local", "state")
		}
		paths.State = filepath.Join(states, "legate")
	}
	return paths, nil
}

// Expand replaces a leading "~" with the home folder.
func (p Paths) Expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && p.Home != "" && (rest == "" || os.IsPathSeparator(rest[0])) {
		return filepath.Join(p.Home, rest)
	}
	return path
}

// File is config.yaml, which need not exist.
func (p Paths) File() string { return filepath.Join(p.Config, "config.yaml") }

// Socket is where the daemon listens.
func (p Paths) Socket() string { return filepath.Join(p.State, "daemon.sock") }

// DaemonLock is held by the daemon for as long as it lives.
func (p Paths) DaemonLock() string { return filepath.Join(p.State, "daemon.lock") }

// Store is the SQLite database.
func (p Paths) Store() string { return filepath.Join(p.State, "legate.db") }

// Log holds the daemon's diagnostics, one JSON object a line.
func (p Paths) Log() string { return filepath.Join(p.State, "daemon.log") }

// Proofs is the folder in which callers prove the user's authority.
func (p Paths) Proofs() string { return filepath.Join(p.State, "proofs") }

// Packs holds every pack's revisions.
func (p Paths) Packs() string { return filepath.Join(p.State, "packs") }

// Work is a child's private folder, which it may write at every level.
func (p Paths) Work(child string) string { return filepath.Join(p.base(child), "work", child) }

// Records holds what legate keeps about a child outside the store, such as
// long texts. The child cannot write there.
func (p Paths) Records(child string) string { return filepath.Join(p.base(child), "records", child) }

// DSHHome is the folder of DeepSeek Harness, found as it finds it.
func (p Paths) DSHHome() string {
	home := p.Expand(cmp.Or(strings.TrimSpace(os.Getenv("DSH_HOME")), "~/.dsh"))
	if absolute, err := filepath.Abs(home); err == nil {
		return absolute
	}
	return home
}
