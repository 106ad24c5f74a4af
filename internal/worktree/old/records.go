package old

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"legate/internal/api"
)

var errMalformed = errors.New("git's answer about the worktree is malformed")

// parseChanges reads records of the form ":mode mode id id status NUL path NUL".
func parseChanges(raw string) ([]change, error) {
	var changes []change
	for record := range slices.Chunk(splitNUL(raw), 2) {
		fields := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(record) != 2 || len(fields) != 5 || !isObjectID(fields[2]) || !isObjectID(fields[3]) {
			return nil, errMalformed
		}
		c := change{record[1], version{mode: mode(fields[0]), id: fields[2]}, version{mode: mode(fields[1]), id: fields[3]}}
		if !isPlainPath(c.path) || !c.before.mode.known() || !c.after.mode.known() {
			return nil, api.Errorf(api.PermissionDenied, "the worktree's change to %q is not one to a file of the project", c.path)
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func isObjectID(text string) bool {
	return len(text) >= 40 && strings.Trim(text, "0123456789abcdef") == ""
}

// load fetches the content of both sides of each change.
func (g git) load(ctx context.Context, changes []change) error {
	var wanted []*version
	var request bytes.Buffer
	for i := range changes {
		for _, v := range []*version{&changes[i].before, &changes[i].after} {
			if v.mode != absent {
				wanted = append(wanted, v)
				fmt.Fprintln(&request, v.id)
			}
		}
	}
	rest, err := g.feed(ctx, request.Bytes(), "cat-file", "--batch=%(objectsize)")
	for i := 0; err == nil && i < len(wanted); i++ {
		wanted[i].content, rest, err = cutBlob(rest)
	}
	return err
}

// cutBlob reads "size LF content LF".
func cutBlob(data []byte) (content, rest []byte, err error) {
	header, rest, _ := bytes.Cut(data, []byte("\n"))
	size, err := strconv.Atoi(string(header))
	if err != nil || size < 0 || size >= len(rest) {
		return nil, nil, errMalformed
	}
	return rest[:size], rest[size+1:], nil
}
