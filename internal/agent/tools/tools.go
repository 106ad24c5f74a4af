// Package tools holds what the built-in agent can do. Their descriptions go
// with every request, so they are kept short.
package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/agent/model"
	"legate/internal/api"
	"legate/internal/proc"
)

// Tool is something that the model can call.
type Tool struct {
	model.Definition
	// Exclusive is set for a tool that changes the workspace, and so runs alone.
	Exclusive bool
	// Run takes a JSON object. An error is a result too: the model reads it.
	Run func(ctx context.Context, arguments json.RawMessage) (Result, error)
}

// ErrBadCall marks a call that could not be tried as it was written.
var ErrBadCall = errors.New("the call was refused")

// Result is what a tool gives the model.
type Result struct {
	Text   string
	Images []model.Image
	Failed bool
}

// Workspace is where the tools act.
type Workspace struct {
	// Dir is the base of relative paths, and Root the repository that holds it.
	Dir, Root string
	// Env is the whole environment of commands and MCP servers.
	Env    []string
	Skills []api.Skill
}

// Standard returns the standard tools that are in the set, always in one order.
func (w Workspace) Standard(set api.ToolSet) []Tool {
	all := []Tool{w.readTool(), w.globTool(), w.grepTool(), w.editTool(), w.writeTool(), w.bashTool(), w.fetchTool()}
	if len(w.Skills) > 0 {
		all = append(all, w.skillTool())
	}
	return slices.DeleteFunc(all, func(tool Tool) bool { return !set.Has(tool.Name) })
}

// Resolve makes a path that the model gave absolute. It may start with ~ or $TMPDIR.
func (w Workspace) Resolve(path string) string {
	first, rest, _ := strings.Cut(path, "/")
	if variable, ok := map[string]string{"~": "HOME", "$TMPDIR": "TMPDIR"}[first]; ok {
		path = filepath.Join(cmp.Or(proc.Getenv(w.Env, variable), first), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(w.Dir, path)
}

// display returns the shortest form of an absolute path that Resolve turns back.
func (w Workspace) display(path string) string {
	if relative, err := filepath.Rel(w.Dir, path); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return path
}

// parameter is one argument of a tool. Its kind is a JSON Schema type.
type parameter struct {
	name, kind string
	required   bool
}

func required(name, kind string) parameter { return parameter{name, kind, true} }
func optional(name, kind string) parameter { return parameter{name, kind, false} }

// define makes a tool that decodes its arguments into A. An argument that is
// missing or unknown is refused, since a guess could overwrite a file.
func define[A any](name, description string, run func(context.Context, A) (Result, error), parameters ...parameter) Tool {
	var properties, names, needed []string
	for _, p := range parameters {
		properties = append(properties, fmt.Sprintf(`%q:{"type":%q}`, p.name, p.kind))
		names = append(names, p.name)
		if p.required {
			needed = append(needed, p.name)
		}
	}
	schema := fmt.Sprintf(`{"type":"object","properties":{%s},"required":["%s"]}`, strings.Join(properties, ","), strings.Join(needed, `","`))
	return Tool{
		Definition: model.Definition{Name: name, Description: description, Parameters: json.RawMessage(schema)},
		Run: func(ctx context.Context, arguments json.RawMessage) (Result, error) {
			var args A
			if err := decode(arguments, &args, needed); err != nil {
				return Result{}, fmt.Errorf("%w: %w; %s takes %s", ErrBadCall, err, name, strings.Join(names, ", "))
			}
			return run(ctx, args)
		},
	}
}

func decode(arguments json.RawMessage, into any, needed []string) error {
	var given map[string]any
	if err := json.Unmarshal(arguments, &given); err != nil {
		return err
	}
	for _, name := range needed {
		if given[name] == nil {
			return fmt.Errorf("%q is missing", name)
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func exclusive(tool Tool) Tool {
	tool.Exclusive = true
	return tool
}
