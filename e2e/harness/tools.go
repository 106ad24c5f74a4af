package harness

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// The variables that e2e/run sets.
const (
	// toolsVariable names the folder that e2e/install filled.
	toolsVariable = "LEGATE_E2E_TOOLS"
	// buildVariable names a folder for this repository's programs. One that is
	// already there, such as a release of legate, is tested as it is.
	buildVariable = "LEGATE_E2E_BUILD"
)

func setting(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set: start the test with e2e/run", name)
	}
	return value
}

// Tool returns the path of something that e2e/install provides: "bin/NAME" for
// node, npm, npx, pnpm, claude, codex, gemini, opencode, codebuddy, MoreAgents, acpx and dsh, and ECC
// as "ecc/ecc.tgz" and, unpacked, "ecc/package".
func Tool(t testing.TB, name string) string {
	t.Helper()
	file := filepath.Join(setting(t, toolsVariable), name)
	_, err := os.Stat(file)
	check(t, err)
	return file
}

// Binary returns the path of legate.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "legate/cmd/legate")
}

// Build returns the path of the program with the given import path, which is
// then on every world's PATH. It is built once for all the test packages.
func Build(t testing.TB, importPath string) string {
	t.Helper()
	program := filepath.Join(setting(t, buildVariable), path.Base(importPath))
	lock := flock.New(program + ".lock")
	check(t, lock.Lock())
	defer func() { _ = lock.Unlock() }()
	if _, err := os.Stat(program); err != nil {
		if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", program, importPath).CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", importPath, err, output)
		}
		// A test that is linked later must not pass for a newer build, whose client would replace the daemon.
		check(t, os.Chtimes(program, time.Time{}, time.Now().AddDate(1, 0, 0)))
	}
	return program
}
