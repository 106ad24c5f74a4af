package format

import (
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"legate/internal/config/document"
)

// markdownFile is a text in four parts, which joined give it back.
type markdownFile struct{ opening, head, closing, body string }

// splitFile takes a text that Split accepts.
func splitFile(text string) markdownFile {
	head, body, _ := Split(text)
	if head == "" {
		return markdownFile{body: text}
	}
	top := text[:len(text)-len(body)]
	start := strings.Index(top, "---")
	start += strings.IndexByte(top[start:], '\n') + 1
	end := strings.LastIndexByte(strings.TrimSuffix(top, "\n"), '\n') + 1
	return markdownFile{top[:start], top[start:end], top[end:], body}
}

func (m markdownFile) fenced() markdownFile {
	if m.opening == "" {
		m.opening, m.closing = "---\n", "---\n"
	}
	return m
}

// withBody keeps the blank lines around the body.
func (m markdownFile) withBody(body string) string {
	if old := trimBlankLines(m.body); old != "" {
		m.body = strings.Replace(m.body, old, body, 1)
	} else {
		m.body += body + "\n"
	}
	if head, _, err := Split(m.body); head != "" || err != nil {
		m = m.fenced() // The body alone would be read as settings.
	}
	if m.closing != "" && !strings.HasSuffix(m.closing, "\n") {
		m.closing += "\n"
	}
	return m.opening + m.head + m.closing + m.body
}

// trimBlankLines keeps the indent of the first line that is not blank.
func trimBlankLines(text string) string {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	blank := text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsSpace))]
	return text[strings.LastIndexByte(blank, '\n')+1:]
}

func (m markdownFile) withChanges(changes []document.Change) (text string, err error) {
	m = m.fenced()
	for _, change := range changes {
		if node, invalid := document.Parse(m.head); invalid == nil && !strings.Contains(m.head, ":\u00a0") &&
			(document.IsNull(node) || node.Kind == yaml.MappingNode && !swallowsKey(m.head, node)) {
			m.head, err = document.Edit(m.head, change)
		} else {
			m.head, err = editSalvaged(m.head, change)
		}
		if err != nil {
			return "", err
		}
	}
	return m.opening + m.head + m.closing + m.body, nil
}

// editSalvaged changes frontmatter that is not valid YAML, within the lines that salvage reads for the key.
func editSalvaged(head string, change document.Change) (string, error) {
	lines, entries := slices.Collect(strings.Lines(head)), document.Entries(salvage(strings.ReplaceAll(head, "\u00a0", " ")))
	i := slices.IndexFunc(entries, func(e document.Entry) bool { return document.Fold(e.Key.Value) == document.Fold(change.Keys[0]) })
	if i < 0 {
		added, err := document.Edit("", change)
		return head + added, err
	}
	first, end := entries[i].Key.Line-1, len(lines)
	if i+1 < len(entries) {
		end = entries[i+1].Key.Line - 1
	}
	// A description runs on over what may be keys of the user's own, which must stay.
	if own := slices.IndexFunc(lines[first+1:end], func(line string) bool { return line[0] > ' ' && keyLine().MatchString(line) }); own >= 0 {
		end = first + 1 + own
	}
	// The key is set aside as it is written, since it may be indented, or end in "=".
	label := keyLine().FindString(strings.ReplaceAll(lines[first], "\u00a0", " "))
	label = string([]rune(lines[first])[:len([]rune(label))])
	change.Keys = []string{"key"}
	own := "key: " + strings.Join(lines[first:end], "")[len(label):]
	tabbed := strings.Contains(own, "\n\t")
	own = strings.ReplaceAll(own, "\n\t", "\n  ")
	if node, err := document.Parse(own); err != nil || len(node.Content) != 2 {
		own, end = "key: ~\n", first+valueLines(lines[first:end])
	}
	edited, err := document.Edit(own, change)
	if tabbed {
		edited = strings.ReplaceAll(edited, "\n  ", "\n\t")
	}
	if before, value, kept := strings.Cut("\n"+edited, "\nkey:"); kept {
		if value = strings.TrimLeft(value, " "); value[0] != '\n' && strings.HasSuffix(label, ":") {
			label += " "
		}
		edited = (before + "\n" + label + value)[1:]
	}
	return strings.Join(lines[:first], "") + edited + strings.Join(lines[end:], ""), err
}
