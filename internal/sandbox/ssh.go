package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/files"
)

// systemSSHConfig is a variable for the tests.
var systemSSHConfig = "/etc/ssh/ssh_config"

// maxIncludes is how deep ssh follows them.
const maxIncludes = 16

// replaceSSHConfig shows the system's settings as one file. In a user namespace
// root's files belong to nobody, and ssh refuses to include such a file.
func (l *layout) replaceSSHConfig(r Request) error {
	target := r.seen.resolve(systemSSHConfig)
	if !slices.Contains(r.Allow, api.ServiceSSHAgent) || !isPlain(target) {
		return nil
	}
	whole := filepath.Join(r.Paths.State, "ssh_config")
	l.Replaced = map[string]string{target: whole}
	return files.Write(whole, []byte(withIncludes(target, 0)))
}

// withIncludes returns the text of an ssh config file, with each included file's in its place.
func withIncludes(path string, depth int) string {
	text, _ := os.ReadFile(path) // ssh skips a missing one too
	var whole strings.Builder
	block := "Match all"
	for line := range strings.SplitSeq(string(text), "\n") {
		words := strings.Fields(strings.NewReplacer("=", " ", `"`, "").Replace(line))
		switch keyword := strings.ToLower(append(words, "")[0]); {
		case keyword == "host" || keyword == "match":
			block = line
		case keyword == "include" && depth < maxIncludes:
			for _, pattern := range words[1:] {
				if !filepath.IsAbs(pattern) {
					pattern = filepath.Join(filepath.Dir(systemSSHConfig), pattern)
				}
				included, _ := filepath.Glob(pattern)
				for _, file := range included {
					whole.WriteString(withIncludes(file, depth+1) + block + "\n") // a file's last block ends with it
				}
			}
			continue
		}
		whole.WriteString(line + "\n")
	}
	return whole.String()
}
