package store

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"legate/internal/api"
)

const (
	// indexDelay gathers changes before they are indexed, away from the turns that made them.
	indexDelay = time.Second
	// One transaction indexes at most this many children or bytes, so that it holds up no turn for long.
	indexChildren, indexBytes = 200, 256 << 10
	// maxLongText is how much is indexed of a text that is kept in a file.
	maxLongText = 4 << 20
)

// indexer keeps the table of words up to date in the background.
type indexer struct {
	// running lets one pass run at a time.
	running         sync.Mutex
	changed         chan struct{}
	stopping, ended chan struct{}
	stop            func()
}

func (s *Store) startIndexer() {
	x := &s.indexer
	x.changed, x.stopping, x.ended = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	x.stop = sync.OnceFunc(func() { close(x.stopping); <-x.ended })
	x.wake()
	go func() {
		defer close(x.ended)
		for x.await(); !x.stopped(); x.await() {
			_ = s.indexAll() // The next search tries again, and reports the fault.
		}
	}()
}

// await returns a while after the next change, or when the indexer stops.
func (x *indexer) await() {
	select {
	case <-x.changed:
	case <-x.stopping:
	}
	select {
	case <-time.After(indexDelay):
	case <-x.stopping:
	}
}

func (x *indexer) wake() {
	select {
	case x.changed <- struct{}{}:
	default:
	}
}

func (x *indexer) stopped() bool {
	select {
	case <-x.stopping:
		return true
	default:
		return false
	}
}

// childWords is a child's next row in the table of words.
type childWords struct {
	key, activity, oldRow int64
	changes, turns        int
	text                  string
}

// indexAll returns once every change that was stored before it began is indexed.
func (s *Store) indexAll() error {
	s.indexer.running.Lock()
	defer s.indexer.running.Unlock()
	for after := int64(0); !s.indexer.stopped(); {
		batch, err := collect(s.readers, `
			SELECT key, activity, words_row, unindexed, indexed_turns, coalesce((SELECT text FROM words WHERE rowid = words_row), id || ' ' || name)
			FROM children INDEXED BY children_unindexed WHERE unindexed > 0 AND key > ? ORDER BY key LIMIT ?`, []any{after, indexChildren},
			func(c *childWords) []any { return []any{&c.key, &c.activity, &c.oldRow, &c.changes, &c.turns, &c.text} })
		if err != nil || len(batch) == 0 {
			return err
		}
		count := 0
		for size := 0; count < len(batch) && size < indexBytes; count++ {
			if err := s.addNewTurns(&batch[count]); err != nil {
				return err
			}
			size += len(batch[count].text)
		}
		if err := s.saveWords(batch[:count]); err != nil {
			return err
		}
		after = batch[count-1].key
	}
	return nil
}

// addNewTurns adds the messages, questions and answers of the turns that are new or were unsettled.
func (s *Store) addNewTurns(c *childWords) error {
	type turn struct {
		number                    int
		settled                   bool
		message, answer, textPath string
	}
	turns, err := collect(s.readers, `SELECT number, settled, message, answer, coalesce(result ->> 'text_path', '') FROM turns WHERE child = ? AND number > ? ORDER BY number`,
		[]any{c.key, c.turns}, func(t *turn) []any { return []any{&t.number, &t.settled, &t.message, &t.answer, &t.textPath} })
	if err != nil {
		return err
	}
	// A message that joins a running turn, and a question, are in the log alone.
	batches, err := collect(s.readers, `SELECT data FROM events WHERE child = ? AND turn > ? AND (instr(data, CAST(? AS BLOB)) OR instr(data, CAST(? AS BLOB)))`,
		[]any{c.key, c.turns, messageMark, questionMark}, func(data *[]byte) []any { return []any{data} })
	if err != nil {
		return err
	}
	words := wordSet{}
	words.add(c.text)
	for _, t := range turns {
		words.add(t.message + " " + t.answer + " " + longText(t.textPath))
		if t.settled && t.number == c.turns+1 {
			c.turns++
		}
	}
	for _, data := range batches {
		for line := range bytes.Lines(data) {
			var event api.Event
			if (bytes.Contains(line, []byte(messageMark)) || bytes.Contains(line, []byte(questionMark))) && json.Unmarshal(line, &event) == nil {
				words.add(event.Text + " " + longText(event.TextPath))
			}
		}
	}
	c.text = strings.Join(words.sorted(), " ")
	return nil
}

const (
	messageMark  = `"kind":"` + string(api.EventMessage) + `"`
	questionMark = `"kind":"` + string(api.EventQuestion) + `"`
)

// longText is empty for no path, or a file that is gone.
func longText(path string) string {
	if path == "" {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxLongText))
	return string(text)
}

func (s *Store) saveWords(batch []childWords) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.transact(func() error {
		// FTS5 writes its pending rows to disk around other statements, so the rows go in together.
		var rows [][]any
		for _, c := range batch {
			rows = append(rows, []any{c.key, c.activity, c.oldRow, c.changes, c.turns, c.text})
		}
		for _, statement := range []string{
			`DELETE FROM words WHERE rowid IN (SELECT value ->> 2 FROM json_each(?))`,
			`INSERT OR REPLACE INTO words (rowid, child, text)
				SELECT value ->> 1, children.key, value ->> 5 FROM json_each(?) CROSS JOIN children ON children.key = value ->> 0 ORDER BY 1`,
			`UPDATE children SET words_row = value ->> 1, unindexed = unindexed - (value ->> 3), indexed_turns = value ->> 4
				FROM json_each(?) WHERE children.key = value ->> 0`,
		} {
			if err := s.writer.exec(statement, asJSON{rows}); err != nil {
				return err
			}
		}
		return nil
	})
}
