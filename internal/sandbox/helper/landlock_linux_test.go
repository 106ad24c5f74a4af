package helper

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheConstantsAreTheKernels(t *testing.T) {
	ours := [...]int{sysCreateRuleset, sysAddRule, sysRestrictSelf, rulePathBeneath, openPath, setNoNewPrivs, capabilityVersion3}
	theirs := [...]int{
		unix.SYS_LANDLOCK_CREATE_RULESET, unix.SYS_LANDLOCK_ADD_RULE, unix.SYS_LANDLOCK_RESTRICT_SELF, unix.LANDLOCK_RULE_PATH_BENEATH,
		unix.O_PATH, unix.PR_SET_NO_NEW_PRIVS, unix.LINUX_CAPABILITY_VERSION_3,
	}
	if ours != theirs {
		t.Errorf("got %v, want %v", ours, theirs)
	}
}
