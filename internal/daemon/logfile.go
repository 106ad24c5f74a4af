package daemon

import (
	"os"
	"sync"
)

// maxLog is the size at which the log is renamed, replacing the previous one.
const maxLog = 4 << 20

// logFile appends to the daemon's diagnostics.
type logFile struct {
	path string

	mu   sync.Mutex
	file *os.File
}

func (l *logFile) Write(line []byte) (n int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		if l.file, err = os.OpenFile(l.path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err != nil {
			return 0, err
		}
	}
	if n, err = l.file.Write(line); err != nil {
		return n, err
	}
	if info, err := l.file.Stat(); err == nil && info.Size() > maxLog {
		_ = l.file.Close()
		l.file = nil
		return n, os.Rename(l.path, l.path+".1")
	}
	return n, nil
}

func (l *logFile) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.file.Close() // nil if nothing was logged
}
