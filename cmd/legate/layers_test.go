package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// banned keeps the front ends thin, and the engine free of where children run: each may not import these, directly or not.
var banned = map[string][]string{
	"legate/internal/client": {"modernc.org/sqlite", "legate/internal/driver"},
	"legate/internal/engine": {"github.com/nats-io/nats.go", "legate/internal/driver/agents", "legate/internal/driver/hosted"},
	"legate/internal/mcp":    {"modernc.org/sqlite", "legate/internal/driver", "legate/internal/catalog"},
	"legate/internal/policy": {"legate/internal/config", "legate/internal/store"},
}

// The list in docs/architecture.md is the one statement of the order.
func TestImportsPointDownTheDocumentedList(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	var layers []string
	for _, match := range regexp.MustCompile(`(?m)^((?:cmd|internal)/\w+)/ `).FindAllSubmatch(page, -1) {
		layers = append(layers, "legate/"+string(match[1]))
	}
	rank := func(path string) int {
		return slices.IndexFunc(layers, func(layer string) bool { return strings.HasPrefix(path+"/", layer+"/") })
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "legate/cmd/...", "legate/internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[int]bool{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := paths[0]
		if seen[rank(importer)] = true; rank(importer) < 0 {
			t.Errorf("%s is missing from the list", importer)
		}
		for _, imported := range paths[1:] {
			if rank(imported) >= 0 && rank(imported) < rank(importer) || slices.Contains(banned[importer], imported) {
				t.Errorf("%s must not depend on %s", importer, imported)
			}
		}
	}
	for i, layer := range layers {
		if !seen[i] {
			t.Errorf("the list names %s, which does not exist", layer)
		}
	}
}
