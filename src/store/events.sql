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
-- @row Started now integer
-- @row Event fits flag, id integer, nonce integer, at integer, type text, lease text, token integer, holder text,
--   principal text, detail text?

-- @statement reader returns one Reader
{reader};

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
SELECT now FROM start, clock WHERE id IS NOT NULL;

-- @statement of_lease if by_lease returns many Event
WITH {start},
page AS (
  SELECT id FROM events WHERE lease = :lease AND id > (SELECT id FROM start) ORDER BY id LIMIT :limit + 1
),
-- Details past the page's budget of bytes are never loaded.
sized AS MATERIALIZED (
  SELECT e.id, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= :max_bytes AS fits
  FROM page p CROSS JOIN events e ON e.id = p.id
),
shown AS (
  SELECT s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail
  FROM sized s CROSS JOIN events e ON e.id = s.id
)
SELECT * FROM shown ORDER BY id;

-- @statement of_prefixes if by_prefix returns many Event
-- A busy prefix fills its page from the next few events. A quiet one may not, in
-- a long history, and then gets the rest from the index of its own events. So a
-- short page always means that there are no more.
WITH {start},
near AS (
  SELECT id FROM events
  WHERE id > (SELECT id FROM start) AND id <= (SELECT id FROM start) + :max_scan
    AND EXISTS (SELECT 1 FROM json_each(:watched) p WHERE lease >= p.value AND lease < p.value || x'f5')
  ORDER BY id LIMIT :limit + 1
),
far AS (
  SELECT e.id
  FROM json_each(:watched) p
  CROSS JOIN events e INDEXED BY events_by_lease ON e.lease >= p.value AND e.lease < p.value || x'f5'
  WHERE (SELECT id FROM start) + :max_scan < (SELECT max(id) FROM events)
    AND e.id > (SELECT id FROM start) + :max_scan
  ORDER BY e.id LIMIT :limit + 1
),
page AS (
  -- SQLite runs the arms in order, and skips the second once the limit is reached.
  SELECT id FROM near UNION ALL SELECT id FROM far LIMIT :limit + 1
), {sized}, {shown}
SELECT * FROM shown ORDER BY id;

-- @statement watch if waits
-- Asks writers to ring the bell. The row outlasts several polls, and is
-- rewritten only when it has less than a third of its time left.
INSERT INTO watchers (is_prefix, name, lapses_at)
SELECT :lease IS NULL, value, (SELECT now FROM clock) + 30000 FROM json_each(:watched)
WHERE EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id)
ON CONFLICT (is_prefix, name) DO UPDATE SET lapses_at = excluded.lapses_at
WHERE lapses_at < excluded.lapses_at - 20000;
