package store

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"legate/internal/api"
)

func init() { _ = flag.Set("rapid.seed", "1") } // The command line can still give another.

func end(t *testing.T, s *Store, child *Child, result api.Result) {
	t.Helper()
	result.ID = child.ID
	must(t, s.EndTurn(child, Ending{Result: result}))
}

func found(t *testing.T, s *Store, filter Filter) string {
	t.Helper()
	var ids []string
	for before := int64(0); ; {
		page, err := s.List(Scope{}, filter, before, 1)
		if must(t, err); len(page) == 0 {
			return strings.Join(ids, " ")
		}
		ids, before = append(ids, page[0].ID), page[0].Activity
	}
}

func TestAnyChildCanBeFound(t *testing.T) {
	dir := t.TempDir()
	s := open(t, filepath.Join(dir, "db"))
	at := func(hour int) time.Time { return time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC) }
	long := filepath.Join(dir, "long")
	must(t, os.WriteFile(long, []byte("in the middle: Wombat"), 0o600))
	one, two, three := create(t, s, "one"), create(t, s, "two"), create(t, s, "three")
	end(t, s, one, api.Result{Turn: 1, State: api.Done, Ended: at(1), Text: "The PARSER is in parse_config.go"})
	end(t, s, two, api.Result{Turn: 1, State: api.Failed, Ended: at(2), Text: "修复解析器 École", TextPath: long})
	s.Append(three.Key, api.Event{Kind: api.EventQuestion, Turn: 1, Text: "Which database?"})
	s.Append(three.Key, api.Event{Kind: api.EventToolResult, Turn: 1, Text: "noise"})
	end(t, s, three, api.Result{Turn: 1, State: api.Done, Ended: at(3), Text: "a parser"})
	must(t, s.SaveWork(two.Key, api.WorkUnapplied))
	if got := found(t, s, Filter{Words: "parser"}); got != "three one" {
		t.Errorf("before the follow-up: %q", got)
	}
	must(t, s.AddTurns(one.Key, NewTurn{Turn: api.Turn{Message: "now the lexer", Result: api.Result{ID: "one", Turn: 2, Accepted: at(4)}}}))
	if got := found(t, s, Filter{States: []api.State{api.Done}}); got != "three" {
		t.Errorf("during the follow-up: %q", got)
	}
	end(t, s, one, api.Result{Turn: 2, State: api.Stopped, Ended: at(5)})

	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{}, "one three two"},
		{Filter{Words: "parser"}, "one three"},
		{Filter{Words: "Lex, config.go"}, "one"},
		{Filter{Words: "parser wombat"}, ""},
		{Filter{Words: "wombat éCOLE 解析"}, "two"},
		{Filter{Words: "析解"}, ""},
		{Filter{Words: "database thr"}, "three"},
		{Filter{Words: "noise"}, ""},
		{Filter{Words: `"*`}, ""},
		{Filter{Since: at(3)}, "one three"},
		{Filter{Words: "task", Since: at(4)}, "one"},
		{Filter{Words: "task", Keys: []int64{three.Key}}, "three"},
		{Filter{States: []api.State{api.Failed, api.Stopped}}, "one two"},
		{Filter{Words: "parser", States: []api.State{api.Done}}, "three"},
		{Filter{Unapplied: true}, "two"},
		{Filter{Unapplied: true, Keys: []int64{one.Key}}, ""},
	} {
		if got := found(t, s, c.filter); got != c.want {
			t.Errorf("%+v found %q, want %q", c.filter, got, c.want)
		}
	}

	must(t, s.Delete([]string{"one"}))
	var rows int
	if must(t, s.readers.row(`SELECT count(*) FROM words`, nil, &rows)); rows != 2 {
		t.Errorf("a deleted child's words stay: %d rows", rows)
	}
}

func TestCommonWordsFindTheSameChildren(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "db"))
	must(t, s.writer.exec(`
		WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3 * ?)
		INSERT INTO children (key, id, name, owner, parent, root, lineage, project, turns, last_active, standing)
		SELECT n, n, '', '', '', n, '', '/p', 1, n, '{}' FROM numbers`, commonWord))
	must(t, s.writer.exec(`
		INSERT INTO turns (child, number, settled, result, message) SELECT key, 1, 1, json_object('id', id, 'state', 'done'),
		concat_ws(' ', iif(key = 3 * ?1, 'everywhere', 'every'), iif(key <= ?1, 'old', NULL), iif(key = 7, 'rare', NULL)) FROM children`, commonWord))
	for words, want := range map[string]int{"every": 3 * commonWord, "every old": commonWord, "every rare": 7} {
		if page, err := s.List(Scope{}, Filter{Words: words}, 0, 1); err != nil || len(page) != 1 || page[0].ID != fmt.Sprint(want) {
			t.Errorf("%q found %+v, %v", words, page, err)
		}
	}
}

func TestAnyTextFindsItself(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "db"))
	must(t, s.writer.exec(`PRAGMA synchronous = OFF`))
	count := 0
	rapid.Check(t, func(r *rapid.T) {
		count++
		id, text := fmt.Sprint("id", count), rapid.String().Draw(r, "text")
		end(t, s, create(t, s, id), api.Result{Turn: 1, State: api.Done, Ended: time.UnixMilli(int64(count)), Text: text})
		if listed, err := s.List(Scope{}, Filter{Words: text + " " + id}, 0, 1); err != nil || len(listed) != 1 || listed[0].ID != id {
			r.Fatalf("found %v, %v", listed, err)
		}
	})
}
