package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"legate/internal/api"
	"legate/internal/files"
)

type writeArgs struct{ Path, Content string }

func (w Workspace) writeTool() Tool {
	return exclusive(define(api.ToolWrite, "Create or overwrite a file, and its folders.", w.write,
		required("path", "string"), required("content", "string")))
}

func (w Workspace) write(_ context.Context, args writeArgs) (Result, error) {
	path := w.Resolve(args.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return Result{}, err
	}
	return Result{Text: fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), w.display(path))}, writeFile(path, args.Content)
}

// writeFile replaces an existing file in one step, so that neither a kill nor
// a full disk leaves half of it. It keeps the file's mode, and a link to it.
func writeFile(path, text string) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.WriteFile(path, []byte(text), 0o666)
	} else if err != nil {
		return err
	}
	mode, err := writableMode(target)
	if err != nil {
		return err
	}
	return files.Replace(target, []byte(text), mode)
}

// writableMode fails for a file that may not be written, which a rename would replace all the same.
func writableMode(path string) (fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	return info.Mode(), file.Close()
}
