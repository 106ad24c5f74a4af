package sandbox

import (
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"legate/internal/sandbox/helper"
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

func (rules landlockRules) ruleset() *helper.Ruleset {
	set := &helper.Ruleset{OnFiles: fileRights, Granted: map[string]uint64{}}
	grant := func(rights uint64, paths ...string) {
		for _, path := range paths {
			set.Granted[path] |= rights
		}
	}
	if rules.Scoped {
		set.Scoped = ll.ScopeSignal | ll.ScopeAbstractUnixSocket
	}
	if rules.LimitSockets {
		set.Handled |= ll.AccessFSResolveUnix | ll.AccessFSRefer
		grant(ll.AccessFSResolveUnix, rules.Sockets...)
	}
	if rules.LimitFiles {
		set.Handled |= ll.AccessFSReadFile | writeFolder | makeDevice
		grant(writeFile, "/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
		grant(ll.AccessFSReadFile, rules.Readable...)
		grant(ll.AccessFSReadFile|writeFolder, rules.Writable...)
	} else if rules.LimitSockets {
		grant(ll.AccessFSRefer, "/") // any rule about files would otherwise stop renames between folders
	}
	return set
}
