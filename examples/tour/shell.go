package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"legate/internal/proc"
)

// shell runs legate as a person would, and shows the commands.
type shell struct {
	ctx context.Context
	out io.Writer
	// root is temporary. It holds the program, its LEGATE_HOME and the project.
	root, home, project string
	env                 []string
}

func (s *shell) setUp() (err error) {
	if s.root, err = os.MkdirTemp("", "legate-tour-"); err != nil {
		return err
	}
	s.home, s.project = filepath.Join(s.root, "legate"), filepath.Join(s.root, "project")
	if err := errors.Join(os.Mkdir(s.home, 0o700), os.Mkdir(s.project, 0o700)); err != nil {
		return err
	}
	s.env = append(s.env, "LEGATE_HOME="+s.home, "LEGATE_TOKEN=")
	build := exec.CommandContext(s.ctx, "go", "build", "-ldflags=-w", "-o", s.home, "legate/cmd/legate")
	build.Stderr = s.out
	if err := build.Run(); err != nil {
		return errors.Join(fmt.Errorf("go build: %w; run the tour inside legate's repository", err), os.RemoveAll(s.root))
	}
	return nil
}

func (s *shell) tearDown() error {
	return errors.Join(s.command("legate", "daemon", "stop").Run(), os.RemoveAll(s.root))
}

// makeProject writes the files, commits them if git is there, and reports whether it is.
func (s *shell) makeProject(files map[string]string) (hasGit bool, err error) {
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(s.project, name), []byte(text), 0o600))
	}
	if _, missing := proc.LookPath("git", s.env); missing != nil || err != nil {
		return false, err
	}
	for _, args := range []string{
		"init --template=", "config user.name Tour", "config user.email tour@example.com", "config commit.gpgsign false", "add .", "commit --no-verify --message Start",
	} {
		if output, err := s.command("git", strings.Fields(args)...).CombinedOutput(); err != nil {
			return false, fmt.Errorf("git %s: %w: %s", args, err, output)
		}
	}
	return true, nil
}

// command takes no context: Ctrl-C reaches it from the terminal, and legate then stops its turn.
func (s *shell) command(program string, args ...string) *exec.Cmd {
	if program == "legate" {
		program = filepath.Join(s.home, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.project, s.env
	return cmd
}

// show prints a command, and runs it.
func (s *shell) show(program string, args ...string) error {
	line := program
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = strconv.Quote(arg)
		}
		line += " " + arg
	}
	s.prompt(line)
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr = s.out, s.out
	if err := errors.Join(cmd.Run(), s.ctx.Err()); err != nil {
		return fmt.Errorf("%s: %w; the tour also runs with no agent: go run ./examples/tour -scripted", line, err)
	}
	return nil
}

// query runs a command unseen, for its JSON.
func (s *shell) query(into any, args ...string) error {
	output, err := s.command("legate", append(args, "--json")...).Output()
	if err != nil {
		return fmt.Errorf("legate %s: %w: %s", args[0], err, output)
	}
	return json.Unmarshal(output, into)
}

func (s *shell) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, "\n# "+format+"\n", args...)
}

func (s *shell) prompt(command string) { _, _ = fmt.Fprintln(s.out, "$", command) }
