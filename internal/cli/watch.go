package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/term"

	"legate/internal/api"
)

const (
	// The alternate screen leaves the scrollback as it was.
	enterScreen = "\x1b[?1049h\x1b[?25l" + wrapOff
	leaveScreen = wrapOn + "\x1b[?25h\x1b[?1049l"
	cursorHome  = "\x1b[H"
	clearBelow  = "\x1b[J"

	// watchTick is how often the times and the window size are refreshed, and a lost daemon is looked for.
	watchTick = 250 * time.Millisecond
)

// watchStatus shows the children until it is interrupted: redrawn in place on
// a terminal, and otherwise printed anew for each change.
func (a *app) watchStatus(ctx context.Context, request api.StatusRequest) error {
	if a.json {
		return a.followStatus(ctx, request, func(status api.Status) error { return a.printJSON(status) }, a.noteDaemonGone)
	}
	if canRedraw(a.stdout) {
		return a.watchOnScreen(ctx, request)
	}
	return a.followStatus(ctx, request, func(status api.Status) error {
		_, err := fmt.Fprintf(a.stdout, "%s\n\n", strings.Join(treeLines(status, uncoloured), "\n"))
		return err
	}, a.noteDaemonGone)
}

const daemonGone = "The daemon has stopped. Waiting for another command to start it."

func (a *app) noteDaemonGone() { a.notef("%s", daemonGone) }

// followStatus calls each for every change, and gone when the daemon ends. It
// waits for the next daemon rather than start one, which would undo `daemon stop`.
func (a *app) followStatus(ctx context.Context, request api.StatusRequest, each func(api.Status) error, gone func()) error {
	for {
		err := a.client.Watch(ctx, request, each)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil && !api.Is(err, api.Interrupted) {
			return err
		}
		gone()
		for running := false; !running; _, running = a.client.Probe(ctx) {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(watchTick):
			}
		}
	}
}

func (a *app) watchOnScreen(ctx context.Context, request api.StatusRequest) error {
	// A nil status means that the daemon is gone.
	updates, ended := make(chan *api.Status), make(chan error)
	go func() {
		each := func(status api.Status) error { updates <- &status; return nil }
		ended <- a.followStatus(ctx, request, each, func() { updates <- nil })
	}()
	_, _ = io.WriteString(a.stdout, enterScreen)
	defer func() { _, _ = io.WriteString(a.stdout, leaveScreen) }()
	ticker := time.NewTicker(watchTick)
	defer ticker.Stop()

	var status *api.Status
	lines, drawn := []string{}, ""
	for {
		select {
		case err := <-ended:
			return err
		case status = <-updates:
			lines = []string{daemonGone}
		case <-ticker.C:
		}
		if status != nil {
			lines = treeLines(*status, colourOf)
		}
		_, height, _ := term.GetSize(int(a.stdout.Fd()))
		if next := frame(lines, height); next != drawn {
			drawn = next
			_, _ = io.WriteString(a.stdout, next)
		}
	}
}

// frame draws the lines that fit over the last frame. A height of zero is unknown.
func frame(lines []string, height int) string {
	if height > 1 && len(lines) > height {
		lines = append(lines[:height-1:height-1], fmt.Sprintf("… and %d more lines", len(lines)-height+1))
	}
	return cursorHome + clearLine + strings.Join(lines, "\n"+clearLine) + clearBelow
}
