-- What several operations share: parameters, types, and pieces of SQL. A piece is
-- a complete expression, table or statement, and `{name}` includes it.
-- docs/architecture.md describes the format of these files.

-- A random number that marks the rows which this attempt changed.
-- @param nonce integer
-- The caller's key, its name and its prefixes.
-- @param key_id text
-- @param principal text
-- @param scope [text]
-- @param names [text]
-- @param presented [Presented]
-- @param ranges [Range]
-- The lowest name of a page, its length, and how many rows and bytes it may take.
-- @param from text
-- @param limit integer
-- @param max_scan integer
-- @param max_bytes integer

-- One lease of a grant that a request presents. `request` groups the leases of
-- one request. The fields from `seq` on belong to writes.
-- @object Presented request integer, key_id text, principal text, lease text, token integer,
--   secret_hash text?, ttl_ms integer?, ending text?,
--   seq integer?, digest text?, renews flag, first_key text?, detail WriteDetail?
-- @object WriteDetail seq integer, keys [text], deleted [text]
-- One who asks for a grant, and on what terms.
-- @object Caller secret_hash text, request text, holder text, ttl_ms integer, meta text?
-- The names from `start` on that begin with `prefix`, or if `exact` that one name.
-- @object Range start text, prefix text, exact flag

-- @row Reader known flag, id integer, nonce integer
-- A grant after the attempt. Its columns are NULL if the lease is unknown.
-- @row Granted known flag, applied flag, same_request flag, lease text, token integer, fault Code?, shared flag,
--   holder text?, principal text?, ttl_ms integer?, acquired_at integer?, expires_at integer?, remaining_ms integer?,
--   previous text?
-- @row Lease last_scanned flag, lease text, status text, holder text, principal text, token integer, ttl_ms integer,
--   acquired_at integer, expires_at integer, remaining_ms integer, meta text?,
--   reserved_for text?, reserved_until integer?, waiters integer
-- @row Entry last_scanned flag, key text, token integer, seq integer, holder text, written_at integer, value text?
-- @row Key last_scanned flag, id text, name text, role Role, prefixes [text], created_at integer, created_by text,
--   expires_at integer?
-- @row Waiting lease text, holder text, since integer
-- @row Queue queue text, blocked integer, delayed integer, ready integer, running integer, completed integer,
--   failed integer, cancelled integer
-- Whom the bell must wake: the watchers of a lease, one waiter, or so many of a queue's idle workers.
-- @row Ring at integer, watched text?, ticket integer?, queue text?, workers integer?

-- ---- Grants

-- @piece is_live
-- The grant in the row `l` has not ended, has time left, and is newer than the last recovery.
(l.ended IS NULL AND l.expires_at > (SELECT now FROM clock) AND l.token > (SELECT recovered_token FROM counter))

-- @piece status
-- 'held' if `l` is live, and otherwise how it ended, whether or not that has been recorded.
CASE WHEN l.ended IS NOT NULL THEN replace(l.ended, 'failed', 'released')
     WHEN l.expires_at <= (SELECT now FROM clock) THEN 'expired'
     WHEN l.token <= (SELECT recovered_token FROM counter) THEN 'revoked'
     ELSE 'held' END

-- @piece row_name
-- The name of the row of `leases` that speaks for the grant `p`: its own if it is
-- shared, and otherwise the lease's. migrations/0004_shared_grants.sql explains.
coalesce((SELECT share.name FROM leases share WHERE share.name = char(1) || p.lease || char(1) || p.token), p.lease)

-- @piece fault
-- Why the grant `p` cannot be used, as far as its row `l` records it, or NULL.
-- It words a refusal, and decides nothing.
CASE WHEN l.token IS NULL OR p.token > l.token THEN 'unknown_token'
     WHEN p.token < l.token THEN 'stale_token'
     WHEN p.secret_hash != l.secret_hash THEN 'wrong_secret'
     ELSE 'lease_' || replace(l.ended, 'failed', 'released') END

-- @piece presented
-- The grants that the requests present, one row a lease. Requests share
-- statements only if none can affect another's decision: see sharing.rs.
presented AS NOT MATERIALIZED (
  SELECT rowid AS place, value ->> 'request' AS request,
         value ->> 'key_id' AS key_id, value ->> 'principal' AS principal,
         value ->> 'lease' AS lease, value ->> 'token' AS token, value ->> 'secret_hash' AS secret_hash,
         value ->> 'ttl_ms' AS ttl_ms, value ->> 'ending' AS ending,
         value ->> 'seq' AS seq, value ->> 'digest' AS digest, value ->> 'renews' AS renews,
         value ->> 'first_key' AS first_key, value -> 'detail' AS detail, value -> '$.detail.keys' AS keys
  -- The offset keeps SQLite from making the text of `value` anew for each field that is read.
  FROM (SELECT rowid, value FROM json_each(:presented) LIMIT -1 OFFSET 0)
)

-- @piece expire
-- Makes an expiry final when its holder is refused for it, so that no step back
-- of the clock can revive the grant. A lease or a key that carries the nonce was
-- judged live by the deciding statement, and that judgement stands for every
-- request that presents the lease.
WITH {presented}
UPDATE leases AS l SET ended = {status}, revoked = {status} = 'revoked', nonce = :nonce
WHERE name IN (
  SELECT l.name
  FROM presented p CROSS JOIN leases l ON l.name = {row_name}
  WHERE l.ended IS NULL AND NOT {is_live}
    AND l.token = p.token AND l.secret_hash = p.secret_hash
    AND l.nonce IS NOT :nonce
    AND EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id)
    AND l.name NOT IN (SELECT s.lease FROM presented w CROSS JOIN state s ON s.lease = w.lease AND s.key = w.first_key
                       WHERE s.nonce = :nonce)
)

-- @piece touched
-- The presented grants, and the other leases of each task that was to end.
touched AS NOT MATERIALIZED (
  SELECT lease, token, secret_hash, principal, ending, :reason AS reason FROM presented
  UNION ALL
  SELECT need.value, p.token, p.secret_hash, p.principal, 'released', NULL
  FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need
  WHERE :has_tasks AND p.ending IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM presented own WHERE own.lease = need.value AND own.token = p.token)
)
-- @param reason text?
-- A name with no `/` is on no queue, which spares its request the statements about tasks.
-- @param has_tasks flag

-- @piece ending
-- The event of each `touched` grant whose end this attempt recorded.
ending AS (
  SELECT DISTINCT l.ended AS type, p.lease, l.token, l.holder,
         iif(l.ended = 'expired', l.principal, p.principal) AS principal, l.secret_hash,
         CASE WHEN l.ended = 'expired' THEN json_object('expires_at', l.expires_at)
              WHEN l.ended = 'failed' THEN (SELECT json_object('error', p.reason, 'status', status, 'attempt', attempt)
                                            FROM tasks WHERE lease = l.name)
              ELSE json_object('reason', iif(l.ended IS p.ending, p.reason, iif(l.revoked, 'recover', NULL)),
                               'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until) END AS detail
  FROM touched p CROSS JOIN leases l ON l.name = {row_name}
  WHERE l.nonce = :nonce AND l.ended IS NOT NULL AND l.token = p.token
)

-- @piece given_up
-- Remembers that the holder itself ended the grant, so that a repeated release
-- is known as a replay even after a successor has overwritten the lease's row.
WITH {presented}, {touched}
UPDATE grants SET given_up = e.ending
FROM (
  SELECT p.secret_hash, p.lease, iif(l.ended = 'expired', p.ending, l.ended) AS ending
  FROM touched p CROSS JOIN leases l ON l.name = {row_name} AND l.token = p.token AND l.secret_hash = p.secret_hash
  WHERE (l.nonce = :nonce AND l.ended IN ('released', 'completed', 'failed')) OR l.reserved_nonce = :nonce
) e
WHERE grants.secret_hash = e.secret_hash AND grants.lease = e.lease

-- ---- Names

-- @piece span
-- Everything that overlaps each `wanted` name, as ranges from `low` up to but not
-- including `high`: each directory above it, the name itself, and all under it if
-- it is a directory. Names hold no byte below 20, and never the byte F5.
span (name, low, high) AS (
  WITH RECURSIVE path (name, low) AS (
    SELECT name, substr(name, 1, instr(name || '/', '/')) FROM wanted
    UNION ALL
    SELECT name, substr(name, 1, length(low) + instr(substr(name, length(low) + 1) || '/', '/'))
    FROM path WHERE low != name
  )
  SELECT name, low, low || iif(low = name AND substr(name, -1) = '/', x'f5', x'02') FROM path
)

-- @piece wanted
-- The `needed` names, and for an exclusive request also the names under which
-- their shared grants are kept, unless there is no shared grant at all.
wanted (name) AS NOT MATERIALIZED (
  SELECT name FROM needed
  UNION ALL
  SELECT char(1) || name FROM needed
  WHERE NOT :shared AND EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL AND name < ' ')
)
-- @param shared flag

-- @piece ranges
ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'02', x'f5') FROM json_each(:ranges)
)

-- ---- History

-- @piece reader
-- Whether the caller's key still exists, and the newest event. A read returns
-- that event as its cursor: both come from one transaction, so a watch that
-- starts there misses nothing.
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = :key_id) AS known, id, nonce
FROM events ORDER BY id DESC LIMIT 1

-- @piece record
-- Appends what `happened` to the history. The one conflict that can arise is a
-- grant's second `fenced` event, which is dropped. No watched prefix lies inside
-- another, so only the nearest one below a name can cover it. A queue whose
-- directory is given up is no longer paused, which concerns all its workers.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), * FROM happened WHERE true
ON CONFLICT DO NOTHING
RETURNING at,
  iif(EXISTS (SELECT 1 FROM watchers w WHERE w.is_prefix = 0 AND w.name = events.lease AND w.lapses_at > events.at)
      OR (SELECT events.lease < w.name || x'f5' AND w.lapses_at > events.at
          FROM watchers w WHERE w.is_prefix = 1 AND w.name <= events.lease ORDER BY w.name DESC LIMIT 1),
      lease, NULL) AS watched,
  NULL AS ticket,
  iif(secret_hash IS NOT NULL AND substr(lease, -1) = '/',
      (SELECT q.name FROM idle_queues q WHERE q.name = events.lease AND q.lapses_at > events.at), NULL) AS queue,
  NULL AS workers

-- @piece recorded
-- The events of this attempt, which are the last ones in the table.
recorded AS NOT MATERIALIZED (
  SELECT type, lease, token FROM events
  WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)
)

-- @piece record_dead
-- Records the end of each `unended` grant that is no longer live.
happened AS (
  SELECT {status}, coalesce(l.shares, l.name), l.token, l.holder,
         iif({status} = 'expired', l.principal, 'root'), l.secret_hash,
         iif({status} = 'expired', json_object('expires_at', l.expires_at), json_object('reason', 'recover'))
  FROM unended l WHERE NOT {is_live}
)
{record}

-- @piece end_recorded
-- Ends each grant the way its event says, without a second look at the clock.
WITH {recorded}
UPDATE leases SET ended = e.type, revoked = e.type = 'revoked'
FROM (SELECT {row_name} AS name, p.type FROM recorded p WHERE p.type IN ('expired', 'revoked', 'released')) e
WHERE leases.name = e.name

-- ---- Waiters

-- @piece first_in_line
-- The earliest place in the list of `w`, other than the caller's. After 64 places
-- that have lapsed, the next counts as taken until tidy.sql has removed them.
coalesce(
  (SELECT id FROM (SELECT id, lapses_at, secret_hash FROM waiters WHERE list = w.list ORDER BY id LIMIT 64)
   WHERE lapses_at > (SELECT now FROM clock) AND secret_hash IS NOT :secret_hash),
  (SELECT id FROM waiters WHERE list = w.list ORDER BY id LIMIT 1 OFFSET 64))
-- @param secret_hash text?

-- @piece call_next
-- Calls the first in line for each lease that overlaps a `changed` name. A waiter
-- that is called has 10 s to come. Those further back stay asleep, except for the
-- holder that a reservation names.
wanted AS NOT MATERIALIZED (SELECT name FROM changed WHERE EXISTS (SELECT 1 FROM waiters)), {span},
awaited AS MATERIALIZED (
  SELECT w.lease, w.list FROM (SELECT DISTINCT low, high FROM (SELECT * FROM span LIMIT 16384)) s
  CROSS JOIN wants w ON w.lease >= s.low AND w.lease < s.high LIMIT 2048
),
called (ticket, is_first) AS (
  SELECT min({first_in_line}), true FROM awaited w GROUP BY w.lease
  UNION ALL
  SELECT id, false FROM (SELECT id, holder FROM waiters WHERE list IN (SELECT list FROM awaited) LIMIT 4096)
  WHERE :reserve_for IS NOT NULL AND holder = :reserve_for
)
UPDATE waiters SET
  called_at = iif(c.is_first, coalesce(called_at, (SELECT now FROM clock)), called_at),
  lapses_at = iif(c.is_first, min(lapses_at, (SELECT now FROM clock) + 10000), lapses_at)
FROM (SELECT ticket, max(is_first) AS is_first FROM called GROUP BY ticket) c WHERE waiters.id = c.ticket
RETURNING (SELECT now FROM clock) AS at, NULL AS watched, id AS ticket, NULL AS queue, NULL AS workers
-- @param reserve_for text?

-- @piece wake
-- Calls those who wait for a lease that this attempt has freed.
WITH {recorded}, changed (name) AS (SELECT lease FROM recorded WHERE type NOT IN ('written', 'fenced') AND token > 0),
{call_next}

-- @piece may_see_place
-- Every name that the place `t` waits for is within the caller's scope.
NOT EXISTS (SELECT 1 FROM json_each(t.names) n
            WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) s WHERE n.key >= s.value AND n.key < s.value || x'f5'))

-- ---- Tasks

-- @piece extend_needs
-- Gives the other leases of each task that this attempt renewed the same deadline.
WITH {presented}
UPDATE leases AS l SET expires_at = max(l.expires_at, n.expires_at)
FROM (
  SELECT need.value AS name, p.token, max(own.expires_at) AS expires_at
  FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need
  CROSS JOIN leases own ON own.name = p.lease
  WHERE need.key > 0 AND own.nonce = :nonce AND own.token = p.token AND own.ended IS NULL
  GROUP BY need.value, p.token
) n
WHERE l.name = n.name AND l.token = n.token AND {is_live}

-- @piece free_needs
-- Releases the other leases of each task that this attempt ended.
WITH {presented}
UPDATE leases SET ended = 'released', nonce = :nonce
WHERE name IN (
  SELECT l.name
  FROM presented p CROSS JOIN tasks t ON t.lease = p.lease CROSS JOIN json_each(t.names) need
  CROSS JOIN leases own ON own.name = p.lease CROSS JOIN leases l ON l.name = need.value
  WHERE own.nonce = :nonce AND own.token = p.token AND own.ended = p.ending AND l.token = p.token AND {is_live}
)

-- @piece retry_delay
-- How long the task `t` waits after a failed attempt. It doubles each time, up to an hour.
min(t.retry_ms << min(t.attempt - 1, 20), max(t.retry_ms, 3600000))

-- @piece follow_grants
-- Brings each `moved` task into line with its lease. It goes by what the lease's
-- row records, and so agrees with the statement that decided.
UPDATE tasks AS t SET
  was = t.status, nonce = :nonce, uncounted = m.uncounted, token = l.token,
  status = CASE WHEN l.ended IS NULL THEN 'running'
                WHEN l.ended = 'completed' THEN 'completed'
                WHEN t.status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE task = t.id) THEN 'blocked'
                WHEN l.ended != 'expired' THEN 'ready'
                WHEN t.attempt < t.max_attempts THEN 'delayed'
                ELSE 'failed' END,
  -- A takeover goes on with the same attempt. A release or a revoke gives it back.
  attempt = CASE WHEN l.ended IS NULL THEN t.attempt + (t.status != 'running')
                 WHEN l.ended IN ('completed', 'expired') THEN t.attempt
                 ELSE iif(t.status = 'running', t.attempt - 1, 0) END,
  due_at = CASE WHEN l.ended IS NULL THEN l.expires_at
                WHEN l.ended = 'expired' THEN l.expires_at + iif(t.attempt < t.max_attempts, {retry_delay}, 0)
                ELSE (SELECT now FROM clock) END,
  last_error = iif(l.ended = 'expired', 'The lease expired before the worker finished.', t.last_error),
  unblocks = l.ended IS 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = t.lease)
FROM moved m CROSS JOIN leases l ON l.name = m.lease
WHERE t.lease = m.lease
  AND (t.status = 'running'
       OR (l.ended IS NULL AND t.token IS NOT l.token)
       -- It was reopened, or completed by a grant from before it was a task.
       OR (t.status = 'completed') != (l.ended = 'completed'))

-- @piece count
-- Moves each `changed` task from one of its queue's counts to another. It wakes
-- one idle worker for each task that may need one, and all if the queue is drained.
INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes)
SELECT queue,
       sum((status = 'blocked') - (was IS 'blocked')), sum((status = 'delayed') - (was IS 'delayed')),
       sum((status = 'ready') - (was IS 'ready')), sum((status = 'running') - (was IS 'running')),
       sum((status = 'completed') - (was IS 'completed')), sum((status = 'failed') - (was IS 'failed')),
       sum((status = 'cancelled') - (was IS 'cancelled')),
       sum(status IS NOT was AND (status IN ('ready', 'delayed') OR unblocks OR (was IS 'running' AND names IS NOT NULL)))
FROM changed WHERE true GROUP BY +queue
ON CONFLICT (name) DO UPDATE SET
  blocked = blocked + excluded.blocked, delayed = delayed + excluded.delayed, ready = ready + excluded.ready,
  running = running + excluded.running, completed = completed + excluded.completed, failed = failed + excluded.failed,
  cancelled = cancelled + excluded.cancelled, wakes = excluded.wakes
RETURNING (SELECT now FROM clock) AS at, NULL AS watched, NULL AS ticket,
  (SELECT q.name FROM idle_queues q WHERE q.name = queues.name AND q.lapses_at > (SELECT now FROM clock)) AS queue,
  iif(wakes + delayed + ready + running = 0, NULL, wakes) AS workers

-- @piece move_tasks
-- Follows the grants that this attempt made or ended.
WITH {recorded},
moved AS (SELECT DISTINCT lease, false AS uncounted FROM recorded WHERE type NOT IN ('written', 'fenced'))
{follow_grants}

-- @piece count_moved
WITH {recorded},
changed AS (SELECT * FROM tasks WHERE lease IN (SELECT lease FROM recorded) AND nonce = :nonce)
{count}

-- @piece count_marked
-- For changes that make no event of their own, and mark the task as `uncounted` instead.
WITH changed AS (SELECT * FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1)
{count}

-- @piece closed_queue
-- Why no task may be added to `:queue`, or NULL. close.sql and start_restore.sql close a prefix.
(SELECT iif(restore IS NULL, 'moved', 'restoring') FROM closed WHERE :queue >= prefix AND :queue < prefix || x'f5')

-- @piece unknown_prerequisite
-- The tasks that new ones are to come after, and that do not exist.
unknown_prerequisite (lease) AS NOT MATERIALIZED (
  SELECT :queue || value FROM json_each(:prerequisites) WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE lease = :queue || value)
)
-- @param queue text?
-- @param prerequisites [text]

-- ---- Reads

-- @piece shown_leases
-- A lease as reads show it, for each name that was `found`. All who wait for the
-- same names share a list. Each list is counted once, and each set of lists is added up once.
awaited AS MATERIALIZED (
  SELECT f.*, (SELECT json_group_array(list)
               FROM (SELECT list FROM wants WHERE lease = f.name LIMIT CAST(16384 / :limit AS INTEGER))) AS lists
  FROM found f
),
sets AS MATERIALIZED (SELECT DISTINCT lists FROM awaited WHERE EXISTS (SELECT 1 FROM waiters)),
lists AS MATERIALIZED (SELECT DISTINCT value AS list FROM sets CROSS JOIN json_each(sets.lists) LIMIT 2048),
counted AS MATERIALIZED (
  SELECT list, (SELECT count(*) FROM (SELECT lapses_at FROM waiters WHERE list = a.list
                                      LIMIT (SELECT max(10000 / count(*), 16) FROM lists))
                WHERE lapses_at > (SELECT now FROM clock)) AS waiters
  FROM lists a
),
totals AS MATERIALIZED (
  SELECT s.lists, (SELECT sum(c.waiters) FROM json_each(s.lists) j CROSS JOIN counted c ON c.list = j.value) AS waiters
  FROM sets s
)
SELECT f.last_scanned, l.name AS lease, {status} AS status,
       l.holder, l.principal, l.token, l.ttl_ms, l.acquired_at, l.expires_at,
       iif({is_live}, l.expires_at - now, 0) AS remaining_ms, l.meta,
       iif(l.reserved_until > now, l.reserved_for, NULL) AS reserved_for,
       iif(l.reserved_until > now, l.reserved_until, NULL) AS reserved_until,
       coalesce(t.waiters, 0) AS waiters
FROM (SELECT (SELECT now FROM clock) AS now LIMIT 1) CROSS JOIN awaited f CROSS JOIN leases l ON l.name = f.name
LEFT JOIN totals t ON t.lists = f.lists
ORDER BY l.name, f.last_scanned

-- @piece may_see_key
-- The scoped key `k` is live, and its prefixes all lie within the caller's.
(k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true)
 AND NOT EXISTS (
   SELECT 1 FROM json_each(k.prefixes) theirs
   WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) mine
                     WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5')))

-- @piece drop_reservations
UPDATE leases SET reserved_for = NULL, reserved_until = NULL WHERE name IN (SELECT name FROM unreserved)

-- @piece note_unreserved
-- A reservation kept its lease when the grant was forgotten: clean-up must look at it again.
INSERT INTO endings (at, lease, token, secret_hash)
SELECT 0, name, token, secret_hash FROM unreserved l
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)
