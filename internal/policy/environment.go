package policy

import (
	"crypto/sha256"
	"slices"
	"strings"

	"legate/internal/api"
	"legate/internal/product"
)

// hostMarks names the variables that tell a program that it runs inside some host, which a child does not.
func hostMarks() []string {
	return append(product.Collect(func(p product.Product) []string { return p.Marks }),
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", // a git hook's
		api.EnvSocket, api.EnvToken)
}

// volatile variables differ between one user's shells without mattering to an agent.
var volatile = []string{
	"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "TMPDIR", "WINDOWID", "TERM_SESSION_ID", "ITERM_SESSION_ID",
	"TMUX_PANE", "STY", "WT_SESSION", "SSH_TTY", "SSH_CLIENT", "SSH_CONNECTION", "GPG_TTY", "XDG_SESSION_ID",
}

// ChildEnv returns the caller's environment without the marks of its host and
// the withheld variables, which are other agents' keys.
func ChildEnv(env, withheld []string) []string {
	return without(env, slices.Concat(hostMarks(), withheld))
}

// Fingerprint is equal for two environments that one process can serve.
func Fingerprint(env []string) [sha256.Size]byte {
	stable := without(env, slices.Concat(hostMarks(), volatile))
	slices.Sort(stable)
	return sha256.Sum256([]byte(strings.Join(stable, "\x00")))
}

func without(env, names []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	})
}
