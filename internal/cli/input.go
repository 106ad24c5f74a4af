package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"legate/internal/api"
	"legate/internal/config"
)

// stdinName stands for stdin wherever a message or a file is named.
const stdinName = "-"

// input is what the caller hands to a turn.
type input struct {
	message string
	files   []api.Attachment
	schema  json.RawMessage
}

// readInput gathers a message and the files that its flags name. It gives up
// when the context ends, since a read of stdin cannot be cancelled.
func (a *app) readInput(ctx context.Context, message string, flags *turnFlags) (input, error) {
	sources := append([]string{message, flags.schema}, flags.files...)
	if i := slices.Index(sources, stdinName); i >= 0 && slices.Contains(sources[i+1:], stdinName) {
		return input{}, api.Errorf(api.InvalidInput, `stdin can be read only once: give "-" for the message or for one file`)
	}
	in, done := input{message: message}, make(chan error, 1)
	go func() { done <- in.read(&reader{paths: a.paths, stdin: a.stdin, left: api.MaxMessage}, flags) }()
	select {
	case err := <-done:
		return in, err
	case <-ctx.Done():
		return input{}, ctx.Err()
	}
}

func (in *input) read(r *reader, flags *turnFlags) error {
	if in.message == stdinName {
		text, err := r.text(stdinName)
		if err != nil {
			return err
		}
		in.message = string(text)
	}
	in.message = string(escapeInvalid([]byte(in.message)))
	for _, path := range flags.files {
		file, err := r.attachment(path)
		if err != nil {
			return err
		}
		in.files = append(in.files, file)
	}
	if flags.schema == "" {
		return nil
	}
	var err error
	in.schema, err = r.json(flags.schema)
	return err
}

// reader reads files until they add up to a limit.
type reader struct {
	paths config.Paths
	stdin io.Reader
	left  int
}

func (r *reader) bytes(path string) ([]byte, error) {
	source := r.stdin
	if path != stdinName {
		file, err := os.Open(r.paths.Expand(path)) // A shell leaves the ~ of --file=~/a as it is.
		if err != nil {
			return nil, unreadable(path, err)
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, int64(r.left)+1))
	switch r.left -= len(data); {
	case err != nil:
		return nil, unreadable(path, err)
	case r.left < 0:
		return nil, api.Errorf(api.LimitExceeded, "%s takes the message past %d MB: name the file in the task, for the agent to read", sourceName(path), api.MaxMessage>>20)
	case len(data) == 0 && path == stdinName:
		return nil, api.Errorf(api.InvalidInput, "stdin is empty: check the command that is piped to legate")
	}
	return data, nil
}

func (r *reader) text(path string) ([]byte, error) {
	data, err := r.bytes(path)
	if err != nil {
		return nil, err
	}
	return asText(path, data)
}

func (r *reader) attachment(path string) (api.Attachment, error) {
	data, err := r.bytes(path)
	if err != nil {
		return api.Attachment{}, err
	}
	switch mediaType := http.DetectContentType(data); mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return api.Attachment{Name: sourceName(path), MediaType: mediaType, Data: data}, nil
	}
	text, err := asText(path, data)
	name := sourceName(path)
	if !utf8.Valid(text) {
		name += " (bytes that are not UTF-8 are escaped in hex)"
	}
	return api.Attachment{Name: name, Data: escapeInvalid(text)}, err
}

func (r *reader) json(path string) (value json.RawMessage, err error) {
	text, err := r.text(path)
	if err != nil {
		return nil, err
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &value)); bad {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, api.Errorf(api.InvalidInput, "%s:%d: the schema is not JSON: %v", sourceName(path), line, syntax)
	}
	return value, nil
}

func asText(path string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, api.Errorf(api.InvalidInput, "%s is not text: --file takes text or a PNG, JPEG, GIF or WebP image; name any other file in the task", sourceName(path))
	}
	return text, nil
}

// escapeInvalid writes each byte that is not UTF-8 as \xNN. An agent takes only
// UTF-8, and U+FFFD in their place would hide which bytes they were.
func escapeInvalid(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	var escaped []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			escaped = fmt.Appendf(escaped, `\x%02X`, text[0])
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return escaped
}

func unreadable(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return api.Errorf(api.InvalidInput, "cannot read %s: %v", api.Line(sourceName(path), 300), err)
}

func sourceName(path string) string {
	if path == stdinName {
		return "stdin"
	}
	return path
}

// unreadStdin returns a notice if input was piped in and is still waiting. It
// takes none of it, since it may be meant for the caller's next command.
func (a *app) unreadStdin() []api.Notice {
	if isTerminal(a.stdin) || !hasInput(a.stdin) {
		return nil
	}
	return []api.Notice{api.Noticef(api.NoticeStdinUnread, `the piped input was not read: add "--file -" to attach it, or give "-" as the message`)}
}
