package local

import (
	"context"
	"errors"
	"io"
	"strings"

	"legate/internal/driver"
	"legate/internal/engine"
	"legate/internal/policy"
	"legate/internal/proc"
	"legate/internal/sandbox"
)

// maxOutput is how much of the end of a command's output is kept.
const maxOutput = 1 << 20

// Shell runs a command line in the child's folder and sandbox, without its
// agent's keys, until it exits or ctx ends. The code is -1 after a signal.
func (r *Runner) Shell(ctx context.Context, job engine.Job, command string) (code int, output string, err error) {
	held, err := r.sandbox(&job, driver.Traits{})
	if err != nil {
		return 0, "", err
	}
	start, variables, err := held.launcher(ctx)
	if err != nil {
		return 0, "", err
	}
	process, err := start.WithEnv(held.env)(proc.Command{Argv: proc.Shell(command, held.env), Dir: job.Dir, Env: []string{"PWD=" + job.Dir}})
	if err != nil {
		return 0, "", err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, process.Close)()
	_ = process.Stdin().Close()
	var end outputEnd
	_, _ = io.Copy(&end, process.Stdout()) // it fails only when ctx closes the process
	<-process.Done()

	// The shell reports a syntax error before it redirects anything.
	output = policy.FindSecrets(variables, nil).Redact(strings.ToValidUTF8(string(end)+process.Stderr(), "\uFFFD"))
	if exit, ok := errors.AsType[*proc.ExitError](process.Err()); ok && ctx.Err() == nil {
		if confined, ok := process.(*sandbox.Confined); ok {
			for _, notice := range confined.Explain(output, held.withheld) {
				output += "\nlegate: " + notice.Message
			}
		}
		return exit.Code, output, nil
	}
	return 0, output, errors.Join(ctx.Err(), process.Err())
}

// outputEnd keeps at least the last maxOutput bytes written to it.
type outputEnd []byte

func (o *outputEnd) Write(data []byte) (int, error) {
	if *o = append(*o, data...); len(*o) > 2*maxOutput {
		*o = append((*o)[:0], (*o)[len(*o)-maxOutput:]...)
	}
	return len(data), nil
}
