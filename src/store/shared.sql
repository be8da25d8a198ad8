-- What several operations share: parameters, types, and pieces of SQL. A piece is
-- a complete expression, table or statement, and `{name}` includes it.
-- docs/architecture.md describes the format of these files.

-- A random number that marks the rows which this attempt changed.
-- @param nonce integer
-- The caller's key, and its name.
-- @param key_id text
-- @param principal text
-- Lease names in the order asked, each with the length of every directory above it and then its own.
-- @param names {[integer]}
-- @param presented [Presented]

-- One lease of a grant that a request presents. `request` groups the leases of
-- one request. The fields from `seq` on belong to writes.
-- @object Presented request integer, key_id text, principal text, lease text, token integer,
--   secret_hash text?, ttl_ms integer?, ending text?,
--   seq integer?, digest text?, renews flag, first_key text?, detail WriteDetail?
-- @object WriteDetail seq integer, keys [text], deleted [text]

-- @row Reader known flag, id integer, nonce integer
-- @row Recorded at integer, watched text?
-- @row Head ticket integer, at integer
-- @row Departure id integer
-- A grant after the attempt. Its columns are NULL if the lease is unknown.
-- @row Granted known flag, applied flag, same_request flag, lease text, token integer, fault Code?, holder text?,
--   principal text?, ttl_ms integer?, acquired_at integer?, expires_at integer?, remaining_ms integer?, previous text?
-- @row Lease last_scanned flag, lease text, status text, holder text, principal text, token integer, ttl_ms integer,
--   acquired_at integer, expires_at integer, remaining_ms integer, meta text?,
--   reserved_for text?, reserved_until integer?, waiters integer
-- @row Entry last_scanned flag, key text, token integer, seq integer, holder text, written_at integer, value text?
-- @row Key id text, name text, role Role, prefixes [text], created_at integer, created_by text, expires_at integer?

-- @piece presented
-- The grants that the requests present, one row a lease. Requests share
-- statements only if their leases differ, so none affects another's decision.
presented AS NOT MATERIALIZED (
  SELECT rowid AS place, value ->> 'request' AS request,
         value ->> 'key_id' AS key_id, value ->> 'principal' AS principal,
         value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash,
         value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending,
         value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews,
         value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys
  FROM json_each(:presented)
)

-- @piece wanted
wanted AS NOT MATERIALIZED (
  SELECT rowid AS place, key AS name, value AS lengths FROM json_each(:names)
)

-- @piece span
-- Everything that overlaps each `wanted` name, as ranges from `low` up to but not
-- including `high`: each directory above it, the name itself, and all under it
-- if it is a directory. Names hold neither the byte 01 nor the byte F5.
span (name, low, high) AS NOT MATERIALIZED (
  SELECT w.name, substr(w.name, 1, length.value),
         substr(w.name, 1, length.value) || iif(substr(w.name, length.value) = '/', x'f5', x'01')
  FROM wanted w CROSS JOIN json_each(w.lengths) length
)

-- @piece fault
-- Why the grant `p` cannot be used, as far as the lease's row `l` records it, or
-- NULL. It words a refusal, and decides nothing.
CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token'
     WHEN p.token < l.token THEN 'stale_token'
     WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret'
     ELSE 'lease_' || l.ended END

-- @piece watched
-- The lease of a new event if the bell must ring for it, or NULL. No UTF-8 text
-- holds the byte F5, so it bounds all that starts with a prefix.
iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at)
    OR EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease
                 AND events.lease < w.name || x'f5' AND w.lapses_at > events.at),
    lease, NULL)

-- @piece record
-- Appends what `happened` to the history. The one conflict that can arise is a
-- grant's second `fenced` event, which is dropped.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), * FROM happened WHERE true
ON CONFLICT DO NOTHING
RETURNING at, {watched} AS watched

-- @piece recorded
-- The events of this attempt, which are the last ones in the table.
recorded AS (
  SELECT type, lease FROM events
  WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)
)

-- @piece end_recorded
-- Ends each grant the way its event says, without a second look at the clock.
WITH {recorded}
UPDATE leases SET ended = r.type, revoked = r.type = 'revoked'
FROM recorded r WHERE leases.name = r.lease

-- @piece ending
-- The event of each presented grant whose end this attempt recorded.
ending AS (
  SELECT l.ended AS type, l.name AS lease, l.token, l.holder,
         iif(l.ended = 'expired', l.principal, p.principal) AS principal,
         l.secret_hash,
         iif(l.ended = 'expired',
             json_object('expires_at', l.expires_at),
             json_object('reason', :reason, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until)) AS detail
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.nonce = :nonce AND l.ended IS NOT NULL
)
-- @param reason text?

-- @piece expire
-- Makes an expiry final when its holder is refused for it, so that no step back
-- of the clock can revive the grant. A lease or a key that carries the nonce was
-- judged live by the deciding statement, and that judgement stands.
WITH {presented}
UPDATE leases SET ended = 'expired', nonce = :nonce
WHERE name IN (
  SELECT l.name
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.ended IS NULL AND l.expires_at <= (SELECT now FROM clock)
    AND l.token = p.token AND l.secret_hash = p.secret_hash
    AND l.nonce IS NOT :nonce
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
    AND NOT EXISTS (SELECT 1 FROM state WHERE lease = p.lease AND key = p.first_key AND nonce = :nonce)
)

-- @piece given_up
-- Remembers that the holder itself ended the grant, so that a repeated release
-- is known as a replay even after a successor has overwritten the lease's row.
WITH {presented}
UPDATE grants SET given_up = e.ending
FROM (
  SELECT p.secret_hash, p.lease, p.ending
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE (l.nonce = :nonce AND l.ended = p.ending) OR l.reserved_nonce = :nonce
) e
WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease

-- @piece heads
-- Whom to wake now that the names in `span` have changed: the first in line for
-- each overlapping lease, and the holder that a reservation names. Those further
-- back stay asleep until the ones ahead have left the queue. A caller that is
-- itself still queued has changed nothing.
heads (ticket) AS (
  WITH awaited AS NOT MATERIALIZED (
    SELECT w.lease, w.list FROM span s CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high
  )
  SELECT min((SELECT id FROM waiters WHERE list = a.list AND lapses_at > (SELECT now FROM clock) ORDER BY id LIMIT 1))
  FROM awaited a
  WHERE (SELECT 1 FROM waiters) AND NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :queued_as)
  GROUP BY a.lease
  UNION ALL
  SELECT id FROM waiters
  WHERE :reserve_for IS NOT NULL AND list IN (SELECT list FROM awaited) AND holder = :reserve_for
)
-- @param queued_as text?
-- @param reserve_for text?

-- @piece wake
WITH {wanted}, {span}, {heads}
SELECT ticket, (SELECT now FROM clock) AS at FROM heads WHERE ticket IS NOT NULL

-- @piece reader
-- Whether the caller's key still exists, and the newest event. A read returns
-- that event as its cursor: both come from one transaction, so a watch that
-- starts there misses nothing.
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known, id, nonce
FROM events ORDER BY id DESC LIMIT 1

-- @piece shown_leases
-- A lease as reads show it, for each name that was `found`.
SELECT f.last_scanned, l.name AS lease,
       coalesce(l.ended, iif(l.expires_at > now, 'held', 'expired')) AS status,
       l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at,
       iif(l.ended IS NULL, max(0, l.expires_at - now), 0) AS remaining_ms, l.meta,
       iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for,
       iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until,
       (SELECT count(*) FROM wants w CROSS JOIN waiters t ON t.list = w.list
        WHERE w.lease = l.name AND t.lapses_at > now) AS waiters
FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN found f CROSS JOIN leases l ON l.name = f.name
ORDER BY l.name, f.last_scanned

-- @piece visible
-- The live scoped keys whose prefixes all lie within the caller's.
visible AS NOT MATERIALIZED (
  SELECT k.* FROM api_keys k
  WHERE k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true)
    AND NOT EXISTS (
      SELECT 1 FROM json_each(k.prefixes) theirs
      WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) mine
                        WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5'))
)
-- @param scope [text]

-- The lowest name of a page, its length, and how many rows and bytes it may take.
-- @param from text
-- @param limit integer
-- @param max_scan integer
-- @param max_bytes integer
