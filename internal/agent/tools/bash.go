package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"legate/internal/api"
	"legate/internal/proc"
)

const (
	defaultTimeout = 120  // seconds
	maxTimeout     = 3600 // seconds
	// Of a command's output, only the first and the last bytes are kept.
	outputHead = 4 << 20
	outputTail = 64 << 10
)

// unattended keeps programs from waiting for a person who is not there.
var unattended = []string{"PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "TERM=dumb"}

type bashArgs struct {
	Command string
	Timeout float64
}

func (w Workspace) bashTool() Tool {
	return exclusive(define(api.ToolBash, "Run a command in a new shell, with no stdin. Background jobs end with it. timeout is in seconds, default 120.",
		w.bash, required("command", "string"), optional("timeout", "number")))
}

func (w Workspace) bash(ctx context.Context, args bashArgs) (Result, error) {
	if args.Timeout < 0 || args.Timeout > maxTimeout {
		return Result{}, fmt.Errorf("timeout is in seconds, at most %d", maxTimeout)
	}
	shell, err := proc.LookPath("bash", w.Env)
	if err != nil {
		shell = "/bin/sh"
	}
	process, err := proc.Start(proc.Command{
		Argv: []string{shell, "-c", "exec 2>&1; " + args.Command},
		Dir:  w.Dir,
		Env:  slices.Concat(w.Env, unattended),
	})
	if err != nil {
		return Result{}, err
	}
	defer process.Close()
	_ = process.Stdin().Close()

	timeout := time.Duration(cmp.Or(args.Timeout, defaultTimeout) * float64(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("killed after the timeout of %v", timeout))
	defer cancel()
	keepAlive := context.AfterFunc(ctx, process.Close)
	var output boundedOutput
	_, _ = io.Copy(&output, process.Stdout()) // It fails only if Close has closed the pipe.
	<-process.Done()

	err = process.Err()
	if !keepAlive() {
		err = context.Cause(ctx)
	}
	// The shell reports a syntax error in the first line before it redirects anything.
	text := strings.TrimRight(output.String()+process.Stderr(), "\n")
	if err != nil && !errors.Is(err, context.Canceled) {
		text = strings.TrimLeft(text+"\n["+err.Error()+"]", "\n")
	} else if err != nil {
		return Result{}, err
	}
	return Result{Text: text, Failed: err != nil}, nil
}

// boundedOutput holds the two ends of any amount of output.
type boundedOutput struct {
	head, tail []byte
	total      int64
}

func (b *boundedOutput) Write(p []byte) (int, error) {
	b.total += int64(len(p))
	room := min(len(p), outputHead-len(b.head))
	b.head = append(b.head, p[:room]...)
	if b.tail = append(b.tail, p[room:]...); len(b.tail) > outputTail {
		b.tail = b.tail[len(b.tail)-outputTail:]
	}
	return len(p), nil
}

func (b *boundedOutput) String() string {
	if lost := b.total - int64(len(b.head)+len(b.tail)); lost > 0 {
		return fmt.Sprintf("%s\n[… %d bytes of output were not kept …]\n%s", b.head, lost, b.tail)
	}
	return string(b.head) + string(b.tail)
}
