-- One bounded step of the copy that migrations/0002_state_by_rowid.sql finishes. It is one
-- transaction, runs while the earlier Worker serves, and can be repeated or left off at any time.
--
-- state_next holds every key up to the one in state_copy, as it was at that event or later.
-- Each write names its keys in an event. So a step copies again the keys of the next events,
-- then copies the next keys, and moves both marks on. Each half is about 20,000 keys or 32 MB.
--
-- Remote D1 splits this file as it does a migration, so no comment holds a semicolon or a quote.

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

CREATE TABLE IF NOT EXISTS state_copy (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  lease TEXT NOT NULL,
  key TEXT NOT NULL,
  event INTEGER NOT NULL
) STRICT;

-- A copy that is older than the history is emptied, and then begun again.
DELETE FROM state_copy WHERE event < (SELECT min(id) FROM events);

DELETE FROM state_next WHERE rowid IN (
  SELECT id FROM (
    SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total
    FROM (SELECT rowid AS id, coalesce(octet_length(value), 0) AS bytes FROM state_next
          LIMIT iif(EXISTS (SELECT 1 FROM state_copy), 0, 20000)))
  WHERE total <= 32000000);

INSERT OR IGNORE INTO state_copy
SELECT 1, '', '', (SELECT max(id) FROM events) WHERE NOT EXISTS (SELECT 1 FROM state_next);

-- The next events, each with the keys that it wrote. A key weighs 1,600 bytes more than its
-- value, so one limit bounds both rows and bytes. The event that reaches the limit is taken whole.
CREATE TABLE state_step AS
WITH RECURSIVE taken (id, total) AS (
  SELECT event, 0 FROM state_copy
  UNION ALL
  SELECT e.id, t.total + 100 + (
    SELECT total(1600 + coalesce(octet_length(s.value), 0))
    FROM json_each(iif(e.type = 'written', e.detail, NULL), '$.keys') k
    LEFT JOIN state s ON s.lease = e.lease AND s.key = k.value)
  FROM taken t CROSS JOIN events e ON e.id = (SELECT min(id) FROM events WHERE id > t.id)
  WHERE t.total < 32000000
  LIMIT 20000
)
SELECT e.id AS event, e.lease, k.value AS key
FROM taken t CROSS JOIN events e ON e.id = t.id
LEFT JOIN json_each(iif(e.type = 'written', e.detail, NULL), '$.keys') k
WHERE t.total > 0;

DELETE FROM state_next WHERE (lease, key) IN (SELECT lease, key FROM state_step);

INSERT INTO state_next SELECT * FROM state WHERE (lease, key) IN (SELECT lease, key FROM state_step);

UPDATE state_copy SET event = coalesce((SELECT max(event) FROM state_step), event);

DELETE FROM state_step;

-- The next keys. They are found one at a time, so that no value past the limit is loaded.
-- Without the plus signs, SQLite would seek to the lease and then scan all its keys.
INSERT INTO state_step (lease, key)
WITH RECURSIVE taken (lease, key, total) AS (
  SELECT lease, key, 0 FROM state_copy
  UNION ALL
  SELECT s.lease, s.key, t.total + 1600 + coalesce(octet_length(s.value), 0)
  FROM taken t CROSS JOIN state s ON (s.lease, s.key) = (
    SELECT lease, key FROM state WHERE (lease, key) > (+t.lease, +t.key) ORDER BY lease, key LIMIT 1)
  WHERE t.total < 32000000
)
SELECT lease, key FROM taken WHERE total > 0;

INSERT OR REPLACE INTO state_next SELECT * FROM state WHERE (lease, key) IN (SELECT lease, key FROM state_step);

UPDATE state_copy SET (lease, key) = (SELECT lease, key FROM state_step ORDER BY lease DESC, key DESC LIMIT 1)
WHERE EXISTS (SELECT 1 FROM state_step);

DROP TABLE state_step;

SELECT coalesce((SELECT max(rowid) FROM state_next), 0) AS copied,
       NOT EXISTS (
         SELECT 1 FROM state_copy c
         WHERE c.event = (SELECT max(id) FROM events)
           AND NOT EXISTS (SELECT 1 FROM state WHERE (lease, key) > (+c.lease, +c.key))) AS more;
