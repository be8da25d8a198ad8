-- Moves state into a table with a rowid. In a table without one, finding a key
-- loads every large value that the search passes, whoever it belongs to. The
-- columns and the unique key stay, so the previous release works on either.
--
-- This copies whatever is left to copy. For a large database, npm run deploy
-- first copies most of it in steps, with scripts/upgrade/copy-state.sql.

CREATE TABLE IF NOT EXISTS state_next (
  lease TEXT NOT NULL,
  key TEXT NOT NULL,
  token INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  -- A digest of the whole write and its secret, by which a replay is known.
  digest TEXT NOT NULL,
  nonce INTEGER NOT NULL,
  holder TEXT NOT NULL,
  written_at INTEGER NOT NULL,
  -- JSON text as it was sent, or NULL in a delete marker.
  value TEXT,
  UNIQUE (lease, key)
) STRICT;

-- The copy holds every key up to this one, as it was at this event or later.
CREATE TABLE IF NOT EXISTS state_copy (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  lease TEXT NOT NULL,
  key TEXT NOT NULL,
  event INTEGER NOT NULL
) STRICT;

-- A copy that is older than the history cannot be brought up to date.
DELETE FROM state_copy WHERE event < (SELECT min(id) FROM events);

-- As a range, because SQLite would test a plain condition against every row.
DELETE FROM state_next WHERE rowid <= iif(EXISTS (SELECT 1 FROM state_copy), 0, 9000000000000000000);

INSERT OR IGNORE INTO state_copy SELECT 1, '', '', max(id) FROM events;

DELETE FROM state_next WHERE (lease, key) IN (
  SELECT e.lease, k.value FROM events e CROSS JOIN json_each(e.detail, '$.keys') k
  WHERE e.id > (SELECT event FROM state_copy) AND e.type = 'written');

INSERT INTO state_next SELECT * FROM state WHERE (lease, key) IN (
  SELECT e.lease, k.value FROM events e CROSS JOIN json_each(e.detail, '$.keys') k
  WHERE e.id > (SELECT event FROM state_copy) AND e.type = 'written');

-- Without the plus signs, SQLite would seek to the lease and then scan all its keys.
INSERT OR REPLACE INTO state_next
SELECT * FROM state WHERE (lease, key) > (SELECT +lease, +key FROM state_copy);

DROP TABLE state_copy;

-- Dropping a large table takes long, so clean-up empties this one in steps.
ALTER TABLE state RENAME TO state_before;

ALTER TABLE state_next RENAME TO state;
