package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"legate/internal/config"
)

// EnvPath holds the PATH of the shell that installed the server, since a host
// started from a desktop often has a shorter one.
const EnvPath = "LEGATE_PATH"

// locators are the variables that say where legate's files are. A host that
// dropped them would talk to another daemon than the user's shell does.
var locators = []string{"HOME", "LEGATE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}

// Server says how a host starts legate's MCP server.
type Server struct {
	// Program is an absolute path that stays valid after this process ends.
	Program string
	// Args starts with "mcp", and carries the options.
	Args []string
	// Env holds paths, never secrets: it is written to the host's settings.
	Env map[string]string
	// Options is what the user asked for.
	Options Options
}

// describeServer also returns the steps that must be taken for Program to exist.
func describeServer(paths config.Paths, opts Options) (Server, []Step, error) {
	server := Server{Args: []string{"mcp"}, Env: map[string]string{}, Options: opts}
	if opts.Permission != "" {
		server.Args = append(server.Args, "--permission", string(opts.Permission))
	}
	if opts.Prefer != "" {
		server.Args = append(server.Args, "--prefer", opts.Prefer)
	}
	for _, name := range locators {
		if value := os.Getenv(name); value != "" {
			server.Env[name] = value
		}
	}
	if server.Env["LEGATE_HOME"] != "" {
		server.Env["LEGATE_HOME"] = paths.Config // It may have been relative.
	}
	server.Env[EnvPath] = joinPaths("", os.Getenv("PATH"))

	self, err := os.Executable()
	if err != nil {
		return Server{}, nil, fmt.Errorf("cannot find legate's own program: %w", err)
	}
	var steps []Step
	server.Program, steps, err = lastingProgram(paths, self)
	return server, steps, err
}

// commandLine shows the server's command to the user. It is never given to a shell.
func (s Server) commandLine() string {
	words := append([]string{s.Program}, s.Args...)
	for i, word := range words {
		if strings.ContainsAny(word, " \t\n\"'$&;|<>()") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// option returns a flag's value among a server's arguments, or nothing.
func option(args []string, flag string) (value string) {
	for i, arg := range args {
		if joined, ok := strings.CutPrefix(arg, flag+"="); ok {
			value = joined
		} else if arg == flag && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

// dropped has a note for each option of an earlier install that this one leaves out.
func (s Server) dropped(oldArgs []string) (notes []string) {
	for _, flag := range []string{"--permission", "--prefer"} {
		if old := option(oldArgs, flag); old != "" && option(s.Args, flag) == "" {
			notes = append(notes, fmt.Sprintf("The earlier %s %s no longer applies: install again with it to keep it.", flag, old))
		}
	}
	return notes
}

// RestorePath puts the folders that Install recorded at the end of this
// process's PATH, so that the host's own come first.
func RestorePath() error {
	recorded := os.Getenv(EnvPath)
	if recorded == "" {
		return nil
	}
	return os.Setenv("PATH", joinPaths(os.Getenv("PATH"), recorded))
}

// joinPaths adds to a PATH those folders of another that are absolute and new.
func joinPaths(path, more string) string {
	dirs := filepath.SplitList(path)
	for _, dir := range filepath.SplitList(more) {
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}
