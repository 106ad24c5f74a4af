//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"legate/internal/sandbox/helper"
)

func TestTheHelperActsBeforeOtherPackagesAreSetUp(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(self)
	order := helper.Order{Argv: []string{"/bin/sh", "-c", `echo "became $A$1$LEGATE_HELPER."`, "sh", ""}, Env: []string{"A=sh"}}
	command.Env = append(order.Variables(), helper.Trigger, "GODEBUG=inittrace=1")
	output, err := command.CombinedOutput()
	if text := string(output); err != nil || !strings.HasSuffix(text, "became sh.\n") || !strings.Contains(text, "init syscall ") || strings.Contains(text, "init os ") {
		t.Errorf("%v:\n%s", err, output)
	}
}
