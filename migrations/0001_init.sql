-- Remote D1 splits this file itself, so it holds plain statements only:
-- no triggers, and no semicolon or quote inside a comment.
-- Instants are milliseconds by the clock of the database. A nonce marks the
-- rows that one attempt changed, for the later statements of its transaction.

-- One row. last_token is the only issuer of tokens.
CREATE TABLE counter (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  last_token INTEGER NOT NULL DEFAULT 0,
  -- No token up to this one can be resumed with if_token.
  recovered_token INTEGER NOT NULL DEFAULT 0,
  -- Where clean-up has got to, in time, among unended leases and in history.
  cleaned_at INTEGER,
  swept_lease TEXT NOT NULL DEFAULT '',
  followed_from INTEGER NOT NULL DEFAULT 0,
  followed_to INTEGER NOT NULL DEFAULT 0
) STRICT;

INSERT INTO counter (id) VALUES (1);

-- The latest grant of each lease. No index covers a column that renew changes.
CREATE TABLE leases (
  name TEXT PRIMARY KEY,
  token INTEGER NOT NULL,
  secret_hash TEXT NOT NULL,
  holder TEXT NOT NULL,
  principal TEXT NOT NULL,
  ttl_ms INTEGER NOT NULL,
  acquired_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  -- NULL until the end is recorded: released, expired, revoked or completed.
  ended TEXT,
  -- What has happened since this grant was made. Overtaken means that an
  -- overlapping name was granted.
  revoked INTEGER NOT NULL DEFAULT 0,
  reopened INTEGER NOT NULL DEFAULT 0,
  overtaken INTEGER NOT NULL DEFAULT 0,
  reserved_for TEXT,
  reserved_until INTEGER,
  reserved_nonce INTEGER,
  nonce INTEGER,
  previous TEXT,
  meta TEXT
) STRICT, WITHOUT ROWID;

CREATE INDEX leases_unended ON leases (name) WHERE ended IS NULL;

CREATE INDEX leases_reserved ON leases (name) WHERE reserved_for IS NOT NULL;

-- What each secret acquired, kept past the end of the grant to answer retries.
CREATE TABLE grants (
  secret_hash TEXT NOT NULL,
  lease TEXT NOT NULL,
  token INTEGER NOT NULL,
  holder TEXT NOT NULL,
  -- A digest of the holder and the leases asked for.
  request TEXT NOT NULL,
  acquired_at INTEGER NOT NULL,
  nonce INTEGER NOT NULL,
  -- released or completed, once the holder itself has ended the grant.
  given_up TEXT,
  PRIMARY KEY (secret_hash, lease)
) STRICT, WITHOUT ROWID;

-- Guarded state. value is JSON text as it was sent, or NULL in a delete marker.
CREATE TABLE state (
  lease TEXT NOT NULL,
  key TEXT NOT NULL,
  token INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  -- A digest of the whole write and its secret, by which a replay is known.
  digest TEXT NOT NULL,
  nonce INTEGER NOT NULL,
  holder TEXT NOT NULL,
  written_at INTEGER NOT NULL,
  value TEXT,
  PRIMARY KEY (lease, key)
) STRICT, WITHOUT ROWID;

-- Places in the queue, served in order of id. list is a digest of names.
CREATE TABLE waiters (
  id INTEGER PRIMARY KEY,
  secret_hash TEXT NOT NULL UNIQUE,
  request TEXT NOT NULL,
  list TEXT NOT NULL,
  holder TEXT NOT NULL,
  principal TEXT NOT NULL,
  since INTEGER NOT NULL,
  lapses_at INTEGER NOT NULL,
  names TEXT NOT NULL
) STRICT;

CREATE INDEX waiters_by_list ON waiters (list);

-- The leases in each list. All who wait for the same leases share these rows.
CREATE TABLE wants (
  lease TEXT NOT NULL,
  list TEXT NOT NULL,
  PRIMARY KEY (lease, list)
) STRICT, WITHOUT ROWID;

-- History. The first row is an anchor that no read shows: it keeps ids rising
-- when all else has been trimmed, and is the oldest event a cursor may name.
CREATE TABLE events (
  id INTEGER PRIMARY KEY,
  nonce INTEGER NOT NULL,
  at INTEGER NOT NULL,
  type TEXT NOT NULL,
  lease TEXT NOT NULL,
  token INTEGER NOT NULL,
  holder TEXT NOT NULL,
  principal TEXT NOT NULL,
  -- Set where the event ends a grant, so that clean-up can find the grant.
  secret_hash TEXT,
  detail TEXT
) STRICT;

CREATE INDEX events_by_lease ON events (lease);

CREATE UNIQUE INDEX events_fenced ON events (lease, token) WHERE type = 'fenced';

CREATE INDEX events_fenced_by_id ON events (id) WHERE type = 'fenced';

INSERT INTO events (id, nonce, at, type, lease, token, holder, principal)
VALUES (0, 0, 0, 'anchor', '', 0, '', '');

-- The names and prefixes being watched, so that other changes ring no bell.
CREATE TABLE watchers (
  is_prefix INTEGER NOT NULL,
  name TEXT NOT NULL,
  lapses_at INTEGER NOT NULL,
  PRIMARY KEY (is_prefix, name)
) STRICT, WITHOUT ROWID;

-- Clean-up fills the next three tables from history, so that no request pays
-- for an index that only clean-up would read.

-- Ended grants still remembered, in order of ending.
CREATE TABLE endings (
  id INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  lease TEXT NOT NULL,
  token INTEGER NOT NULL,
  secret_hash TEXT NOT NULL
) STRICT;

-- The keys that each remembered grant has deleted.
CREATE TABLE deletions (
  lease TEXT NOT NULL,
  token INTEGER NOT NULL,
  key TEXT NOT NULL,
  PRIMARY KEY (lease, token, key)
) STRICT, WITHOUT ROWID;

-- How many events of each type there have been, up to counter.followed_to.
CREATE TABLE tallies (
  type TEXT PRIMARY KEY,
  total INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Scoped keys. id is a digest of the key, which is stored nowhere.
CREATE TABLE api_keys (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  role TEXT NOT NULL,
  prefixes TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  created_by TEXT NOT NULL,
  expires_at INTEGER
) STRICT, WITHOUT ROWID;

-- The root key has a row too, so that one condition serves for every caller.
INSERT INTO api_keys (id, name, role, prefixes, created_at, created_by)
VALUES ('root', 'root', 'admin', '[""]', 0, 'root');

CREATE VIEW clock (now) AS
SELECT CAST(round(unixepoch('subsec') * 1000) AS INTEGER);

CREATE VIEW live_keys (id, expires_at) AS
SELECT id, expires_at FROM api_keys
WHERE expires_at IS NULL OR expires_at > (SELECT now FROM clock);

-- Public API: other Workers guard their own tables with this view.
CREATE VIEW live_leases (name, token, holder, expires_at) AS
SELECT name, token, holder, expires_at FROM leases
WHERE ended IS NULL AND expires_at > (SELECT now FROM clock);
