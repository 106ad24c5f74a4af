package worktree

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

var (
	errMalformed = errors.New("git's answer about the worktree is malformed")
	errNoGit     = api.Errorf(api.InvalidInput, "git 2.32 or later is not on PATH: install git")
)

// git runs git in one folder. Its methods return changed copies.
type git struct {
	dir string
	// launch confines git. Without it git starts directly, with base as its environment.
	launch proc.Launcher
	base   []string
	env    []string
	// config holds keys and values in turn.
	config []string
	input  []byte
	// limit bounds the output of a direct run. Zero is proc.MaxOutput.
	limit int
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) set(key, value string) git {
	g.config = slices.Concat(g.config, []string{key, value})
	return g
}

func (g git) reading(input []byte) git {
	g.input = input
	return g
}

func (g git) readingPaths(paths []string) git { return g.reading(terminated(paths, 0)) }
func (g git) readingLines(lines []string) git { return g.reading(terminated(lines, '\n')) }

func terminated(items []string, end byte) (text []byte) {
	for _, item := range items {
		text = append(append(text, item...), end)
	}
	return text
}

// variables switch off each way in which a reading command runs a program that
// the repository names: a file monitor, a hook, a fetch of missing objects.
func (g git) variables() []string {
	config := append([]string{"core.fsmonitor", "false", "core.hooksPath", os.DevNull}, g.config...)
	env := []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_COUNT=" + strconv.Itoa(len(config)/2)}
	if !slices.Contains(g.env, mayFetch) {
		env = append(env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	}
	for i := 0; i < len(config); i += 2 {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i/2, config[i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i/2, config[i+1]))
	}
	return append(env, g.env...)
}

// mayFetch lets a confined git fetch the blobs that a partial clone lacks.
const mayFetch = "GIT_NO_LAZY_FETCH=0"

// inherited drops the caller's variables that would point git at another
// repository or index, as they do inside a hook.
func inherited(variable string) bool {
	return !strings.HasPrefix(variable, "GIT_") || slices.ContainsFunc(
		[]string{"GIT_EXEC_PATH=", "GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=", "GIT_AUTHOR_", "GIT_COMMITTER_"},
		func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// command starts no keeper, which would cost more than most of these commands.
func (g git) command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	program, err := proc.LookPath("git", g.base)
	if err != nil || !isRecent(program, g.base) {
		return nil, errNoGit
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = g.dir, time.Second
	cmd.Env = append(slices.DeleteFunc(slices.Clone(g.base), func(v string) bool { return !inherited(v) }), g.variables()...)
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

func (g git) output(ctx context.Context, args ...string) (output []byte, err error) {
	if g.launch != nil {
		output, err = proc.Output(ctx, g.launch, proc.Command{Argv: append([]string{"git"}, args...), Dir: g.dir, Env: g.variables()}, g.input)
	} else {
		output, err = g.direct(ctx, args)
	}
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, errNoGit):
		return nil, errNoGit
	case errors.Is(err, proc.ErrTooMuchOutput):
		return nil, api.Errorf(api.LimitExceeded, "git's %s gave more than 256 MiB: delete or ignore the large files, or copy them by hand", args[0])
	case err != nil && strings.Contains(err.Error(), "unable to write"): // git does not say why
		return output, fmt.Errorf("%s in %s cannot write, so free some space if the disk is full: %w", args[0], g.dir, err)
	case err != nil:
		return output, fmt.Errorf("%s in %s: %w", args[0], g.dir, err)
	}
	return output, nil
}

func (g git) direct(ctx context.Context, args []string) ([]byte, error) {
	cmd, err := g.command(ctx, args...)
	if err != nil {
		return nil, err
	}
	stdout, stderr := &boundedBuffer{room: cmp.Or(g.limit, proc.MaxOutput)}, &strings.Builder{}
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

func (g git) run(ctx context.Context, args ...string) error {
	_, err := g.output(ctx, args...)
	return err
}

// line runs a command that prints one line.
func (g git) line(ctx context.Context, args ...string) (string, error) {
	output, err := g.output(ctx, args...)
	return strings.TrimSuffix(string(output), "\n"), err
}

// id runs a command that prints one object's id.
func (g git) id(ctx context.Context, args ...string) (string, error) {
	id, err := g.line(ctx, args...)
	if err == nil && !isObjectID(id) {
		return "", errMalformed
	}
	return id, err
}

// ids runs a command that prints an id on each line.
func (g git) ids(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.output(ctx, args...)
	ids := strings.Fields(string(output))
	if err == nil && slices.ContainsFunc(ids, func(id string) bool { return !isObjectID(id) }) {
		return nil, errMalformed
	}
	return ids, err
}

// list runs a command that ends each item with NUL.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.output(ctx, args...)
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

// exitCode returns the status with which git failed, or 0 for any other error.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return exit.Code
	}
	return 0
}

// gitRefused is the status with which git gives up, as on a broken repository.
const gitRefused = 128

func isObjectID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

func short(id string) string { return id[:min(len(id), 12)] }

// excluding turns ids into the revisions that leave them out.
func excluding(ids ...string) (revisions []string) {
	for _, id := range ids {
		if id != "" {
			revisions = append(revisions, "^"+id)
		}
	}
	return revisions
}
