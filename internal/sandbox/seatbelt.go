package sandbox

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"legate/internal/proc"
	"legate/internal/sandbox/helper"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// seatbeltBase allows all but writes, signals and Unix sockets. Of two rules that match, the later wins.
const seatbeltBase = `(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny network-outbound (remote unix-socket))
(deny appleevent-send lsopen)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx")
  (literal "/dev/dtracehelper") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
`

var probeSeatbelt = sync.OnceValues(func() (string, error) {
	if output, err := exec.Command(sandboxExec, "-p", seatbeltBase, "/usr/bin/true").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s cannot start (%w: %s): start legate's daemon outside any other sandbox", sandboxExec, err, bytes.TrimSpace(output))
	}
	return sandboxExec, nil
})

func wrapSeatbelt(command proc.Command, l layout) (proc.Command, error) {
	command = helperCommand(helper.Order{Argv: command.Argv, Env: command.Env}, command.Dir)
	command.Argv = slices.Concat([]string{sandboxExec}, seatbeltOptions(l), command.Argv)
	return command, nil
}

// seatbeltOptions passes each path as a parameter, so none is read as profile text.
func seatbeltOptions(l layout) []string {
	var options []string
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	rule := func(action, filter string, paths []string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(options)/2)
			options = append(options, "-D", name+"="+path)
			fmt.Fprintf(&profile, "(%s %s)\n", action, fmt.Sprintf(filter, fmt.Sprintf("(param %q)", name)))
		}
	}
	const below, exactly = "(subpath %s)", "(literal %s)"
	// An inner path decides, so the rules go from the outside in.
	for _, path := range sortedSet(slices.Concat(l.Writable, l.Guarded, l.Sealed, l.Hidden, l.Absent, l.Shown)) {
		one := []string{path}
		switch {
		case slices.Contains(l.Hidden, path) || slices.Contains(l.Absent, path):
			rule("deny file-read-data file-write*", below, one)
		case slices.Contains(l.Guarded, path) || slices.Contains(l.Sealed, path):
			rule("deny file-write*", below, one)
		case slices.Contains(l.Writable, path):
			rule("allow file-read-data file-write*", below, one)
		default:
			rule("allow file-read-data", below, one)
		}
	}
	// A writable path that could be removed could come back as a link.
	rule("deny file-write-unlink", exactly, slices.Concat(l.Writable, l.Anchored))
	rule("allow network-outbound", "(remote unix-socket "+below+")", slices.Concat(l.Sockets, l.OwnSockets))
	return append(options, "-p", profile.String())
}
