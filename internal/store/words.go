package store

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// maxWord is how many characters of a word count.
const maxWord = 48

// wordSet holds words in lower case.
type wordSet map[string]bool

// add takes in the words of a text: its runs of letters and digits. In a script
// that puts no space between words, each character and each pair is a word.
func (w wordSet) add(text string) {
	var word []rune
	var previous rune
	for _, r := range text + " " {
		isLetter := unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
		if isLetter && !unspaced(r) {
			if previous = 0; len(word) < maxWord {
				word = append(word, unicode.ToLower(unicode.ToUpper(r)))
			}
			continue
		}
		if len(word) > 0 {
			w[string(word)], word = true, word[:0]
		}
		if !isLetter {
			previous = 0
			continue
		}
		if w[string(r)] = true; previous != 0 {
			w[string(previous)+string(r)] = true
		}
		previous = r
	}
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func (w wordSet) sorted() []string { return slices.Sorted(maps.Keys(w)) }

// startingWith is the FTS5 query for rows in which each of the words starts a word.
func startingWith(words []string) string { return `"` + strings.Join(words, `"* "`) + `"*` }
