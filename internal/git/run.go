// Package git runs git's plumbing, and reads what it prints. It switches off hooks,
// file monitors and lazy fetches, and treats the output as untrusted.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"legate/internal/api"
	"legate/internal/proc"
)

// The errors of a git that cannot be used.
var (
	ErrMalformed    = errors.New("git's answer about the worktree is malformed")
	ErrNotInstalled = api.Errorf(api.InvalidInput, "git 2.32 or later is not on PATH: install git")
)

// Runner runs git in one folder. Its methods return changed copies.
type Runner struct {
	Dir string
	// Launch confines git. Without it git starts directly, with Base as its environment.
	Launch proc.Launcher
	Base   []string
	env    []string
	// config holds keys and values in turn.
	config []string
	input  []byte
	// Limit bounds the output of a direct run. Zero is proc.MaxOutput.
	Limit int
}

// With adds environment variables.
func (g Runner) With(env ...string) Runner {
	g.env = slices.Concat(g.env, env)
	return g
}

// Set adds a setting, which outranks every config file.
func (g Runner) Set(key, value string) Runner {
	g.config = slices.Concat(g.config, []string{key, value})
	return g
}

// Reading sets git's input.
func (g Runner) Reading(input []byte) Runner {
	g.input = input
	return g
}

// ReadingPaths is Reading for a command that takes -z.
func (g Runner) ReadingPaths(paths []string) Runner { return g.Reading(Terminated(paths, 0)) }

// ReadingLines is Reading for a command that takes an item on each line.
func (g Runner) ReadingLines(lines []string) Runner { return g.Reading(Terminated(lines, '\n')) }

// Terminated puts end after each item.
func Terminated(items []string, end byte) (text []byte) {
	for _, item := range items {
		text = append(append(text, item...), end)
	}
	return text
}

// variables switch off each way in which a reading command runs a program that
// the repository names: a file monitor, a hook, a fetch of missing objects.
func (g Runner) variables() []string {
	config := append([]string{"core.fsmonitor", "false", "core.hooksPath", os.DevNull}, g.config...)
	env := []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_COUNT=" + strconv.Itoa(len(config)/2)}
	if !slices.Contains(g.env, MayFetch) {
		env = append(env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	}
	for i := 0; i < len(config); i += 2 {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i/2, config[i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i/2, config[i+1]))
	}
	return append(env, g.env...)
}

// MayFetch lets a confined git fetch the blobs that a partial clone lacks.
const MayFetch = "GIT_NO_LAZY_FETCH=0"

// inherited drops the caller's variables that would point git at another
// repository or index, as they do inside a hook.
func inherited(variable string) bool {
	return !strings.HasPrefix(variable, "GIT_") || slices.ContainsFunc(
		[]string{"GIT_EXEC_PATH=", "GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=", "GIT_AUTHOR_", "GIT_COMMITTER_"},
		func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// Command starts no keeper, which would cost more than most of these commands.
func (g Runner) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	program, err := proc.LookPath("git", g.Base)
	if err != nil || !isRecent(program, g.Base) {
		return nil, ErrNotInstalled
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = g.Dir, time.Second
	cmd.Env = append(slices.DeleteFunc(slices.Clone(g.Base), func(v string) bool { return !inherited(v) }), g.variables()...)
	return cmd, nil
}

// recentGits holds the paths of the programs that isRecent has accepted.
var recentGits sync.Map

// isRecent refuses a git that would silently ignore the variables which carry its settings.
func isRecent(program string, env []string) bool {
	if _, ok := recentGits.Load(program); ok {
		return true
	}
	cmd := exec.Command(program, "version")
	cmd.Env = append([]string{}, env...)
	output, _ := cmd.Output() // what prints no version is refused
	var major, minor int
	if _, err := fmt.Sscanf(string(output), "git version %d.%d", &major, &minor); err != nil || major*1000+minor < 2032 {
		return false
	}
	recentGits.Store(program, true)
	return true
}

// Output runs a command, and returns what it printed even if it failed.
func (g Runner) Output(ctx context.Context, args ...string) (output []byte, err error) {
	if g.Launch != nil {
		output, err = proc.Output(ctx, g.Launch, proc.Command{Argv: append([]string{"git"}, args...), Dir: g.Dir, Env: g.variables()}, g.input)
	} else {
		output, err = g.direct(ctx, args)
	}
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, ErrNotInstalled):
		return nil, ErrNotInstalled
	case errors.Is(err, proc.ErrTooMuchOutput):
		return nil, api.Errorf(api.LimitExceeded, "git's %s gave more than 256 MiB: delete or ignore the large files, or copy them by hand", args[0])
	case CannotWrite(err):
		return output, fmt.Errorf("%s in %s cannot write, so free some space if the disk is full: %w", args[0], g.Dir, err)
	case err != nil:
		return output, fmt.Errorf("%s in %s: %w", args[0], g.Dir, err)
	}
	return output, nil
}

func (g Runner) direct(ctx context.Context, args []string) ([]byte, error) {
	cmd, err := g.Command(ctx, args...)
	if err != nil {
		return nil, err
	}
	stdout, stderr := &boundedBuffer{room: cmp.Or(g.Limit, proc.MaxOutput)}, &strings.Builder{}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if g.input != nil {
		cmd.Stdin = bytes.NewReader(g.input)
	}
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		said := stderr.String()
		err = fmt.Errorf("git: %w: %s", &proc.ExitError{Code: exit.ExitCode()}, strings.TrimSpace(said[max(0, len(said)-2048):]))
	}
	switch {
	case stdout.room < 0:
		return nil, proc.ErrTooMuchOutput
	case err != nil:
		return stdout.data, cmp.Or(ctx.Err(), err)
	}
	return stdout.data, nil
}

type boundedBuffer struct {
	data []byte
	room int
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.room -= len(p); b.room < 0 {
		return 0, proc.ErrTooMuchOutput
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// Run is Output without the output.
func (g Runner) Run(ctx context.Context, args ...string) error {
	_, err := g.Output(ctx, args...)
	return err
}

// Line runs a command that prints one line.
func (g Runner) Line(ctx context.Context, args ...string) (string, error) {
	output, err := g.Output(ctx, args...)
	return strings.TrimSuffix(string(output), "\n"), err
}

// ID runs a command that prints one object's id.
func (g Runner) ID(ctx context.Context, args ...string) (string, error) {
	id, err := g.Line(ctx, args...)
	if err == nil && !IsID(id) {
		return "", ErrMalformed
	}
	return id, err
}

// IDs runs a command that prints an id on each line.
func (g Runner) IDs(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.Output(ctx, args...)
	ids := strings.Fields(string(output))
	if err == nil && slices.ContainsFunc(ids, func(id string) bool { return !IsID(id) }) {
		return nil, ErrMalformed
	}
	return ids, err
}

// List runs a command that ends each item with NUL.
func (g Runner) List(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.Output(ctx, args...)
	return splitNUL(string(output)), err
}

func splitNUL(text string) (items []string) {
	for item := range strings.SplitSeq(text, "\x00") {
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// ExitCode returns the status with which git failed, or 0 for any other error.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return exit.Code
	}
	return 0
}

// CannotWrite reports whether git failed as it does on a full disk, for which it often gives no cause.
func CannotWrite(err error) bool {
	return ExitCode(err) != 0 && slices.ContainsFunc([]string{"No space left", "quota exceeded", "unable to write", "couldn't write", "Out of diskspace"},
		func(words string) bool { return strings.Contains(err.Error(), words) })
}

// Refused is the status with which git gives up, as on a broken repository.
const Refused = 128
