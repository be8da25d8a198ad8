-- Reads one page of a backup. It changes nothing, so no holder is held up for longer than a page.
--
-- A backup first copies leases, values and tasks, a page at a time while they change.
-- It then follows the history from where it began, and reads again whatever an event
-- names. Every change has its event in its own transaction. So when one transaction
-- finds the rest of the history within a page, the latest record of everything is as
-- that transaction sees it. Four kinds of change make no event:
--
-- - A renewal moves only a deadline, and a restore ends every grant.
-- - Clean-up removes only what has ended, and will do so again after a restore.
-- - catch_up.sql brings tasks into line with the clock and with their leases, and will do
--   so again. That needs a completed prerequisite to stay so. If one is purged or reopened,
--   the event says whether it was `met`. Only if it is reopened while it is still unblocking
--   others are the tasks all copied anew.
-- - Scoped keys and moved prefixes are read by that last transaction. If the keys fill
--   more than a page, the later pages leave out those minted since.
--
-- A restore or a discard raises `rewrites`, and D1's own restore loses the newest
-- event that the backup has seen. Either ends the backup.

-- 'leases', 'values', 'tasks', 'queues' or 'changes'.
-- @param stage text
-- Where the stage goes on: at a name, a key of it, a task's id, or a position in the history.
-- @param key text
-- @param task integer
-- An event's id times 1,024, plus the index of a key or task that it names.
-- @param position integer
-- @param seen_id integer
-- @param seen_nonce integer
-- @param taken_at integer?
-- @param max_keys integer
-- @row Source now integer, id integer, nonce integer, last_token integer, rewrites integer, is_continuous flag,
--   estimate integer, is_closed flag, barred text?, is_restoring flag, moved [text]
-- A row that does not fit is where the next page starts. The records are JSON.
-- @row Item fits flag, position integer, lease text?, key text?, purge text?, cleared text?, is_kept flag, rereads_tasks flag,
--   lease_record text?, task_id integer?, task_record text?, after [text], until [text], inputs [text],
--   awaited [text], queue_record text?, waits flag,
--   token integer?, seq integer?, holder text?, written_at integer?, value text?
-- @row KeyItem name text, record text?

-- @statement source returns one Source
-- `barred` is a closed prefix that leaves nothing to back up: it is being restored, has taken
-- this one with it, or is this one and has been discarded.
WITH ranges (low, high) AS NOT MATERIALIZED (
  SELECT value ->> 'start', (value ->> 'prefix') || iif(value ->> 'exact', x'01', x'f5') FROM json_each(:ranges)
),
barred AS NOT MATERIALIZED (
  SELECT * FROM closed
  WHERE iif(prefix < :prefix, :prefix < prefix || x'f5',
            prefix < :prefix || x'f5' AND (restore IS NOT NULL OR (clearing AND prefix = :prefix)))
)
SELECT now, e.id, e.nonce, last_token, rewrites,
       EXISTS (SELECT 1 FROM events WHERE id = :seen_id AND nonce = :seen_nonce)
       AND (SELECT min(id) FROM events) < CAST(:position AS INTEGER) / 1024 AS is_continuous,
       coalesce((SELECT max(rowid) FROM state), 0) + coalesce((SELECT max(id) FROM tasks), 0) AS estimate,
       EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix)
       AND NOT EXISTS (SELECT l.* FROM ranges CROSS JOIN locks l ON shared IN (0, 1) AND name >= low AND name < high) AS is_closed,
       (SELECT prefix FROM barred) AS barred, (SELECT restore IS NOT NULL FROM barred) AS is_restoring,
       (SELECT json_group_array(prefix) FROM closed WHERE prefix > :prefix AND prefix < :prefix || x'f5') AS moved
FROM counter, restores, clock, (SELECT id, nonce FROM events ORDER BY id DESC LIMIT 1) e;

-- @statement page returns many Item
-- What the next events name. A task brings its lease, and a lease its task. A write with `keep` names
-- each key twice, the second time for the value that it kept, which lies just below `key`: see keep.sql.
WITH mentioned AS MATERIALIZED (
  SELECT e.id * 1024 + coalesce(2 * j.key + half.value, j.key, 0) AS position,
         CASE e.type WHEN 'written' THEN iif(half.value, 'kept', 'value') WHEN 'fenced' THEN NULL
                     WHEN 'reopened' THEN 'reopened' WHEN 'erased' THEN 'erased' WHEN 'configured' THEN 'queue' ELSE 'both' END AS kind,
         e.lease || iif(e.token > 0 OR e.type IN ('erased', 'configured'), '', iif(j.type = 'object', json_extract(j.value, '$.id'), j.value)) AS lease,
         CASE WHEN half.value THEN printf('%s%016d%016d', char(1) || j.value || char(1), e.token, json_extract(e.detail, '$.seq'))
              WHEN e.type = 'written' THEN j.value WHEN e.type = 'erased' THEN json_extract(e.detail, '$.below') END AS key,
         iif(j.type = 'object', j.value, NULL) AS purge
  FROM events e LEFT JOIN json_each(e.detail, iif(e.type = 'written', '$.keys', '$.tasks')) j
  LEFT JOIN json_each(iif(e.type = 'written' AND json_type(e.detail, '$.keep') = 'integer', '[0,1]', NULL)) half
  WHERE e.id >= CAST(:position AS INTEGER) / 1024 AND e.id * 1024 + coalesce(2 * j.key + half.value, j.key, 0) >= :position
  ORDER BY e.id LIMIT iif(:stage = 'changes', 8 * :limit + 1, 0)
),
-- What this stage is to read. Tasks go in the order in which they were added, which breaks ties when they are claimed.
named (position, kind, lease, key, purge, is_beyond) AS (
  SELECT row_number() OVER (ORDER BY name), 'lease', name, NULL, NULL, false
  FROM (SELECT name FROM leases WHERE share = 0 AND name >= :from AND name < :prefix || x'f5'
        ORDER BY name LIMIT iif(:stage = 'leases', :limit + 1, 0))
  UNION ALL
  SELECT row_number() OVER (ORDER BY lease, key), 'value', lease, key, NULL, false
  FROM (SELECT lease, key FROM state WHERE (lease, key) >= (:from, :key) AND lease < :prefix || x'f5'
        ORDER BY lease, key LIMIT iif(:stage = 'values', :limit + 1, 0))
  UNION ALL
  SELECT * FROM (
    SELECT id, iif(lease >= :prefix AND lease < :prefix || x'f5', 'task', NULL), lease, NULL, NULL, false
    FROM (SELECT id, lease FROM tasks WHERE id >= :task ORDER BY id LIMIT iif(:stage = 'tasks', :limit + 1, 0))
    UNION ALL
    SELECT row_number() OVER (ORDER BY name), iif(has_settings, 'queue', NULL), name, NULL, NULL, false
    FROM (SELECT name, paused + concurrency + rate_count + keep_ms > 0 AS has_settings FROM queues
          WHERE name >= :from AND name < :prefix || x'f5' ORDER BY name LIMIT iif(:stage = 'queues', :limit + 1, 0)))
  UNION ALL
  SELECT min(position), kind, lease, key, purge, false FROM mentioned
  WHERE kind IS NOT NULL AND lease >= :prefix AND lease < :prefix || x'f5' GROUP BY kind, lease, key, purge
  UNION ALL
  SELECT max(position), NULL, NULL, NULL, NULL, true FROM mentioned HAVING count(*) > 8 * :limit
),
-- It is read in order of position and as far as it fits. What does not is never loaded.
weighed AS MATERIALIZED (
  SELECT n.*, l.name, t.id AS task_id, s.rowid AS value_id, s.key AS value_key,
         NOT n.is_beyond AND row_number() OVER upto <= :limit
         AND sum(300 + coalesce(octet_length(n.lease || coalesce(n.key, '')), 0) + coalesce(octet_length(l.meta), 0)
                 + coalesce(octet_length(s.value), 0) + coalesce(octet_length(t.payload), 0)
                 + coalesce(octet_length(t.last_error), 0) + coalesce(octet_length(t.names), 0)
                 + coalesce(min(512 * (t.prerequisites + t.awaited), 1000000), 0)) OVER upto <= :max_bytes AS fits
  FROM named n
  LEFT JOIN leases l ON l.share = 0 AND l.name = iif(n.kind IN ('lease', 'both', 'reopened', 'erased'), n.lease, NULL)
  LEFT JOIN tasks t ON t.lease = iif(n.kind IN ('task', 'both', 'reopened'), n.lease, NULL)
  LEFT JOIN state s ON s.lease = n.lease AND s.key = CASE n.kind
    WHEN 'value' THEN n.key
    WHEN 'kept' THEN (SELECT max(key) FROM state WHERE lease = n.lease AND key > substr(n.key, 1, length(n.key) - 32) AND key < n.key) END
  WINDOW upto AS (ORDER BY n.position, n.is_beyond ROWS UNBOUNDED PRECEDING)
)
SELECT w.fits, w.position, w.lease, coalesce(w.value_key, iif(w.kind = 'value', w.key, NULL)) AS key, w.purge,
       CASE w.kind
         WHEN 'erased' THEN json_object('lease', w.lease, 'from', '', 'below', w.key)
         -- Kept values go oldest first, so all before the oldest that is left have gone.
         WHEN 'kept' THEN json_object('lease', w.lease, 'from', substr(w.key, 1, length(w.key) - 32), 'below', coalesce(
           (SELECT min(key) FROM state WHERE lease = w.lease AND key > substr(w.key, 1, length(w.key) - 32) AND key < w.key), w.key))
       END AS cleared,
       w.kind = 'kept' AS is_kept,
       w.kind = 'reopened' AND NOT json_extract(w.purge, '$.met') AS rereads_tasks,
       (SELECT json_object('lease', name, 'token', token, 'secret_hash', secret_hash, 'holder', holder, 'principal', principal,
                           'ttl_ms', ttl_ms, 'acquired_at', acquired_at, 'ended', coalesce(ended, 'revoked'),
                           'expires_at', iif(ended IS NULL, min(expires_at, (SELECT now FROM clock)), expires_at),
                           'previous', previous, 'meta', meta)
        FROM leases WHERE w.fits AND share = 0 AND name = w.name) AS lease_record,
       w.task_id,
       (SELECT json_object('lease', lease, 'status', status, 'priority', priority, 'due_at', due_at, 'attempt', attempt,
                           'max_attempts', max_attempts, 'retry_ms', retry_ms, 'token', token, 'prerequisites', prerequisites,
                           'names', json(names), 'last_error', last_error, 'payload', payload,
                           'after_digest', after_digest, 'added_at', added_at, 'started_at', started_at, 'awaited', awaited,
                           'suspended', json(iif(suspended, 'true', 'false')), 'earlier_token', earlier_token,
                           'reopened_token', reopened_token)
        FROM tasks WHERE w.fits AND id = w.task_id) AS task_record,
       (SELECT json_group_array(substr(prerequisite, length(rtrim(w.lease, replace(w.lease, '/', ''))) + 1))
        FROM dependencies WHERE w.fits AND task = w.task_id AND NOT is_until) AS after,
       -- Only what has yet to finish, since a restore hears of nothing that finished before it was told to wait.
       (SELECT json_group_array(prerequisite) FROM dependencies d WHERE w.fits AND task = w.task_id AND is_until
          AND NOT EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = d.prerequisite AND ended = 'completed')
          AND NOT EXISTS (SELECT 1 FROM tasks WHERE lease = d.prerequisite AND status IN ('failed', 'cancelled'))) AS until,
       (SELECT json_group_array(lease) FROM inputs i WHERE w.fits AND task = w.task_id AND NOT is_until) AS inputs,
       (SELECT json_group_array(lease) FROM inputs i WHERE w.fits AND task = w.task_id AND is_until) AS awaited,
       (SELECT json_object('queue', w.lease, 'paused', json(iif(paused, 'true', 'false')), 'concurrency', coalesce(concurrency, 0),
                           'rate_count', coalesce(rate_count, 0), 'rate_ms', coalesce(rate_ms, 0), 'keep_ms', coalesce(keep_ms, 0))
        FROM (SELECT 1) LEFT JOIN queues ON name = w.lease WHERE w.fits AND w.kind = 'queue') AS queue_record,
       EXISTS (SELECT 1 FROM dependencies WHERE w.fits AND task = w.task_id) AS waits,
       s.token, s.seq, s.holder, s.written_at, s.value
FROM weighed w LEFT JOIN state s ON s.rowid = iif(w.fits, w.value_id, NULL)
WHERE w.position <= coalesce((SELECT min(position) FROM weighed WHERE NOT fits), 9e18)
ORDER BY w.position, w.is_beyond;

-- @statement keys if lists_keys returns many KeyItem
SELECT name,
       iif(coalesce(created_at <= :taken_at, true)
           AND k.id != 'root' AND coalesce(k.expires_at > (SELECT now FROM clock), true) AND NOT EXISTS (
    SELECT 1 FROM json_each(k.prefixes) theirs
    WHERE NOT EXISTS (SELECT 1 FROM json_each(:scope) mine WHERE theirs.value >= mine.value AND theirs.value < mine.value || x'f5')),
           json_object('id', id, 'name', name, 'role', role, 'prefixes', json(prefixes), 'created_at', created_at,
                       'created_by', created_by, 'expires_at', expires_at), NULL) AS record
FROM api_keys k WHERE name >= :from ORDER BY name LIMIT :max_keys + 1;
