package engine_test

import (
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"legate/internal/api"
)

var release = flag.String("release", "", "keep a store of this build as testdata/stores/`VERSION`.txtar")

// The files in testdata/stores are never edited: each is what a release left on a user's disk.
func TestStoresOfEarlierReleasesOpen(t *testing.T) {
	files, _ := filepath.Glob("testdata/stores/*.txtar")
	if len(files) == 0 {
		t.Fatal("there are no stores")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			state, err := txtar.ParseFile(file)
			must(t, err)
			newRig(t).continueFrom(state)
		})
	}
}

func TestStoreOfThisBuildOpensElsewhere(t *testing.T) {
	r := newRig(t)
	r.run(api.RunRequest{Name: "plain", Task: "the word is heron !tool ls !usage 100 20 3 0.5 !say noted"})
	r.send("plain", "!error 401 bad key")
	r.run(api.RunRequest{Name: "fork", Fork: "plain", Agent: "two", Task: "!say forked"})
	r.run(api.RunRequest{Name: "fallback", Fallback: []string{"two"}, Task: "!if ONE error 429 Rate limit exceeded. !say taken over"})
	parent := r.busy(r.user, api.RunRequest{Name: "unsettled", Permission: "readonly", Task: "lead"})
	r.wait(r.start(as(parent), api.RunRequest{Task: "!say nested"}))

	state := &txtar.Archive{
		Comment: []byte("A store as its daemon died, and the fake agents' conversations.\n"),
		Files:   []txtar.File{{Name: "store.sql", Data: r.dumpStore()}},
	}
	conversations, _ := filepath.Glob(filepath.Join(r.paths.Home, "fake", "*.json"))
	for _, path := range conversations {
		data, err := os.ReadFile(path)
		must(t, err)
		state.Files = append(state.Files, txtar.File{Name: "fake/" + filepath.Base(path), Data: data})
	}
	portable := []byte(strings.ReplaceAll(string(txtar.Format(state)), r.paths.Home, "$HOME"))
	if *release != "" {
		r.write(filepath.Join("testdata", "stores", *release+".txtar"), string(portable))
	}
	t.Run("opened", func(t *testing.T) { newRig(t).continueFrom(txtar.Parse(portable)) })
}

// continueFrom swaps the rig's store for a kept one, reads it, and goes on with its children.
func (r *rig) continueFrom(state *txtar.Archive) {
	must(r.T, r.Close())
	must(r.T, os.Remove(r.paths.Store()))
	for _, file := range state.Files {
		text := strings.ReplaceAll(string(file.Data), "$HOME", r.paths.Home)
		if file.Name != "store.sql" {
			r.write(filepath.Join(r.paths.Home, file.Name), text)
			continue
		}
		db, err := sql.Open("sqlite", r.paths.Store())
		must(r.T, err)
		_, err = db.Exec(text)
		must(r.T, err)
		must(r.T, db.Close())
	}
	r.open()

	first := r.now(api.Result{ID: "plain", Turn: 1})
	r.wantDone(first, "noted")
	equal(r.T, "the usage", first.Usage, api.Usage{Input: 100, Cached: 20, Output: 3, CostUSD: 0.5})
	equal(r.T, "a logged call", slices.ContainsFunc(r.events("plain"), func(e api.Event) bool { return e.Kind == api.EventToolCall }), true)
	r.wantFailed(r.now(api.Result{ID: "plain", Turn: 2}), api.Auth)
	r.wantNotice(r.now(api.Result{ID: "fallback"}), api.NoticeFallback, "RATE_LIMITED")
	parent := r.now(api.Result{ID: "unsettled"})
	r.wantFailed(parent, api.Interrupted)
	status, err := r.Status(r.user, api.StatusRequest{})
	must(r.T, err)
	equal(r.T, "the number of children", len(status.Children), 5)
	equal(r.T, "the project's runs", status.Projects[0].Runs, 6)
	nested := status.Children[slices.IndexFunc(status.Children, func(r api.Result) bool { return r.Parent != "" })]
	equal(r.T, "the nested child", nested.Parent+" "+string(nested.Permission), parent.ID+" readonly")

	r.wantDone(r.send("plain", "!history"), "heron", "bad key")
	r.wantDone(r.send("fork", "!history"), "heron", "forked")
	r.wantDone(r.send("fallback", "!env TWO !history"), "1", "taken over")
	r.wantDone(r.send("unsettled", "!history"), "lead")
	r.wantDone(r.send(nested.ID, "!history"), "nested")
}

// dumpStore returns the SQL that makes the store again.
func (r *rig) dumpStore() []byte {
	db, err := sql.Open("sqlite", r.paths.Store())
	must(r.T, err)
	defer func() { must(r.T, db.Close()) }()
	db.SetMaxOpenConns(1)
	_, err = db.Exec("BEGIN") // The store indexes in the background.
	must(r.T, err)
	column := func(query string, args ...any) (values []string) {
		rows, err := db.Query(query, args...)
		must(r.T, err)
		for rows.Next() {
			values = append(values, "")
			must(r.T, rows.Scan(&values[len(values)-1]))
		}
		must(r.T, rows.Err())
		return values
	}
	statements := slices.Concat(
		column(`SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version`),
		column(`SELECT sql FROM sqlite_schema WHERE sql NOT NULL AND type != 'trigger' AND name != 'sqlite_sequence' AND name NOT GLOB 'words_*'`),
		column(`SELECT format('INSERT INTO words (rowid, child, text) VALUES (%d, %d, %Q)', rowid, child, text) FROM words`))
	for _, table := range column(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'sqlite_sequence' AND name NOT GLOB 'words*'`) {
		values := column(`SELECT format(iif(type = 'BLOB', '''CAST('' || quote(CAST("%w" AS TEXT)) || '' AS BLOB)''', 'quote("%w")'), name) FROM pragma_table_info(?)`, table)
		statements = append(statements, column(fmt.Sprintf(`SELECT 'INSERT INTO %s VALUES (' || concat_ws(', ', %s) || ')' FROM %[1]s`, table, strings.Join(values, ", ")))...)
	}
	statements = append(statements, column(`SELECT sql FROM sqlite_schema WHERE type = 'trigger'`)...)
	return []byte(strings.Join(statements, ";\n") + ";\n")
}
