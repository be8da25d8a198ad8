-- Restores one part of a backup, or finishes the restore.
--
-- `decide` moves the restore's position on by one, if this is the part that it waits
-- for. Whatever adds a row acts only on that attempt's nonce, so each part applies once
-- and in order. The prefix is closed meanwhile, and every lease comes back ended, so no
-- grant can write. A later record replaces an earlier one, as backup.sql requires.
--
-- A part may remove more than one step can. The statements before `decide` remove so
-- much, and `decide` waits until a later attempt finds nothing left.

-- @uses clear
-- @param position integer
-- The lists of a part, as JSON. protocol/src/part.rs declares and checks their fields.
-- @param purged text
-- @param removed text
-- @param leases text
-- @param tasks text
-- @param dependencies text
-- @param values text
-- @param keys text
-- @param moved text
-- @param highest_token integer
-- @row Answer position integer?, is_done flag
-- @row Skipped name text

-- @piece is_next
EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND restore = :restore AND position = :position AND NOT clearing)

-- @piece applies
EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce)

-- @piece purged
purged AS NOT MATERIALIZED (
  SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.met') AS met,
         coalesce(json_extract(value, '$.below'), '' || x'f5') AS below
  FROM json_each(:purged)
)

-- @piece outdated
-- The values of purged tasks, and the dependencies that no longer stand or that the part lists anew.
{purged},
old_values AS NOT MATERIALIZED (
  SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes
  FROM purged p CROSS JOIN state s ON s.lease = p.lease AND s.key < p.below LIMIT :step
),
old_dependencies AS NOT MATERIALIZED (
  SELECT d.prerequisite, d.task FROM purged p CROSS JOIN dependencies d ON d.prerequisite = p.lease WHERE p.met
  UNION ALL
  SELECT d.prerequisite, d.task
  FROM (SELECT lease FROM purged UNION ALL SELECT json_extract(value, '$.lease') FROM json_each(:tasks)) n
  CROSS JOIN tasks t ON t.lease = n.lease CROSS JOIN dependencies d ON d.task = t.id
  LIMIT :step
)

-- @statement drop_values if has_tasks
WITH {outdated}
DELETE FROM state WHERE rowid IN (
  SELECT id FROM (SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM old_values)
  WHERE total <= 32000000 AND {is_next}
);

-- @statement mark_dependents if has_tasks
WITH {outdated}
UPDATE tasks SET was = status, uncounted = true WHERE id IN (SELECT task FROM old_dependencies WHERE {is_next});

-- @statement drop_dependencies if has_tasks
WITH {outdated}
DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM old_dependencies WHERE {is_next});

-- @statement unblock if has_tasks
UPDATE tasks INDEXED BY tasks_uncounted SET status = iif(due_at > (SELECT now FROM clock), 'delayed', 'ready')
WHERE uncounted = 1 AND status = 'blocked' AND NOT EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id);

-- @statement decide
WITH {outdated}
UPDATE closed SET position = position + 1, nonce = :nonce
WHERE prefix = :prefix AND {is_next} AND NOT EXISTS (SELECT 1 FROM old_values) AND NOT EXISTS (SELECT 1 FROM old_dependencies);

-- @statement raise_counter
UPDATE counter SET last_token = :highest_token WHERE last_token < :highest_token AND {applies};

-- @statement mark_purged if has_tasks
WITH {purged}
UPDATE tasks SET was = iif(uncounted, was, status), uncounted = true, status = 'purged'
WHERE lease IN (SELECT lease FROM purged WHERE {applies});

-- @statement count_removed if has_tasks returns many Ring
{count_marked};

-- @statement remove_tasks if has_tasks
DELETE FROM tasks INDEXED BY tasks_uncounted WHERE uncounted = 1 AND status = 'purged';

-- @statement remove_queues if has_tasks
WITH {purged}
DELETE FROM queues
WHERE name IN (SELECT rtrim(lease, replace(lease, '/', '')) FROM purged WHERE {applies})
  AND blocked + delayed + ready + running + completed + failed + cancelled = 0;

-- @statement unmark_removed if has_tasks
UPDATE tasks INDEXED BY tasks_uncounted SET uncounted = false WHERE uncounted = 1;

-- @statement remove_leases
WITH removed AS NOT MATERIALIZED (
  SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.key') AS key FROM json_each(:removed) WHERE {applies}
)
DELETE FROM leases WHERE name IN (SELECT lease FROM removed WHERE key IS NULL);

-- @statement remove_values
WITH {removed}
DELETE FROM state WHERE rowid IN (SELECT s.rowid FROM removed r CROSS JOIN state s ON s.lease = r.lease AND s.key = r.key);

-- @statement leases
-- As overtaken, so that no `if_token` vouches for what was read before the restore.
WITH restored AS NOT MATERIALIZED (
  SELECT json_extract(value, '$.lease') AS name, json_extract(value, '$.token') AS token,
         json_extract(value, '$.secret_hash') AS secret_hash, json_extract(value, '$.ended') AS ended, value
  FROM json_each(:leases) WHERE {applies}
)
INSERT OR REPLACE INTO leases (name, token, secret_hash, ended, revoked, overtaken,
                               holder, principal, ttl_ms, acquired_at, expires_at, previous, meta)
SELECT name, token, secret_hash, ended, ended = 'revoked', true,
       json_extract(value, '$.holder'), json_extract(value, '$.principal'), json_extract(value, '$.ttl_ms'),
       json_extract(value, '$.acquired_at'), json_extract(value, '$.expires_at'),
       json_extract(value, '$.previous'), json_extract(value, '$.meta')
FROM restored;

-- @statement note_endings
-- Clean-up forgets these grants in time, like any others that have ended.
WITH {restored}
INSERT INTO endings (at, lease, token, secret_hash)
SELECT (SELECT now FROM clock), name, token, secret_hash FROM restored WHERE ended != 'completed';

-- @statement values
INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value)
SELECT json_extract(v.value, '$.lease'), json_extract(v.value, '$.key'), json_extract(v.value, '$.token'),
       json_extract(v.value, '$.seq'), '', 0, json_extract(v.value, '$.holder'), json_extract(v.value, '$.written_at'),
       coalesce((SELECT s.value FROM state s
                 WHERE json_extract(v.value, '$.continues')
                   AND s.lease = json_extract(v.value, '$.lease') AND s.key = json_extract(v.value, '$.key')), '')
       || json_extract(v.value, '$.text')
FROM json_each(:values) v WHERE {applies}
ON CONFLICT (lease, key) DO UPDATE SET
  token = excluded.token, seq = excluded.seq, holder = excluded.holder, written_at = excluded.written_at, value = excluded.value;

-- @statement tasks if has_tasks
-- A task that was running is overdue, so settle.sql goes by how its lease ended.
WITH new AS NOT MATERIALIZED (
  SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.status') AS status, value FROM json_each(:tasks)
)
INSERT INTO tasks (lease, queue, status, priority, due_at, attempt, max_attempts, retry_ms, token, prerequisites,
                   names, last_error, payload, uncounted, unblocks)
SELECT lease, rtrim(lease, replace(lease, '/', '')), status, json_extract(value, '$.priority'),
       iif(status = 'running', 0, json_extract(value, '$.due_at')), json_extract(value, '$.attempt'),
       json_extract(value, '$.max_attempts'), json_extract(value, '$.retry_ms'), json_extract(value, '$.token'),
       json_extract(value, '$.prerequisites'), json_extract(value, '$.names'), json_extract(value, '$.last_error'),
       json_extract(value, '$.payload'), true,
       status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = new.lease)
FROM new WHERE {applies}
ON CONFLICT (lease) DO UPDATE SET
  was = iif(uncounted, was, status), uncounted = true, status = excluded.status, priority = excluded.priority,
  due_at = excluded.due_at, attempt = excluded.attempt, max_attempts = excluded.max_attempts, retry_ms = excluded.retry_ms,
  token = excluded.token, prerequisites = excluded.prerequisites, names = excluded.names,
  last_error = excluded.last_error, payload = excluded.payload, unblocks = excluded.unblocks;

-- @statement count if has_tasks returns many Ring
{count_marked};

-- @statement unmark if has_tasks
UPDATE tasks INDEXED BY tasks_uncounted SET uncounted = false WHERE uncounted = 1;

-- @statement depend if has_tasks
WITH listed (prerequisite, task) AS NOT MATERIALIZED (
  SELECT t.queue || a.value, t.id
  FROM json_each(:dependencies) d CROSS JOIN tasks t ON t.lease = json_extract(d.value, '$.lease')
  CROSS JOIN json_each(d.value, '$.after') a
  WHERE {applies}
)
INSERT OR IGNORE INTO dependencies (prerequisite, task) SELECT * FROM listed;

-- @statement note_met if has_tasks
WITH {listed}
UPDATE tasks SET unblocks = true WHERE lease IN (SELECT prerequisite FROM listed) AND status = 'completed';

-- @statement keys if has_keys
-- A key that is already here keeps its name.
INSERT OR IGNORE INTO api_keys (id, name, role, prefixes, created_at, created_by, expires_at)
SELECT json_extract(value, '$.id'), json_extract(value, '$.name'), json_extract(value, '$.role'),
       json_extract(value, '$.prefixes'), json_extract(value, '$.created_at'), json_extract(value, '$.created_by'),
       json_extract(value, '$.expires_at')
FROM json_each(:keys) WHERE {applies};

-- @statement skipped if has_keys returns many Skipped
SELECT k.name FROM json_each(:keys) n CROSS JOIN api_keys k ON k.name = json_extract(n.value, '$.name')
WHERE k.id != json_extract(n.value, '$.id');

-- @statement moved
INSERT OR IGNORE INTO closed (prefix, clearing) SELECT value, false FROM json_each(:moved) WHERE {applies};

-- @statement note_restored if finishes
UPDATE counter SET restored = :restore, restored_event = (SELECT max(id) FROM events) WHERE {applies};

-- @statement open if finishes
DELETE FROM closed WHERE prefix = :prefix AND nonce = :nonce;

-- @statement answer returns one Answer
WITH {own_row}
SELECT (SELECT position FROM own_row) AS position, restored IS :restore AS is_done FROM counter;
