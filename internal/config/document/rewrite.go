package document

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Rewrite applies an edit of a file's Text to its bytes. The encoding, the byte
// order mark and each line that the edit left alone stay as they were. A changed
// line ends as it did, and a new one as most of the others do.
func Rewrite(data []byte, edit func(text string) (string, error)) ([]byte, error) {
	mark, codec := encodingOf(data)
	decoded, err := codec.NewDecoder().Bytes(data[len(mark):])
	if err != nil {
		return nil, err
	}
	saved, before := savedLines(string(decoded)), slices.Collect(strings.Lines(Text(data)))
	edited, err := edit(strings.Join(before, ""))
	if err != nil {
		return nil, err
	}
	after, eol := slices.Collect(strings.Lines(edited)), usualEnd(saved)
	from, next := origins(before, after), 0
	kept := make([]bool, len(saved))
	for _, line := range from {
		if line >= 0 {
			kept[line] = true
		}
	}
	for i := range after {
		switch {
		case from[i] >= 0:
			after[i], next = saved[from[i]], from[i]+1
		case strings.ContainsRune(after[i], utf8.RuneError) && !utf8.Valid(decoded):
			return nil, &Error{i + 1, "this line is not UTF-8, so a change to it would damage it: save the file as UTF-8"}
		case next < len(saved) && !kept[next]: // This line takes the place of that one.
			after[i], next = strings.Replace(after[i], "\n", cmp.Or(endOf(saved[next]), eol), 1), next+1
		default:
			after[i] = strings.Replace(after[i], "\n", eol, 1)
		}
	}
	encoded, err := codec.NewEncoder().Bytes([]byte(strings.Join(after, "")))
	return slices.Concat(mark, encoded), err
}

// encodingOf returns the byte order mark that Text goes by, and the encoding of the rest.
func encodingOf(data []byte) (mark []byte, codec encoding.Encoding) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return data[:2], unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return data[:2], unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return data[:3], encoding.Nop
	}
	return nil, encoding.Nop
}

// savedLines cuts the text after each "\r\n", "\n" or "\r".
func savedLines(text string) (lines []string) {
	for text != "" {
		end := len(text)
		if at := strings.IndexAny(text, "\r\n"); at >= 0 {
			if end = at + 1; strings.HasPrefix(text[at:], "\r\n") {
				end++
			}
		}
		lines, text = append(lines, text[:end]), text[end:]
	}
	return lines
}

func endOf(line string) string { return line[len(strings.TrimRight(line, "\r\n")):] }

func usualEnd(lines []string) string {
	usual, counts := "\n", map[string]int{}
	for _, line := range lines {
		end := endOf(line)
		if counts[end]++; end != "" && counts[end] > counts[usual] {
			usual = end
		}
	}
	return usual
}

// origins gives, for each line of after, the index of the same line in before, or -1.
func origins(before, after []string) []int {
	from := make([]int, len(after))
	first, endBefore, endAfter := 0, len(before), len(after)
	for ; first < min(endBefore, endAfter) && before[first] == after[first]; first++ {
		from[first] = first
	}
	for first < min(endBefore, endAfter) && before[endBefore-1] == after[endAfter-1] {
		endBefore, endAfter = endBefore-1, endAfter-1
		from[endAfter] = endBefore
	}
	unused := map[string][]int{}
	for i := first; i < endBefore; i++ {
		unused[before[i]] = append(unused[before[i]], i)
	}
	for i := first; i < endAfter; i++ {
		from[i] = -1
		if same := unused[after[i]]; len(same) > 0 {
			from[i], unused[after[i]] = same[0], same[1:]
		}
	}
	return from
}
