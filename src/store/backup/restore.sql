-- Restores one part of a backup, or finishes the restore, if admit_part.sql has let it in.
--
-- The prefix is closed meanwhile, and every lease comes back ended, so no grant can write.
-- A later record replaces an earlier one, as backup.sql requires.

-- The nonce of admit_part.sql.
-- @param admitted integer
-- The lists of a part, as JSON. protocol/src/part.rs declares and checks their fields.
-- @param removed text
-- @param leases text
-- @param tasks text
-- @param dependencies text
-- @param values text
-- @param queues text
-- @param keys text
-- @param moved text
-- @param highest_token integer
-- @row Answer position integer?, is_done flag
-- @row Skipped name text

-- @statement raise_counter
UPDATE counter SET last_token = :highest_token
WHERE last_token < :highest_token AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted);

-- @statement remove_leases
DELETE FROM leases WHERE share = 0 AND name IN (
  SELECT json_extract(value, '$.lease') FROM json_each(:removed)
  WHERE json_extract(value, '$.key') IS NULL AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted));

-- @statement remove_values
DELETE FROM state WHERE rowid IN (
  SELECT s.rowid FROM json_each(:removed) r
  CROSS JOIN state s ON s.lease = json_extract(r.value, '$.lease') AND s.key = json_extract(r.value, '$.key')
  WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted));

-- @statement leases
-- As overtaken, so that no `if_token` vouches for what was read before the restore.
WITH restored AS NOT MATERIALIZED (
  SELECT json_extract(value, '$.lease') AS name, json_extract(value, '$.token') AS token,
         json_extract(value, '$.secret_hash') AS secret_hash, json_extract(value, '$.ended') AS ended, value
  FROM json_each(:leases) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted)
)
INSERT OR REPLACE INTO leases (name, token, secret_hash, ended, revoked, overtaken, resumes,
                               holder, principal, ttl_ms, acquired_at, expires_at, previous, meta)
SELECT name, token, secret_hash, ended, ended = 'revoked', true,
       ended = 'completed' AND EXISTS (SELECT 1 FROM awaited_leases WHERE name = restored.name),
       json_extract(value, '$.holder'), json_extract(value, '$.principal'), json_extract(value, '$.ttl_ms'),
       json_extract(value, '$.acquired_at'), json_extract(value, '$.expires_at'),
       json_extract(value, '$.previous'), json_extract(value, '$.meta')
FROM restored;

-- @statement note_endings
-- Clean-up forgets these grants in time, like any others that have ended.
INSERT INTO endings (at, lease, token, secret_hash)
SELECT (SELECT now FROM clock), json_extract(value, '$.lease'), json_extract(value, '$.token'), json_extract(value, '$.secret_hash')
FROM json_each(:leases) WHERE json_extract(value, '$.ended') != 'completed' AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted);

-- @statement values
INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value)
SELECT json_extract(v.value, '$.lease'), json_extract(v.value, '$.key'), json_extract(v.value, '$.token'),
       json_extract(v.value, '$.seq'), '', 0, json_extract(v.value, '$.holder'), json_extract(v.value, '$.written_at'),
       coalesce((SELECT s.value FROM state s
                 WHERE json_extract(v.value, '$.continues')
                   AND s.lease = json_extract(v.value, '$.lease') AND s.key = json_extract(v.value, '$.key')), '')
       || json_extract(v.value, '$.text')
FROM json_each(:values) v WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted)
ON CONFLICT (lease, key) DO UPDATE SET
  token = excluded.token, seq = excluded.seq, holder = excluded.holder, written_at = excluded.written_at, value = excluded.value;

-- @statement name_values
-- A file may have values of a name whose lease had been forgotten, and every such name must be listed.
INSERT OR IGNORE INTO leases (name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, ended, overtaken)
SELECT json_extract(value, '$.lease'), json_extract(value, '$.token'), '', json_extract(value, '$.holder'), '', 0,
       json_extract(value, '$.written_at'), (SELECT now FROM clock), 'released', true
FROM json_each(:values) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted);

-- @statement tasks if has_tasks
-- A task that was running is overdue, so look_again.sql goes by how its lease ended.
WITH new AS NOT MATERIALIZED (
  SELECT json_extract(value, '$.lease') AS lease, json_extract(value, '$.status') AS status, value FROM json_each(:tasks)
)
INSERT INTO tasks (lease, queue, status, priority, due_at, attempt, max_attempts, retry_ms, token, prerequisites,
                   names, last_error, payload, nonce, in_bulk, unblocks, resumes,
                   after_digest, added_at, started_at, suspended, awaited, earlier_token, reopened_token)
SELECT lease, rtrim(lease, replace(lease, '/', '')), status, json_extract(value, '$.priority'),
       iif(status = 'running', 0, json_extract(value, '$.due_at')), json_extract(value, '$.attempt'),
       json_extract(value, '$.max_attempts'), json_extract(value, '$.retry_ms'), json_extract(value, '$.token'),
       json_extract(value, '$.prerequisites'), json_extract(value, '$.names'), json_extract(value, '$.last_error'),
       json_extract(value, '$.payload'), :nonce, true,
       status = 'completed' AND EXISTS (SELECT 1 FROM dependencies WHERE prerequisite = new.lease),
       status IN ('failed', 'cancelled') AND EXISTS (SELECT 1 FROM awaited_leases WHERE name = new.lease),
       json_extract(value, '$.after_digest'), json_extract(value, '$.added_at'), json_extract(value, '$.started_at'),
       coalesce(json_extract(value, '$.suspended'), false), coalesce(json_extract(value, '$.awaited'), 0),
       json_extract(value, '$.earlier_token'), json_extract(value, '$.reopened_token')
FROM new WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted)
ON CONFLICT (lease) DO UPDATE SET
  was = iif(nonce = :nonce, was, status), nonce = :nonce, in_bulk = true, status = excluded.status, priority = excluded.priority,
  due_at = excluded.due_at, attempt = excluded.attempt, max_attempts = excluded.max_attempts, retry_ms = excluded.retry_ms,
  token = excluded.token, prerequisites = excluded.prerequisites, names = excluded.names,
  last_error = excluded.last_error, payload = excluded.payload, unblocks = excluded.unblocks, resumes = excluded.resumes,
  after_digest = excluded.after_digest, added_at = excluded.added_at, started_at = excluded.started_at,
  suspended = excluded.suspended, awaited = excluded.awaited, earlier_token = excluded.earlier_token,
  reopened_token = excluded.reopened_token;

-- @statement depend if has_tasks
INSERT OR IGNORE INTO dependencies (prerequisite, task, is_until)
SELECT iif(l.key = 'after', t.queue, '') || a.value, t.id, l.key = 'until'
FROM json_each(:dependencies) d CROSS JOIN tasks t ON t.lease = json_extract(d.value, '$.lease')
CROSS JOIN json_each(d.value) l ON l.key IN ('after', 'until') CROSS JOIN json_each(l.value) a
WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted);

-- @statement note_inputs if has_tasks
INSERT OR IGNORE INTO inputs (lease, task, is_until)
SELECT iif(l.key = 'after', t.queue, '') || a.value, t.id, l.key = 'awaited'
FROM json_each(:dependencies) d CROSS JOIN tasks t ON t.lease = json_extract(d.value, '$.lease')
CROSS JOIN json_each(d.value) l ON l.key IN ('after', 'inputs', 'awaited') CROSS JOIN json_each(l.value) a
WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted);

-- @statement queues if has_queues
INSERT INTO queues (name, blocked, delayed, ready, running, completed, failed, cancelled, wakes,
                    paused, concurrency, rate_count, rate_ms, keep_ms, starts)
SELECT json_extract(value, '$.queue'), 0, 0, 0, 0, 0, 0, 0, 0, json_extract(value, '$.paused'), json_extract(value, '$.concurrency'),
       json_extract(value, '$.rate_count'), json_extract(value, '$.rate_ms'), json_extract(value, '$.keep_ms'),
       replace(hex(zeroblob(json_extract(value, '$.rate_count'))), '00', '0000000000000')
FROM json_each(:queues) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted)
ON CONFLICT DO UPDATE SET paused = excluded.paused, concurrency = excluded.concurrency, rate_count = excluded.rate_count,
  rate_ms = excluded.rate_ms, keep_ms = excluded.keep_ms, starts = excluded.starts;

-- @statement drop_empty_queues if has_queues
DELETE FROM queues
WHERE name IN (SELECT json_extract(value, '$.queue') FROM json_each(:queues)) AND paused + concurrency + rate_count + keep_ms = 0
  AND blocked + delayed + ready + running + completed + failed + cancelled = 0;

-- @statement note_met if has_tasks
UPDATE tasks SET unblocks = true WHERE status = 'completed' AND lease IN (
  SELECT t.queue || a.value
  FROM json_each(:dependencies) d CROSS JOIN tasks t ON t.lease = json_extract(d.value, '$.lease') CROSS JOIN json_each(d.value, '$.after') a
  WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted));

-- @statement keys if has_keys
-- A key that is already here keeps its name, and one that was deleted here stays deleted.
INSERT OR IGNORE INTO api_keys (id, name, role, prefixes, created_at, created_by, expires_at)
SELECT json_extract(value, '$.id'), json_extract(value, '$.name'), json_extract(value, '$.role'),
       json_extract(value, '$.prefixes'), json_extract(value, '$.created_at'), json_extract(value, '$.created_by'),
       json_extract(value, '$.expires_at')
FROM json_each(:keys) WHERE json_extract(value, '$.id') NOT IN deleted_keys AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted);

-- @statement skipped if has_keys returns many Skipped
SELECT json_extract(n.value, '$.name') AS name FROM json_each(:keys) n
WHERE json_extract(n.value, '$.id') IN deleted_keys
   OR EXISTS (SELECT 1 FROM api_keys WHERE name = json_extract(n.value, '$.name') AND id != json_extract(n.value, '$.id'));

-- @statement moved
INSERT OR IGNORE INTO closed (prefix, clearing) SELECT value, false FROM json_each(:moved) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted);

-- @statement note_restored if finishes
UPDATE restores SET restored = :restore, restored_event = (SELECT max(id) FROM events) WHERE EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :admitted);

-- @statement open if finishes
DELETE FROM closed WHERE prefix = :prefix AND nonce = :admitted;

-- @statement answer returns one Answer
SELECT (SELECT position FROM closed WHERE prefix = :prefix AND restore = :restore) AS position, restored IS :restore AS is_done
FROM restores;
