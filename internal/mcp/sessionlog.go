package mcp

import (
	"bufio"
	"io"
	"os"
	"sync"
)

// sessionLog follows the file of JSON lines in which a host records its
// conversation. For some hosts that is the one place that shows their mode.
type sessionLog struct {
	// find returns the file's path, or nothing while there is none.
	find   func() string
	update func(state *hostState, line []byte)

	mu     sync.Mutex
	path   string
	offset int64
	state  hostState
}

// hostState is what a host's log says of it.
type hostState struct {
	planning bool
	// busy is set during a turn, and calling once the turn's present step has called legate.
	busy, calling bool
}

// read takes in the lines that are new. Without a file the state is zero.
func (l *sessionLog) read() hostState {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.path == "" {
		l.path = l.find()
	}
	file, err := os.Open(l.path)
	if err != nil {
		return hostState{}
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(l.offset, io.SeekStart); err != nil {
		return l.state
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil { // A line without its end is read again next time.
			return l.state
		}
		l.offset += int64(len(line))
		l.update(&l.state, line)
	}
}

// sessionLog returns the one log that is kept under the id.
func (s *Server) sessionLog(id string, find func() string, update func(*hostState, []byte)) *sessionLog {
	log, _ := s.sessionLogs.LoadOrStore(id, &sessionLog{find: find, update: update})
	return log.(*sessionLog)
}
