//go:build e2e

package tools

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestIgnoreFilesAgreeWithGit(t *testing.T) {
	contents := tree{}
	for _, name := range strings.Fields("a.go b.txt ab a/a.go a/b.txt a/b/a.go a/b/ab b/a b/ab/b.txt {a,b}") {
		contents[name] = ""
	}
	w := workspace(t, contents)
	git := func(args ...string) []string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = w.Dir, append(w.Env, "GIT_CONFIG_NOSYSTEM=1")
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Fields(string(out))
	}
	git("init")
	line := rapid.Custom(func(t *rapid.T) string {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "part") }
		segments := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("a b ab * ** *.go a* ?.txt [!a]* {a,b}")), 1, 3).Draw(t, "segments")
		return pick("", "", "!") + pick("", "", "/") + strings.Join(segments, "/") + pick("", "", "/") + pick("\n", " \n", "\r\n")
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range []string{".gitignore", "a/.gitignore"} {
			if err := os.WriteFile(w.Resolve(name), []byte(strings.Join(rapid.SliceOfN(line, 0, 3).Draw(t, name), "")), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		for path := range w.files(t.Context(), w.Dir) {
			got = append(got, w.display(path))
		}
		if want := git("ls-files", "--others", "--exclude-standard"); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Fatalf("found %q, and git %q", got, want)
		}
	})
}
