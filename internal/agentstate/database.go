package agentstate

import (
	"cmp"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // the driver "sqlite"

	"legate/internal/api"
	"legate/internal/product"
)

// database returns the file or folder of the child's own databases, or "" if it uses the user's.
func (s State) database() string {
	layout, folder := s.layout()
	switch {
	case folder == "" || layout.DatabaseVariable == "":
		return ""
	case layout.Database == "" && (s.Mechanism == api.ByNone || s.Mechanism == api.ByLandlock):
		return "" // they only index the transcripts, which this child shares
	case layout.Database == "":
		return filepath.Join(s.Work, s.Product.Name+"-databases")
	}
	path := filepath.Join(s.Work, layout.Database)
	if _, err := os.Lstat(path); err != nil && s.Mechanism == api.ByNone {
		return ""
	}
	return path
}

// prepareDatabase gives a child the conversation that it resumes or forks, from
// the database of the child that has it, or else from the user's.
func (s State) prepareDatabase(layout product.Layout, folder string, from Origin) error {
	target, id := filepath.Join(s.Work, layout.Database), cmp.Or(from.Resume, from.Fork)
	if _, err := os.Lstat(target); err == nil || layout.Database == "" || id == "" {
		return nil
	}
	source := filepath.Join(from.ForkWork, layout.Database)
	if info, err := os.Lstat(source); from.Resume != "" || err != nil || !filepath.IsAbs(source) || !info.Mode().IsRegular() {
		if source = cmp.Or(s.getenv(layout.DatabaseVariable), layout.Database); !filepath.IsAbs(source) {
			source = filepath.Join(folder, source)
		}
		if _, err := os.Stat(source); err != nil || s.Mechanism == api.ByNone {
			return nil // the agent says so if the conversation is lost
		}
	}
	draft := filepath.Join(s.private(), layout.Database+".draft")
	if err := cmp.Or(os.MkdirAll(s.private(), 0o700), os.MkdirAll(s.Work, 0o700), os.RemoveAll(draft)); err != nil {
		return err
	}
	if err := copyConversation(source, draft, id, layout.LoginTables); err != nil {
		return fmt.Errorf("copy the conversation from %s: %w", source, err)
	}
	return os.Rename(draft, target)
}

// copyConversation makes a database with the source's schema, and with its rows
// apart from logins and those of other conversations.
func copyConversation(source, target, id string, loginTables []string) error {
	db, err := sql.Open("sqlite", fileURI(target, "_pragma=busy_timeout(10000)"))
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	if _, err := db.Exec("ATTACH ? AS source", fileURI(source, "mode=ro")); err != nil {
		return err
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	objects, err := schemaOf(tx)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if _, err := tx.Exec(o.create); err != nil {
			return err
		}
		if o.kind != "table" || slices.Contains(loginTables, o.name) {
			continue
		}
		table := `"` + strings.ReplaceAll(o.name, `"`, `""`) + `"`
		if _, err := tx.Exec(fmt.Sprintf("INSERT INTO main.%s SELECT * FROM source.%[1]s WHERE %s = ?1", table, o.owner), id); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// object is a table or an index. owner is the column that holds a row's conversation, or else "?1".
type object struct{ kind, name, create, owner string }

func schemaOf(tx *sql.Tx) ([]object, error) {
	rows, err := tx.Query(`SELECT type, name, sql, coalesce((
			SELECT c.name FROM pragma_table_info(o.name, 'source') c
			WHERE c.name IN ('session_id', 'aggregate_id', 'root_session_id', 'board_root_session_id') OR o.name = 'session' AND c.name = 'id'), '?1')
		FROM source.sqlite_schema o
		WHERE type IN ('table', 'index') AND sql IS NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
		ORDER BY type DESC`)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var objects []object
	for rows.Next() {
		var o object
		if err := rows.Scan(&o.kind, &o.name, &o.create, &o.owner); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, rows.Err()
}

func fileURI(path, query string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: query, OmitHost: true}).String()
}
