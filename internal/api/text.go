package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Cut keeps about limit bytes of a longer text: its head and a shorter tail.
// The result never shares memory with a text that it shortened.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := runeStart(text, limit*3/4), runeStart(text, len(text)-limit/5)
	return fmt.Sprintf("%s\n[… %d bytes cut …]\n%s", text[:head], tail-head, text[tail:])
}

// Tail keeps at most the last limit bytes of a text, from the start of a line where one is near.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return strings.TrimRight(text, "\n")
	}
	tail := text[runeStart(text, len(text)-limit):]
	if _, rest, found := strings.Cut(tail, "\n"); found && len(rest) > limit/2 {
		tail = rest
	}
	return "[…]\n" + strings.TrimRight(tail, "\n")
}

// Line turns the start of a text into one printable line of at most limit characters.
func Line(text string, limit int) string {
	text = strings.TrimSpace(text)
	start := text[:runeStart(text, min(len(text), limit*8))]
	line := []rune(strings.Join(strings.Fields(Printable(start)), " "))
	if len(line) > limit || len(start) < len(text) {
		return string(line[:min(len(line), limit-1)]) + "…"
	}
	return string(line)
}

// Some lists up to most items, and counts the rest.
func Some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Printable replaces control characters, other than newline and tab,
// so that text from an agent stays text.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, text)
}

func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// Suggest returns ` (did you mean "x"?)` with up to three candidates that are
// near the word, or nothing.
func Suggest(word string, candidates []string) string {
	word = strings.ToLower(Line(word, 100))
	distance := map[string]int{}
	var near []string
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		d := levenshtein.ComputeDistance(word, lower)
		related := len(word) > 2 && len(lower) > 2 && (strings.Contains(lower, word) || strings.Contains(word, lower))
		if _, seen := distance[candidate]; !seen && (related || d <= max(2, len(word)/3)) {
			distance[candidate] = d
			near = append(near, candidate)
		}
	}
	if len(near) == 0 {
		return ""
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distance[a]-distance[b], cmp.Compare(a, b)) })
	return fmt.Sprintf(` (did you mean "%s"?)`, strings.Join(near[:min(3, len(near))], `" or "`))
}
