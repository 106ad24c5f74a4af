package format

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"legate/internal/config/document"
)

// maxFrontmatter bounds a file's frontmatter, in bytes.
const maxFrontmatter = 64 << 10

// narrowingKeys are those whose loss would widen a role, in folded form.
var narrowingKeys = []string{
	"tools", "allowedtools", "disallowedtools", "deniedtools", "excludetools", "disabledtools",
	"permission", "permissions", "permissionmode", "approvalmode", "sandboxmode", "defaultpermissions", "readonly",
}

// ownKeys are the keys of legate's role files.
var ownKeys = []string{
	"name", "description", "agent", "model", "effort", "permission", "tools", "denied_tools", "skills",
	"skills_inline", "delegate", "fallback", "max_tokens", "on", "check", "needs_search", "fork_parent", "persona",
}

// foreignKeys are the other keys that products define, in folded form.
var foreignKeys = []string{
	"id", "provider", "allowdelegation", "instructions", "color", "maxturns", "isolation", "background", "memory",
	"mcpservers", "hooks", "initialprompt", "mode", "prompt", "temperature", "steps", "maxsteps", "disable", "disabled", "hidden",
	"subagents", "agents", "kind", "timeoutmins", "license", "compatibility", "metadata", "version", "origin", "argumenthint",
}

func isKnownKey(folded string) bool {
	return slices.Contains(narrowingKeys, folded) || slices.Contains(foreignKeys, folded) ||
		slices.ContainsFunc(ownKeys, func(key string) bool { return document.Fold(key) == folded })
}

var keyLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([ \t]*)["']?([A-Za-z][\w-]*)["']?[ \t]*[:：=][ \t]*`)
})

// Split separates a Markdown text's frontmatter from its body. Blank lines
// stand in head for the opening fence, so that its line numbers are the file's.
// head is empty only if there is no frontmatter.
func Split(text string) (head, body string, err error) {
	opened, start, offset := 0, 0, 0
	for line := range strings.Lines(text) {
		trimmed := strings.TrimRight(line, " \t\n")
		switch {
		case opened == 0 && strings.TrimSpace(line) == "---":
			start = offset + len(line)
			opened = strings.Count(text[:offset], "\n") + 1
		case opened == 0 && trimmed != "":
			return "", text, misplaced(text)
		case opened > 0 && (trimmed == "---" || trimmed == "..."):
			return strings.Repeat("\n", opened) + text[start:offset], text[offset+len(line):], nil
		case offset+len(line) > maxFrontmatter:
			return "", "", errors.New(`the frontmatter is longer than 64 KB: end it with a "---" line and put the text below`)
		}
		offset += len(line)
	}
	if opened > 0 {
		return "", "", &document.Error{Line: opened, Message: `the frontmatter never ends: add a "---" line after its last key`}
	}
	return "", text, nil
}

// misplaced finds settings near the top of a text that has no frontmatter,
// since to read them as prose would widen the role.
func misplaced(text string) error {
	number, previous := 0, ""
	for line := range strings.Lines(text) {
		if number++; number > 30 || number > 1 && strings.HasPrefix(line, "```") {
			break
		}
		match := keyLine().FindStringSubmatch(line)
		if match != nil && (previous == "---" && isKnownKey(match[2]) ||
			match[2][0] >= 'a' && slices.Contains(narrowingKeys, document.Fold(match[2]))) {
			return &document.Error{Line: number, Message: `settings are read only from frontmatter: start the file with a "---" line, and end them with another`}
		}
		previous = strings.TrimSpace(line)
	}
	return nil
}

// markdown returns a file's frontmatter, or nil if it has none, and its body.
func markdown(data []byte) (*yaml.Node, string, error) {
	text := document.Text(data)
	if strings.ContainsRune(text, 0) {
		return nil, "", errors.New("not a text file: save it as UTF-8")
	}
	head, body, err := Split(text)
	if head == "" {
		return nil, body, err
	}
	head = strings.ReplaceAll(head, "\u00a0", " ")
	if at := strings.IndexFunc(head, func(c rune) bool { return c < ' ' && c != '\n' && c != '\t' }); at >= 0 {
		return nil, "", &document.Error{Line: strings.Count(head[:at], "\n") + 1, Message: "the frontmatter holds a control character, such as a terminal's colour code: remove it"}
	}
	node, err := document.Parse(head)
	if err != nil || node.Kind != yaml.MappingNode || swallowsKey(head, node) {
		node = salvage(head)
	}
	return node, body, nil
}

// swallowsKey reports whether valid YAML has taken a narrowing key for part of
// another, as it does after a quote that is closed too late.
func swallowsKey(head string, node *yaml.Node) bool {
	parsed := map[string]bool{}
	for _, entry := range document.Entries(node) {
		parsed[document.Fold(entry.Key.Value)] = true
	}
	for line := range strings.Lines(head) {
		if match := keyLine().FindStringSubmatch(line); match != nil && match[1] == "" {
			if key := document.Fold(match[2]); slices.Contains(narrowingKeys, key) && !parsed[key] {
				return true
			}
		}
	}
	return false
}
