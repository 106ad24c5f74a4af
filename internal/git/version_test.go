package git

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"legate/internal/api"
)

func rawChange(path string) string {
	return fmt.Sprintf(":000000 100644 %040d %040d A\x00%s\x00", 0, 1, path)
}

func TestChangesOutsideTheProjectAreRefused(t *testing.T) {
	for _, path := range []string{"../a", "/a", "a/../../b", ".git/hooks/pre-commit", "lib/.GIT/config", "GIT~1/config", ".git./config", "."} {
		if _, err := ParseChanges(rawChange(path)); !api.Is(err, api.PermissionDenied) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if changes, err := ParseChanges(rawChange(".github/a b\n")); err != nil || changes[0].Path != ".github/a b\n" {
		t.Errorf("got %v, %v", changes, err)
	}
}

func FuzzGitOutput(f *testing.F) {
	f.Add(rawChange("a/b"))
	f.Fuzz(func(t *testing.T, output string) {
		changes, _ := ParseChanges(output)
		for _, c := range changes {
			if !filepath.IsLocal(c.Path) || strings.Contains("/"+c.Path+"/", "/.git/") {
				t.Fatalf("accepted %q", c.Path)
			}
		}
	})
}
