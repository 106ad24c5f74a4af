package flow

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"legate/internal/api"
)

// record is one line of the journal. Its JSON is stored, so it only grows.
type record struct {
	// Call names the call that ended. It is empty in the first record, which has the Seed.
	Call string    `json:"call,omitempty"`
	Time time.Time `json:"time,omitzero"`
	Seed uint64    `json:"seed,omitempty"`
	// Value is what the call gave. A failure has an Error, and a Value too if it was a turn.
	Value json.RawMessage `json:"value,omitempty"`
	Error *api.Error      `json:"error,omitempty"`
	// Retry takes the call's record back, so that the next run makes the call again. Turn is the one that it had.
	Retry bool        `json:"retry,omitempty"`
	Turn  api.TurnRef `json:"turn,omitzero"`
}

// attempt is one try at a call, which may span several runs.
type attempt struct {
	// key is the idempotency key, by which the daemon finds a turn that an earlier run began.
	key string
	// earlier is the turn of the attempt before, if there was one.
	earlier api.TurnRef
}

// span is where a record lies in the file. Its offset is its place in the order in which calls ended.
type span struct{ offset, length int64 }

// journal is a file of the calls that a flow has finished. Only their places are kept in memory.
type journal struct {
	// first holds the time and the seed of the first run.
	first record
	// resumed is set if an earlier run made the file.
	resumed bool
	// stored and retried are as the earlier runs left them.
	stored  map[string]span
	retried map[string]attempt
	// asked counts this run's calls by what they ask.
	asked map[string]int

	mu   sync.Mutex
	file *os.File
}

// openJournal creates the file if it is missing, unless it must exist.
func openJournal(path string, mustExist bool) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file, stored: map[string]span{}, retried: map[string]attempt{}, asked: map[string]int{}}
	switch err = j.load(); {
	case err == nil && !j.resumed && mustExist:
		err = errors.New("it is gone")
		fallthrough
	case err != nil:
		err = api.Errorf(api.ResumeFailed, "the flow's journal %s cannot be read (%v): start the flow anew", path, err)
	case !j.resumed:
		j.first = record{Time: time.Now(), Seed: rand.Uint64()}
		err = j.append(j.first, true)
	}
	if err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *journal) load() error {
	var offset int64
	for reader := bufio.NewReader(j.file); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return os.Truncate(j.file.Name(), offset) // A crash may have left half a line.
		}
		var r record
		if err := errors.Join(err, json.Unmarshal(line, &r)); err != nil {
			return err
		}
		switch {
		case r.Call == "":
			j.first, j.resumed = r, true
		case r.Retry:
			if _, stored := j.stored[r.Call]; stored { // A call that was cut short is continued instead.
				delete(j.stored, r.Call)
				j.retried[r.Call] = attempt{fmt.Sprintf("%s.%d", r.Call, offset), cmp.Or(r.Turn, j.retried[r.Call].earlier)}
			}
		default:
			j.stored[r.Call] = span{offset, int64(len(line))}
		}
		offset += int64(len(line))
	}
}

// name identifies a call by what it asks, and by how often this run has asked that.
func (j *journal) name(request []byte) string {
	hash := fmt.Sprintf("%.12x", sha256.Sum256(request))
	j.asked[hash]++
	return fmt.Sprintf("%s.%d", hash, j.asked[hash])
}

func (j *journal) attempt(call string) attempt { return cmp.Or(j.retried[call], attempt{key: call}) }

func (j *journal) read(at span) (r record, err error) {
	line := make([]byte, at.length)
	if _, err = j.file.ReadAt(line, at.offset); err == nil {
		err = json.Unmarshal(line, &r)
	}
	return r, err
}

// append may be called from any goroutine. Without durable, the record survives a kill but not a power cut.
func (j *journal) append(r record, durable bool) error {
	line, err := json.Marshal(r)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil {
		_, err = j.file.Write(append(line, '\n'))
	}
	if err == nil && durable {
		err = j.file.Sync()
	}
	if err != nil {
		_ = j.file.Close() // Nothing may follow half a line.
		return api.Errorf(api.Internal, "the flow's journal cannot be written (%v): free some space, and resume it", err)
	}
	return nil
}

func (j *journal) close() { _ = j.file.Close() }
