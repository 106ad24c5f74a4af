package sandbox

import (
	"fmt"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	writeFile   = ll.AccessFSWriteFile | ll.AccessFSTruncate
	writeFolder = writeFile | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	// makeDevice is allowed nowhere.
	makeDevice = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
	// fileRights are those that a rule on anything but a folder may have.
	fileRights = writeFile | ll.AccessFSReadFile | ll.AccessFSResolveUnix
)

func kernelLandlock() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

// enterLandlock confines this thread for good, and drops its capabilities.
func enterLandlock(rules landlockRules) error {
	var handled ll.RulesetAttr
	granted := map[string]uint64{}
	grant := func(rights uint64, paths ...string) {
		for _, path := range paths {
			granted[path] |= rights
		}
	}
	if rules.Scoped {
		handled.Scoped = ll.ScopeSignal | ll.ScopeAbstractUnixSocket
	}
	if rules.LimitSockets {
		handled.HandledAccessFS |= ll.AccessFSResolveUnix | ll.AccessFSRefer
		grant(ll.AccessFSResolveUnix, rules.Sockets...)
	}
	if rules.LimitFiles {
		handled.HandledAccessFS |= ll.AccessFSReadFile | writeFolder | makeDevice
		grant(writeFile, "/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
		grant(ll.AccessFSReadFile, rules.Readable...)
		grant(ll.AccessFSReadFile|writeFolder, rules.Writable...)
	} else if rules.LimitSockets {
		grant(ll.AccessFSRefer, "/") // any rule about files would otherwise stop renames between folders
	}

	ruleset, err := ll.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return fmt.Errorf("create a Landlock ruleset: %w", err)
	}
	defer func() { _ = unix.Close(ruleset) }()
	for path, rights := range granted {
		addRule(ruleset, path, rights)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return fmt.Errorf("enter Landlock: %w", err)
	}
	// With no_new_privs, not even root gets them back at exec.
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// addRule follows no last link. A path that is gone, or takes no rule, is not granted.
func addRule(ruleset int, path string, rights uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	_ = ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}, 0)
}
