package catalog

import (
	"embed"
	"io/fs"
	"path/filepath"
	"strings"

	"legate/internal/api"
	"legate/internal/catalog/format"
	"legate/internal/config/document"
)

const flows kind = "flow"

//go:embed flows/*.js
var builtInFlowFiles embed.FS

func builtInFlows() *listing {
	l, p := newListing(), &place{kind: flows, level: levelBuiltIn, label: levelBuiltIn}
	paths, _ := fs.Glob(builtInFlowFiles, "flows/*")
	for _, path := range paths {
		data, _ := builtInFlowFiles.ReadFile(path)
		items, _ := parseFlow(format.File{Path: path, Data: data})
		items[0].Source = ""
		l.add(&file{path: path, entries: []*entry{newEntry(p, items[0], "")}})
	}
	return l
}

// parseFlow keeps the script whole, so that its lines have the file's numbers.
func parseFlow(file format.File) ([]format.Item, error) {
	flow := describeFlow(document.Text(file.Data))
	return []format.Item{{Name: format.Stem(file.Path), Description: flow.Description, Body: flow.Script, Source: file.Path, Hash: format.Hash(file.Data)}}, nil
}

// describeFlow reads the "//" comment that opens a script.
func describeFlow(script string) api.Flow {
	flow, comment := api.Flow{Script: script}, []string(nil)
	for line := range strings.Lines(strings.TrimSpace(script)) {
		text, isComment := strings.CutPrefix(strings.TrimSpace(line), "//")
		if strings.HasPrefix(line, "#!") || isComment && (strings.HasPrefix(text, "/") || strings.Contains(text, "@ts-")) {
			continue
		} else if !isComment {
			break
		}
		switch words := append(strings.Fields(text), ""); strings.ToLower(words[0]) {
		case "@worktree":
			flow.Worktree = true
		case "@task":
			flow.NeedsTask = true
		case "@arg":
			flow.Args = append(flow.Args, strings.TrimSuffix(words[1], ":"))
			comment = append(comment, strings.TrimSpace(strings.TrimSpace(text)[len("@arg"):]))
		default:
			comment = append(comment, strings.TrimPrefix(text, " "))
		}
	}
	first, rest, _ := strings.Cut(strings.Join(comment, "\n"), "\n")
	flow.Description, flow.Usage = api.Line(first, 300), api.Cut(strings.Trim(rest, "\n"), 4000)
	return flow
}

// Flow returns the flow with its script. A name that reaches none is api.InvalidInput, with near matches.
func (v *View) Flow(name string) (api.Flow, error) {
	m, skipped := v.find(flows, name)
	if m.entry == nil || len(skipped) > 0 { // A farther flow of the same name may do something else.
		return api.Flow{}, v.notFound(api.InvalidInput, flows, name, skipped, v.names(flows))
	}
	flow := describeFlow(m.Body)
	flow.Name, flow.Origin = m.name, m.origin()
	return flow, nil
}

// Flows lists the flows that match the query's words, the best first, or all of
// them by name. They have no usage and no script.
func (v *View) Flows(query string) []api.Flow {
	list := []api.Flow{}
	for _, m := range v.all(flows) {
		list = append(list, api.Flow{Name: m.name, Description: m.Description, Origin: m.origin()})
	}
	return search(list, query, func(flow api.Flow) (string, string) { return flow.Name, flow.Description })
}

// ReadFlow reads a flow's file as it is now, or the built-in flow of that name if
// path is empty. The path must hold no link, since a child may have made one there.
func ReadFlow(name, path string) (api.Flow, error) {
	data, err := builtInFlowFiles.ReadFile("flows/" + name + ".js")
	if path != "" {
		data, err = place{root: filepath.Dir(path)}.read(path, maxFile)
	}
	if err != nil {
		return api.Flow{}, api.Errorf(api.InvalidInput, "the flow cannot be read: %s", describe(path, err))
	}
	flow := describeFlow(document.Text(data))
	flow.Name, flow.Source, flow.Hash = name, path, format.Hash(data)
	return flow, nil
}
