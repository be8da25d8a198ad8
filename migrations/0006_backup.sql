-- The prefixes under which nothing is granted or enqueued, because they have moved
-- to another deployment or are being restored. The empty prefix is every name.
-- The previous release ignores this table.
CREATE TABLE closed (
  prefix TEXT PRIMARY KEY,
  -- The id of the restore, or NULL if the prefix has moved.
  restore TEXT,
  -- What is stored under the prefix is to be deleted.
  clearing INTEGER NOT NULL,
  -- How many parts of the backup have been restored, and by which attempt the last.
  position INTEGER NOT NULL DEFAULT 0,
  nonce INTEGER
) STRICT, WITHOUT ROWID;

-- Rises when data changes with no event to show it, so that a backup in progress can tell.
ALTER TABLE counter ADD COLUMN rewrites INTEGER NOT NULL DEFAULT 0;

-- The last restore that finished, and the newest event at that time.
ALTER TABLE counter ADD COLUMN restored TEXT;

ALTER TABLE counter ADD COLUMN restored_event INTEGER;
