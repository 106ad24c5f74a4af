package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"legate/internal/api"
	"legate/internal/config/document"
	"legate/internal/files"
)

// file is one parsed config.yaml.
type file struct {
	paths Paths
	data  []byte
	base  *Config
	// projects has the longest folder first.
	projects []project
}

// project is the whole Config of one key under "projects".
type project struct {
	dir    string
	config *Config
}

var latest struct {
	sync.Mutex
	file *file
}

// Load returns the config that applies in dir, which may be empty for no
// folder. Until the file changes, a folder gets the same *Config each time. A
// fault in the file is api.InvalidInput, and names the line and the key.
func Load(paths Paths, dir string) (*Config, error) {
	data, err := read(paths)
	if err != nil {
		return nil, err
	}
	latest.Lock()
	defer latest.Unlock()
	if latest.file == nil || latest.file.paths != paths || !bytes.Equal(latest.file.data, data) {
		parsed, err := parse(paths, data)
		if err != nil {
			return nil, invalid(paths, err)
		}
		latest.file = parsed
	}
	if dir != "" && len(latest.file.projects) > 0 {
		dir = files.Resolve(dir)
		for _, p := range latest.file.projects {
			if files.Inside(dir, p.dir) {
				return p.config, nil
			}
		}
	}
	return latest.file.base, nil
}

func read(paths Paths) ([]byte, error) {
	data, err := os.ReadFile(paths.File())
	if errors.Is(err, fs.ErrNotExist) {
		misnamed := filepath.Join(paths.Config, "config.yml")
		if _, err := os.Stat(misnamed); err == nil {
			return nil, api.Errorf(api.InvalidInput, "%s is not read: rename it to config.yaml", misnamed)
		}
		return nil, nil
	}
	if err != nil {
		return nil, api.Errorf(api.InvalidInput, "cannot read the config: %v", err)
	}
	return data, nil
}

func invalid(paths Paths, err error) error {
	return api.Errorf(api.InvalidInput, "%s", document.Describe(paths.File(), err))
}

func parse(paths Paths, data []byte) (*file, error) {
	root, err := document.Parse(document.Text(data))
	if err != nil {
		return nil, err
	}
	parsed := &file{paths: paths, data: data}
	if parsed.base, err = build(paths, root); err != nil {
		return nil, err
	}
	type layer struct {
		dir  string
		node *yaml.Node
	}
	var layers []layer
	for key, node := range parsed.base.Projects {
		dir := paths.Expand(key)
		if node == nil {
			continue
		}
		if !filepath.IsAbs(dir) {
			return nil, document.Errorf(node, "projects: %q must be an absolute path or start with ~/", key)
		}
		if nested := document.Get(node, "projects"); nested != nil {
			return nil, document.Errorf(nested, "projects.%s: projects do not nest: give the inner folder a key of its own", key)
		}
		layers = append(layers, layer{files.Resolve(dir), node})
	}
	slices.SortFunc(layers, func(a, b layer) int {
		if a.dir == b.dir {
			return a.node.Line - b.node.Line
		}
		return strings.Compare(a.dir, b.dir)
	})
	for i, inner := range layers {
		nodes := []*yaml.Node{root}
		for _, outer := range layers[:i+1] {
			if files.Inside(inner.dir, outer.dir) {
				nodes = append(nodes, outer.node)
			}
		}
		config, err := build(paths, nodes...)
		if err != nil {
			return nil, err
		}
		parsed.projects = append(parsed.projects, project{inner.dir, config})
	}
	slices.Reverse(parsed.projects)
	return parsed, nil
}

// build applies each layer to the defaults, in order.
func build(paths Paths, layers ...*yaml.Node) (*Config, error) {
	config := &Config{Limits: DefaultLimits, Sandbox: "auto"}
	for _, layer := range layers {
		if err := document.Decode(layer, config); err != nil {
			return nil, err
		}
	}
	check := checker{paths: paths, layers: layers}
	check.config(config)
	return config, check.err
}
