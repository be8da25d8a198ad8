-- Reads a page of the history, and asks to be woken when it grows. Both happen in
-- one transaction, so no event falls between them.

-- 'cursor', 'now', 'oldest' or 'last'.
-- @param start text
-- @param cursor_id integer?
-- @param cursor_nonce integer?
-- @param last integer
-- @param lease text?
-- The lease, or else the prefixes.
-- @param watched [text]
-- @param watches_prefixes flag
-- The keys of a crowd of watchers that all read this page.
-- @param key_ids [text]
-- @row Deleted key_id text
-- @row Started now integer, watched_until integer?
-- @row Event last_scanned flag, fits flag, id integer, nonce integer, at integer, type text, lease text, token integer, holder text,
--   principal text, detail text?

-- @statement deleted if together returns many Deleted
SELECT value AS key_id FROM json_each(:key_ids) WHERE NOT EXISTS (SELECT 1 FROM valid_keys WHERE id = value);

-- @statement unwatch_inner if watches_prefixes
-- No watched prefix lies inside another, so that a writer need look at only one.
DELETE FROM watchers
WHERE is_prefix = 1 AND name IN (
  SELECT w.name FROM json_each(:watched) p
  CROSS JOIN watchers w ON w.is_prefix = 1 AND w.name > p.value AND w.name < p.value || x'f5'
  WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id) LIMIT 1000);

-- @statement watch if waits
-- Asks writers to ring the bell, unless a wider prefix already does. The row outlasts
-- several polls, and is rewritten only when it has less than a third of its time left.
INSERT INTO watchers (is_prefix, name, lapses_at)
SELECT :lease IS NULL, p.value, (SELECT now FROM clock) + 30000 FROM json_each(:watched) p
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND (:lease IS NOT NULL OR (
    SELECT p.value < w.name || x'f5' AND w.lapses_at > (SELECT now FROM clock)
    FROM watchers w WHERE w.is_prefix = 1 AND w.name < p.value ORDER BY w.name DESC LIMIT 1) IS NOT true)
ON CONFLICT (is_prefix, name) DO UPDATE SET lapses_at = excluded.lapses_at
WHERE lapses_at < excluded.lapses_at - 20000;

-- @statement started returns optional Started
-- The event after which to start. A cursor must match its event's nonce as well
-- as its id, because a restore hands the same ids out again. One that matches
-- nothing leaves the id NULL.
WITH start (id) AS MATERIALIZED (
  SELECT CASE :start
    WHEN 'cursor' THEN (SELECT id FROM events WHERE id = :cursor_id AND nonce = :cursor_nonce)
    WHEN 'now' THEN (SELECT max(id) FROM events)
    WHEN 'oldest' THEN (SELECT min(id) FROM events)
    WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = :lease ORDER BY id DESC LIMIT 1 OFFSET :last),
                              (SELECT min(id) FROM events))
  END
)
SELECT now,
       -- A watcher that relies on a wider prefix must ask again when that lapses.
       (SELECT min((SELECT lapses_at FROM watchers WHERE is_prefix = 1 AND name <= p.value ORDER BY name DESC LIMIT 1))
        FROM json_each(:watched) p WHERE :watches_prefixes) AS watched_until
FROM start, clock WHERE id IS NOT NULL;

-- @statement of_lease if by_lease returns many Event
WITH start (id) AS MATERIALIZED (
  SELECT CASE :start
    WHEN 'cursor' THEN (SELECT id FROM events WHERE id = :cursor_id AND nonce = :cursor_nonce)
    WHEN 'now' THEN (SELECT max(id) FROM events)
    WHEN 'oldest' THEN (SELECT min(id) FROM events)
    WHEN 'last' THEN coalesce((SELECT id FROM events WHERE lease = :lease ORDER BY id DESC LIMIT 1 OFFSET :last),
                              (SELECT min(id) FROM events))
  END
),
page (id, last_scanned) AS (
  SELECT id, false FROM events WHERE lease = :lease AND id > (SELECT id FROM start) ORDER BY id LIMIT :limit + 1
),
-- Details past the page's budget of bytes are never loaded.
sized AS MATERIALIZED (
  SELECT e.id, p.last_scanned, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= :max_bytes AS fits
  FROM page p CROSS JOIN events e ON e.id = p.id
)
SELECT s.last_scanned, s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal,
       iif(s.fits, e.detail, NULL) AS detail
FROM sized s CROSS JOIN events e ON e.id = s.id ORDER BY e.id, s.last_scanned;

-- @statement of_prefixes if by_prefix returns many Event
-- A busy prefix fills its page from the next few events. A quiet one may not, in
-- a long history, and then gets the rest from the index, a name at a time. If that
-- is too much to read as well, the page ends with the last event looked at.
WITH start (id) AS MATERIALIZED (
  SELECT CASE :start
    WHEN 'cursor' THEN (SELECT id FROM events WHERE id = :cursor_id AND nonce = :cursor_nonce)
    WHEN 'now' THEN (SELECT max(id) FROM events)
    ELSE (SELECT min(id) FROM events)
  END
),
near AS (
  SELECT id FROM events
  WHERE id > (SELECT id FROM start) AND id <= (SELECT id FROM start) + :max_scan
    AND EXISTS (SELECT 1 FROM json_each(:watched) p WHERE lease >= p.value AND lease < p.value || x'f5')
  ORDER BY id LIMIT :limit + 1
),
names (name, prefix) AS (
  SELECT (SELECT min(lease) FROM events WHERE lease >= max(p.value, ' ')), p.value FROM json_each(:watched) p
  WHERE (SELECT id FROM start) + :max_scan < (SELECT max(id) FROM events)
  UNION ALL
  SELECT (SELECT min(lease) FROM events WHERE lease > name), prefix FROM names WHERE name < prefix || x'f5'
  LIMIT 2000
),
far AS MATERIALIZED (
  SELECT e.id FROM names n CROSS JOIN events e ON e.id IN (
    SELECT id FROM events WHERE lease = n.name AND id > (SELECT id FROM start) + :max_scan ORDER BY id LIMIT :limit + 1)
  WHERE n.name < n.prefix || x'f5'
  LIMIT :max_scan
),
far_is_whole AS MATERIALIZED (SELECT 1 WHERE (SELECT count(*) FROM names) < 2000 AND (SELECT count(*) FROM far) < :max_scan),
page (id, last_scanned) AS (
  -- SQLite runs the arms in order, and skips the rest once the limit is reached.
  SELECT id, false FROM near
  UNION ALL
  SELECT * FROM (SELECT id, false FROM far WHERE EXISTS (SELECT 1 FROM far_is_whole) ORDER BY id LIMIT :limit + 1)
  UNION ALL
  SELECT id + :max_scan, true FROM start WHERE NOT EXISTS (SELECT 1 FROM far_is_whole)
  LIMIT :limit + 1
),
-- Details past the page's budget of bytes are never loaded.
sized AS MATERIALIZED (
  SELECT e.id, p.last_scanned, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= :max_bytes AS fits
  FROM page p CROSS JOIN events e ON e.id = p.id
)
SELECT s.last_scanned, s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal,
       iif(s.fits, e.detail, NULL) AS detail
FROM sized s CROSS JOIN events e ON e.id = s.id ORDER BY e.id, s.last_scanned;
