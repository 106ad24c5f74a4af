package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"legate/internal/agent/model"
	"legate/internal/api"
)

const (
	// maxWhole is the size up to which a file is returned whole when no range is given.
	maxWhole = 1 << 20
	// maxFile bounds what is held in memory: one line, or a file to edit.
	maxFile = 32 << 20
	// maxImage is 5 MB in base64, the most that every provider accepts.
	maxImage = 3_750_000
	// page leaves room in a result for the line that says how to read on.
	page = ResultLimit - 80
	// sniffLength is how much of a file decides whether it is text.
	sniffLength = 4096
	bom         = "\uFEFF"
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

type readArgs struct {
	Path          string
	Offset, Limit int
}

func (w Workspace) readTool() Tool {
	return define(api.ToolRead, "Read a file with line numbers, an image, or a folder. For a long file give offset (first line, from 1) and limit (lines).",
		w.read, required("path", "string"), optional("offset", "integer"), optional("limit", "integer"))
}

func (w Workspace) read(ctx context.Context, args readArgs) (Result, error) {
	path := w.Resolve(args.Path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return list(path)
	}
	file, size, err := openRegular(path)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = file.Close() }()

	reader := bufio.NewReader(file)
	start, _ := reader.Peek(sniffLength) // A short file is fine, and any other error recurs at the next read.
	kind := http.DetectContentType(start)
	switch isImage := slices.Contains(imageTypes, kind); {
	case isImage && size > maxImage:
		return Result{}, fmt.Errorf("the image has %d bytes, and the limit is %d: scale it down first", size, maxImage)
	case isImage:
		data, err := io.ReadAll(reader)
		return Result{Text: "The image " + w.display(path), Images: []model.Image{{MediaType: kind, Data: data}}}, err
	case isBinary(start):
		return Result{}, fmt.Errorf("%s is not UTF-8 text: it has %d bytes of %s", w.display(path), size, kind)
	}
	text, err := numbered(ctx, reader, args, args.Offset != 0 || args.Limit != 0 || size > maxWhole)
	return Result{Text: text}, err
}

// numbered returns a range of lines. If paged, it stops while the result needs no cut.
func numbered(ctx context.Context, r io.Reader, args readArgs, paged bool) (string, error) {
	if args.Offset < 0 || args.Limit < 0 {
		return "", errors.New("offset and limit cannot be negative")
	}
	var out strings.Builder
	first, number, length := max(args.Offset, 1), 0, 0
	lines := scanLines(r)
	for ctx.Err() == nil && lines.Scan() {
		if number++; number < first {
			continue
		}
		line := fmt.Sprintf("%d\t%s\n", number, strings.TrimPrefix(lines.Text(), bom))
		length += utf8.RuneCountInString(line)
		if number > first && (number-first == args.Limit || paged && length > page) {
			return fmt.Sprintf("%s[More follows: read on with offset %d.]", &out, number), nil
		}
		out.WriteString(line)
	}
	switch err := errors.Join(ctx.Err(), lines.Err()); {
	case err != nil:
		return "", fmt.Errorf("line %d: %w", number+1, err)
	case number == 0:
		return "[The file is empty.]", nil
	case number < first:
		return "", fmt.Errorf("offset %d is past the end: the file has %d lines", first, number)
	}
	return out.String(), nil
}

func list(folder string) (Result, error) {
	entries, err := os.ReadDir(folder)
	var out strings.Builder
	fmt.Fprintf(&out, "A folder of %d entries:", len(entries))
	for _, entry := range entries {
		out.WriteString("\n" + entry.Name())
		if entry.IsDir() {
			out.WriteString("/")
		}
	}
	return Result{Text: out.String()}, err
}

// openRegular refuses a pipe or a device, which could block for ever.
func openRegular(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err = os.Open(path)
	return file, info.Size(), err
}

// ReadFile returns the whole of a regular file that is small enough to hold.
func ReadFile(path string) (string, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if size > maxFile {
		return "", fmt.Errorf("%s has %d bytes, and the limit is %d", path, size, maxFile)
	}
	data, err := io.ReadAll(file)
	return string(data), err
}

func scanLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxFile)
	return lines
}

func isBinary(start []byte) bool { return bytes.IndexByte(start, 0) >= 0 }
