-- Where a child's changes are (api.Work).
ALTER TABLE children ADD COLUMN work TEXT NOT NULL DEFAULT '';
CREATE INDEX children_unapplied ON children (key) WHERE work = 'unapplied';

-- A worktree that a turn changed counts as unapplied until it is next read.
UPDATE children SET work = 'unapplied'
WHERE standing ->> 'worktree_path' != ''
    AND EXISTS (SELECT 1 FROM turns WHERE child = key AND result ->> 'changed_files' IS NOT NULL);
UPDATE children SET work = 'discarded'
WHERE standing ->> 'worktree_path' IS NULL
    AND EXISTS (SELECT 1 FROM grants WHERE child = key AND data ->> 'dir' != data ->> 'origin');
