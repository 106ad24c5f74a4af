//go:build unix

package proc

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// keepersLock is a locked file that every keeper inherits, so that the lock outlasts
// this process until the last of its trees has ended.
var keepersLock atomic.Pointer[os.File]

// awaitOldKeepers waits for the trees of the last process that used dir. An agent that
// is still exiting may have a conversation locked that the next one must load.
func awaitOldKeepers(dir string) error {
	_ = keepersLock.Swap(nil).Close() // nil the first time
	file, err := os.OpenFile(filepath.Join(dir, ".keepers"), os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < endTimeout+time.Second; time.Sleep(5 * time.Millisecond) {
		if !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			break
		}
	}
	keepersLock.Store(file)
	return nil
}
