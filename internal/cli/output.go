package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"legate/internal/api"
)

// report prints value as JSON under --json, and otherwise calls plain.
func (a *app) report(value any, plain func()) error {
	if a.json {
		return a.printJSON(value)
	}
	plain()
	return nil
}

// printJSON writes value to stdout, on one line.
func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printf writes to stdout, without control characters.
func (a *app) printf(format string, args ...any) {
	_, err := io.WriteString(a.stdout, api.Printable(fmt.Sprintf(format, args...)))
	a.writeErr = cmp.Or(a.writeErr, err)
}

// printVerbatim gives a pipe or a file the exact bytes, and a terminal only what is safe.
func (a *app) printVerbatim(text string) error {
	if isTerminal(a.stdout) {
		text = api.Printable(text)
	}
	_, err := io.WriteString(a.stdout, text)
	return err
}

// notef writes a line to stderr, without control characters.
func (a *app) notef(format string, args ...any) {
	_, _ = io.WriteString(a.stderr, api.Printable(fmt.Sprintf(format, args...))+"\n")
}

// table prints rows in columns. The first row is usually the header.
func (a *app) table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	oneLine := strings.NewReplacer("\t", " ", "\n", " ")
	for _, row := range rows {
		for _, cell := range row {
			_, _ = io.WriteString(columns, oneLine.Replace(api.Printable(cell))+"\t")
		}
		_, _ = io.WriteString(columns, "\n")
	}
	_ = columns.Flush()
	for line := range strings.Lines(text.String()) {
		a.printf("%s\n", strings.TrimRight(line, " \n"))
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
