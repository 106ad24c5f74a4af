package hosts

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"legate/internal/api"
)

// addPatience bounds a host's own command.
const addPatience = 2 * time.Minute

// run runs the host's command in the folder of its settings, away from any project's.
func (h mcpHost) run(ctx context.Context, program string, args []string, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, addPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	return fmt.Errorf("`%s mcp add` failed (%w): %s. Check that %s runs and is up to date",
		h.Program, cmp.Or(ctx.Err(), err), api.Line(string(output), 600), h.Program)
}

// isBatchFile spots npm's shims on Windows, whose arguments cmd.exe would interpret.
func isBatchFile(program string) bool {
	extension := strings.ToLower(filepath.Ext(program))
	return extension == ".cmd" || extension == ".bat"
}

// commandLine shows a command to the user. It is never given to a shell.
func commandLine(program string, args []string) string {
	words := append([]string{program}, args...)
	for i, word := range words {
		if strings.HasPrefix(word, EnvPath+"=") {
			words[i] = EnvPath + `="$PATH"`
		} else if strings.ContainsAny(word, " \t\n\"'$&;|<>()") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}
