-- What a turn was asked beyond its message, as JSON.
ALTER TABLE turns ADD COLUMN terms TEXT NOT NULL DEFAULT '{}';
-- Set for a turn that a crash, a limit or an outage ended, and for one with a
-- message that has not reached the agent. The child's next turn clears both.
ALTER TABLE turns ADD COLUMN cut INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN held INTEGER NOT NULL DEFAULT 0;
CREATE INDEX turns_pending ON turns (child, number) WHERE cut OR held;

UPDATE turns SET cut = 1
WHERE result ->> '$.error.code' IN ('INTERRUPTED', 'RATE_LIMITED', 'NETWORK', 'AGENT_EXITED', 'AGENT_UNAVAILABLE')
    AND number = (SELECT turns FROM children WHERE key = child);

-- The turn that took each request that had a key.
CREATE TABLE requests (
    name  TEXT PRIMARY KEY,
    child INTEGER NOT NULL REFERENCES children ON DELETE CASCADE,
    turn  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX requests_by_child ON requests (child);
