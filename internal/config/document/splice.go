package document

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// writer makes one step of a change to a text whose last line is ended. Each method returns the whole text after it.
type writer struct {
	*source
	// cautious puts no indented comment below a block of text, which would take it in:
	// a text of several lines is quoted, and a removed key's comments lose their indent.
	cautious bool
}

func (w writer) set(mapping *yaml.Node, keys []string, value *yaml.Node) (string, error) {
	if mapping == nil {
		return w.text + w.block(nested(keys, value), "") + "\n", nil
	}
	if mapping.Kind != yaml.MappingNode {
		return "", Errorf(mapping, `cannot set %q here: expected "key: value" pairs`, keys[0])
	}
	i := index(mapping.Content, keys[0])
	switch {
	case i < 0 && value == nil:
		return w.text, nil // The key comes from another mapping, through "<<".
	case i < 0:
		return w.insert(mapping, len(mapping.Content), nested(keys, value)), nil
	}
	old, below := mapping.Content[i+1], keys[1:]
	switch {
	case value == nil && w.holdsOnly(mapping.Content[i], old, below):
		return w.remove(mapping, i, i+1), nil
	case len(below) == 0 && old.Kind == yaml.SequenceNode && value.Kind == yaml.SequenceNode && len(value.Content) > 0:
		return w.alignList(old, value), nil
	case len(below) == 0:
		return w.replace(mapping, i, value), nil
	case value != nil && IsNull(old):
		return w.replace(mapping, i, nested(below, value)), nil
	case value != nil && old.Kind == yaml.AliasNode:
		// The aliased mapping is shared, so this key gets a layer of its own.
		layer := nested(below, value)
		layer.Content = append([]*yaml.Node{mergeKey(), old}, layer.Content...)
		return w.replace(mapping, i, layer), nil
	case old.Kind == yaml.AliasNode:
		return w.text, nil
	}
	return w.set(old, below, value)
}

// nested returns mappings that hold the value at the keys.
func nested(keys []string, value *yaml.Node) *yaml.Node {
	for _, name := range slices.Backward(keys) {
		key := &yaml.Node{}
		key.SetString(name)
		value = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}}
	}
	return value
}

// holdsOnly reports whether a key's value holds no comment and nothing but the keys, so that it goes with them.
func (w writer) holdsOnly(key, value *yaml.Node, keys []string) bool {
	if len(keys) == 0 {
		return true
	}
	from := w.spans[key].from
	return value.Kind == yaml.MappingNode && len(value.Content) == 2 && value.Anchor == "" &&
		len(w.comments(from, w.afterNotes(w.spans[value].to, w.indent(from)))) == 0 && w.holdsOnly(value.Content[0], value.Content[1], keys[1:])
}

// afterNotes returns the end of the line at the offset, or of the comment lines below it that have more than the indent.
func (w writer) afterNotes(at int, indent string) int {
	end := w.lineEnd(at)
	for end < len(w.text) && len(w.indent(end+1)) > len(indent) && w.isAt(end+1+len(w.indent(end+1)), commentMask) {
		end = w.lineEnd(end + 1)
	}
	return end
}

// alignList adds or removes one item, at the first place where the lists differ.
func (w writer) alignList(old, wanted *yaml.Node) string {
	same := func(a *yaml.Node) func(*yaml.Node) bool {
		return func(b *yaml.Node) bool { return outline(a) == outline(b) }
	}
	i := 0
	for i < len(old.Content) && i < len(wanted.Content) && same(old.Content[i])(wanted.Content[i]) {
		i++
	}
	// A new item goes in before an old one goes out, since a block list cannot be empty.
	if i < len(wanted.Content) && (!slices.ContainsFunc(old.Content[i:], same(wanted.Content[i])) || slices.ContainsFunc(wanted.Content[i:], same(old.Content[i]))) {
		return w.insert(old, i, &yaml.Node{Kind: yaml.SequenceNode, Content: wanted.Content[i : i+1]})
	}
	return w.remove(old, i, i)
}

// start returns where a collection's child starts: with its "-", anchor and tag.
func (w writer) start(parent *yaml.Node, i int) int {
	at := w.spans[parent].from
	if i > 0 {
		at = w.nextToken(w.spans[parent.Content[i-1]].to)
	}
	if isFlow(parent) && w.isAt(at, "[{,") {
		return w.nextToken(at + 1)
	}
	return at
}

// insert puts the only item or pair of entry before the parent's child i, which may be one past the last.
func (w writer) insert(parent *yaml.Node, i int, entry *yaml.Node) string {
	if isFlow(parent) {
		return w.insertInFlow(parent, i, entry)
	}
	first := w.start(parent, 0)
	indent := w.indent(first)
	if i == 0 {
		return w.put(first, first, w.block(entry, indent)+"\n"+indent)
	}
	end := w.afterNotes(w.spans[parent.Content[i-1]].to, indent)
	return w.put(end, end, "\n"+indent+w.block(entry, indent))
}

func (w writer) insertInFlow(parent *yaml.Node, i int, entry *yaml.Node) string {
	item := w.flow(entry)
	item = item[1 : len(item)-1]
	if len(parent.Content) == 0 {
		at := w.spans[parent].from + 1
		return w.put(at, at, item)
	}
	neighbour := w.start(parent, min(i, len(parent.Content)-len(entry.Content)))
	gap := " "
	if w.startsLine(neighbour) {
		gap = "\n" + w.indent(neighbour)
	}
	if i < len(parent.Content) {
		return w.put(neighbour, neighbour, item+","+gap)
	}
	// A trailing comma stays last, and a comment stays with the item before.
	end := w.spans[parent.Content[i-1]].to
	at, comma := end, ","
	if next := w.nextToken(end); w.isAt(next, ",") {
		at, comma, item = next+1, "", item+","
	}
	if gap != " " && w.nextToken(at) > w.lineEnd(at) && !w.isAt(w.lineEnd(at), commentMask) {
		at = w.lineEnd(at)
	}
	return w.put(end, at, comma+w.text[end:at]+gap+item)
}

// remove takes out the parent's children from first to last, with their comma.
func (w writer) remove(parent *yaml.Node, first, last int) string {
	from, to := w.start(parent, first), w.spans[parent.Content[last]].to
	next, previous := w.nextToken(to), w.previousToken(from)
	switch {
	case isFlow(parent) && w.isAt(next, ","):
		return w.cut(from, next+1)
	case !isFlow(parent) && w.cautious:
		return w.cut(from, w.afterNotes(to, w.indent(from)))
	case !isFlow(parent) || !w.isAt(previous, ","):
		return w.cut(from, to)
	case strings.Trim(w.text[previous+1:from], " ") == "" && len(w.comments(from, to)) == 0:
		return w.put(previous, to, "")
	}
	text := w.cut(from, to)
	return text[:previous] + text[previous+1:]
}

// cut removes a range but for its comments, and the line too if nothing is left on it.
func (w writer) cut(from, to int) string {
	kept := w.commentLines(w.comments(from, to), w.indent(from))
	to = len(w.text) - len(strings.TrimLeft(w.text[to:], " \t"))
	if to == w.lineEnd(to) && (kept != "" || !w.startsLine(from)) {
		return w.put(from, to, strings.TrimSuffix(kept, "\n"+w.indent(from)))
	}
	if to < w.lineEnd(to) {
		return w.put(from, to, kept)
	}
	return w.put(w.lineStart(from), min(to+1, len(w.text)), "")
}

func (w writer) commentLines(comments []span, indent string) string {
	var lines strings.Builder
	for _, comment := range comments {
		lines.WriteString(w.text[comment.from:comment.to] + "\n" + indent)
	}
	return lines.String()
}

// replace gives the mapping's key i another value. Comments within the old one move above the key.
func (w writer) replace(mapping *yaml.Node, i int, value *yaml.Node) string {
	node := mapping.Content[i+1]
	key, old := w.spans[mapping.Content[i]], w.spans[node]
	indent, styled := w.indent(key.from), *value
	if quotes := node.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle); quotes != 0 && value.ShortTag() == "!!str" && !strings.Contains(value.Value, "\n") {
		styled.Style = quotes
	}
	var written string
	if isFlow(mapping) {
		written = w.flow(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&styled}})
		written = " " + written[1:len(written)-1]
	} else {
		written = strings.TrimPrefix(w.block(nested([]string{"k"}, &styled), indent), "k:")
	}
	first, rest, _ := strings.Cut(written, "\n")
	from := w.nextToken(key.to) + 1
	if !isAbsent(node) && old.from < w.lineEnd(from) && first != "" {
		from, first = old.from, first[1:]
	} else if node.Anchor != "" {
		first = " &" + node.Anchor + first
	}
	from = min(from, old.to)
	inner, to := w.comments(from, old.to), old.to
	if !isFlow(mapping) {
		to = w.lineEnd(to)
	}
	tail := w.text[old.to:to]
	if len(inner) > 0 && inner[0].from < w.lineEnd(from) && !isFlow(mapping) && strings.TrimSpace(tail) == "" {
		tail, inner = w.text[len(strings.TrimRight(w.text[:inner[0].from], " \t")):inner[0].to], inner[1:]
	}
	return w.put(key.from, to, w.commentLines(inner, indent)+w.text[key.from:from]+strings.TrimSuffix(first+tail+"\n"+rest, "\n"))
}

func (w writer) put(from, to int, text string) string { return w.text[:from] + text + w.text[to:] }

// block writes a list or mapping in block style, with the indent before each line but the first.
func (w writer) block(node *yaml.Node, indent string) string {
	top := styled(node, w.cautious)
	top.Style = 0
	lines := strings.Split(w.dump(top), "\n")
	for i, line := range lines {
		if i > 0 && line != "" {
			lines[i] = indent + line
		}
	}
	return strings.Join(lines, "\n")
}

// flow writes a list or mapping on one line.
func (w writer) flow(node *yaml.Node) string {
	if w.json {
		return renderJSON(node)
	}
	top := styled(node, true)
	top.Style = yaml.FlowStyle
	return w.dump(top)
}

// styled copies a node, with its lists on one line.
func styled(node *yaml.Node, oneLine bool) *yaml.Node {
	clone := *node
	clone.Content, clone.LineComment, clone.HeadComment, clone.FootComment = nil, "", "", ""
	if node.Kind == yaml.SequenceNode {
		clone.Style, oneLine = yaml.FlowStyle, true
	} else if oneLine && strings.ContainsAny(node.Value, "\n\u0085\u2028\u2029") {
		clone.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		clone.Content = append(clone.Content, styled(child, oneLine))
	}
	return &clone
}

// dump indents as the text's first nested mapping does.
func (w writer) dump(node *yaml.Node) string {
	step := 2
	if entries := Entries(w.root); !w.json {
		if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Value.Kind == yaml.MappingNode && !isFlow(e.Value) }); i >= 0 {
			step = min(max(entries[i].Value.Content[0].Column-entries[i].Key.Column, 2), 8)
		}
	}
	text, err := yaml.Dump(node, yaml.WithLineWidth(-1), yaml.WithIndent(step))
	if err != nil {
		return "[]" // The check after the step refuses it.
	}
	return strings.TrimSuffix(string(text), "\n")
}
