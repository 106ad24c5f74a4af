package helper

import (
	"syscall"
	"unsafe"
)

// These are x/sys/unix's, which is initialised too late to import. A test compares them.
const (
	sysCreateRuleset   = 444
	sysAddRule         = 445
	sysRestrictSelf    = 446
	rulePathBeneath    = 1
	openPath           = 0x200000
	setNoNewPrivs      = 38
	capabilityVersion3 = 0x20080522
)

// enter confines this thread for good, and drops its capabilities.
func (r *Ruleset) enter() error {
	attributes := struct{ files, network, scoped uint64 }{r.Handled, 0, r.Scoped}
	ruleset, _, errno := syscall.RawSyscall(sysCreateRuleset, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return failed("create a Landlock ruleset", errno)
	}
	for path, rights := range r.Granted {
		r.grant(ruleset, path, rights)
	}
	if _, _, errno = syscall.RawSyscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0); errno == 0 {
		_, _, errno = syscall.RawSyscall(sysRestrictSelf, ruleset, 0, 0)
	}
	if errno != 0 {
		return failed("enter Landlock", errno)
	}
	// With no_new_privs, not even root gets them back at exec.
	header, none := [2]uint32{capabilityVersion3}, [6]uint32{}
	if _, _, errno = syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return failed("drop capabilities", errno)
	}
	return nil
}

// grant follows no last link. A path that is gone, or takes no rule, is not granted.
func (r *Ruleset) grant(ruleset uintptr, path string, rights uint64) {
	fd, err := syscall.Open(path, openPath|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = syscall.Close(fd) }()
	var stat syscall.Stat_t
	if rights&^r.OnFiles != 0 && (syscall.Fstat(fd, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFDIR) {
		rights &= r.OnFiles
	}
	rule := struct {
		rights uint64
		fd     int32
	}{rights, int32(fd)}
	_, _, _ = syscall.RawSyscall6(sysAddRule, ruleset, rulePathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}
