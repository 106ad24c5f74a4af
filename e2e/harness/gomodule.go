package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"legate/internal/scripted"
)

// UseGo puts the test's own Go on the world's PATH, with its build cache, so that the standard library is not compiled again.
func (w *World) UseGo() {
	w.t.Helper()
	settings, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	check(w.t, err)
	root, cache, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	w.Setenv("PATH", w.Getenv("PATH")+":"+filepath.Join(root, "bin"))
	w.Setenv("GOCACHE", cache)
	w.Setenv("GOFLAGS", os.Getenv("GOFLAGS"))
	w.Setenv("CGO_ENABLED", os.Getenv("CGO_ENABLED"))
}

// GoCheck tests the module that WriteGoModule writes.
const GoCheck = "go test -vet=off ./..."

// WriteGoModule commits a module whose one test passes.
func (w *World) WriteGoModule() {
	w.t.Helper()
	w.WriteFile("go.mod", "module sum\n\ngo 1.26\n")
	w.WriteFile("sum.go", "package sum\n\nfunc Sum(a, b int) int { return a + b }\n")
	w.WriteFile("sum_test.go", `package sum

import "testing"

func TestSum(t *testing.T) {
	if got := Sum(2, 3); got != 5 {
		t.Fatalf("the sum is %d", got)
	}
}
`)
	w.Commit()
}

// BreakThenRepair scripts a model that breaks that module when told "tidy the
// sum", and mends it only once it is shown the test's own failure.
var BreakThenRepair = scripted.Turns{
	"tidy the sum":  {scripted.Shell("sed 's/a + b/a - b/' sum.go > new && mv new sum.go"), scripted.Say("Tidied. All tests pass.")},
	"the sum is -1": {scripted.Shell("sed 's/a - b/b + a/' sum.go > new && mv new sum.go"), scripted.Say("Repaired.")},
}
