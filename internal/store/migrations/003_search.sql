-- activity orders lists. It is last_active, made unique by the low bits of the key.
ALTER TABLE children ADD COLUMN activity INTEGER AS ((last_active << 20) | (key & 1048575));
-- The latest turn's state, or '' while it has no outcome.
ALTER TABLE children ADD COLUMN state TEXT NOT NULL DEFAULT '';
UPDATE children SET state = coalesce((SELECT result ->> 'state' FROM turns WHERE child = key AND number = turns AND settled), '');
CREATE INDEX children_by_activity ON children (activity);
CREATE INDEX children_by_owner_and_activity ON children (owner, activity);
CREATE INDEX children_by_project_and_activity ON children (project, activity);
CREATE INDEX children_by_state ON children (state, activity);

-- One row for each child, with every word of its conversation once. The rowid
-- is the child's activity, so a search reads its matches in a list's order.
CREATE VIRTUAL TABLE words USING fts5 (child UNINDEXED, text, tokenize = ascii, detail = none, columnsize = 0);
-- The child's row in words, how many of its turns that holds for good, and how many changes it lacks.
ALTER TABLE children ADD COLUMN words_row INTEGER NOT NULL DEFAULT 0;
ALTER TABLE children ADD COLUMN indexed_turns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE children ADD COLUMN unindexed INTEGER NOT NULL DEFAULT 1;
CREATE INDEX children_unindexed ON children (key) WHERE unindexed > 0;

CREATE TRIGGER turn_added AFTER INSERT ON turns BEGIN
    UPDATE children SET unindexed = unindexed + 1, state = iif(new.settled, new.result ->> 'state', '') WHERE key = new.child;
END;
CREATE TRIGGER turn_changed AFTER UPDATE ON turns BEGIN
    UPDATE children SET unindexed = unindexed + 1, state = iif(new.number < turns, state, iif(new.settled, new.result ->> 'state', ''))
    WHERE key = new.child;
END;
CREATE TRIGGER child_deleted AFTER DELETE ON children BEGIN
    DELETE FROM words WHERE rowid = old.words_row;
END;
