-- Admits one part of a backup, and removes what it outdates. restore.sql then adds what it brings.
--
-- `decide` moves the restore's position on by one, if this is the part that it waits for. Whatever
-- adds a row acts only on that attempt's nonce, so each part applies once and in order. A part may
-- remove more than one step can: values that were purged or cleared, and the dependencies that no longer
-- stand or that it lists anew. So `decide` waits until a later attempt finds none of those left.

-- @param position integer
-- The lists of a part, as JSON. protocol/src/part.rs declares and checks their fields.
-- @param purged text
-- @param cleared text
-- @param tasks text

-- @statement drop_values if drops_values
WITH old_values AS NOT MATERIALIZED (
  SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes
  FROM (SELECT value FROM json_each(:purged) UNION ALL SELECT value FROM json_each(:cleared)) p
  CROSS JOIN state s ON s.lease = json_extract(p.value, '$.lease') AND s.key >= coalesce(json_extract(p.value, '$.from'), '')
    AND s.key < coalesce(json_extract(p.value, '$.below'), '' || x'f5')
  LIMIT :step
)
DELETE FROM state WHERE rowid IN (
  SELECT id FROM (SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS total FROM old_values) WHERE total <= 32000000
) AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND restore = :restore AND position = :position AND NOT clearing);

-- @statement mark_dependents if has_tasks
WITH old_dependencies AS NOT MATERIALIZED (
  SELECT d.* FROM json_each(:purged) p CROSS JOIN dependencies d ON d.prerequisite = json_extract(p.value, '$.lease')
  WHERE json_extract(p.value, '$.met')
  UNION ALL
  SELECT d.* FROM (SELECT value FROM json_each(:purged) UNION ALL SELECT value FROM json_each(:tasks)) n
  CROSS JOIN tasks t ON t.lease = json_extract(n.value, '$.lease') CROSS JOIN dependencies d ON d.task = t.id
  LIMIT :step
)
UPDATE tasks SET was = status, nonce = :nonce, in_bulk = true WHERE id IN (SELECT task FROM old_dependencies)
  AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND restore = :restore AND position = :position AND NOT clearing);

-- @statement drop_dependencies if has_tasks
WITH old_dependencies AS NOT MATERIALIZED (
  SELECT d.* FROM json_each(:purged) p CROSS JOIN dependencies d ON d.prerequisite = json_extract(p.value, '$.lease')
  WHERE json_extract(p.value, '$.met')
  UNION ALL
  SELECT d.* FROM (SELECT value FROM json_each(:purged) UNION ALL SELECT value FROM json_each(:tasks)) n
  CROSS JOIN tasks t ON t.lease = json_extract(n.value, '$.lease') CROSS JOIN dependencies d ON d.task = t.id
  LIMIT :step
)
DELETE FROM dependencies WHERE (prerequisite, task) IN (SELECT prerequisite, task FROM old_dependencies)
  AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND restore = :restore AND position = :position AND NOT clearing);

-- @statement unblock if has_tasks
UPDATE tasks INDEXED BY tasks_in_bulk SET status = iif(due_at > (SELECT now FROM clock) AND NOT suspended, 'delayed', 'ready'), suspended = false
WHERE in_bulk = 1 AND nonce = :nonce AND (status = 'blocked' OR (status = 'delayed' AND suspended))
  AND NOT EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id);

-- @statement decide
WITH old_values AS NOT MATERIALIZED (
  SELECT s.rowid AS id, coalesce(octet_length(s.value), 0) AS bytes
  FROM (SELECT value FROM json_each(:purged) UNION ALL SELECT value FROM json_each(:cleared)) p
  CROSS JOIN state s ON s.lease = json_extract(p.value, '$.lease') AND s.key >= coalesce(json_extract(p.value, '$.from'), '')
    AND s.key < coalesce(json_extract(p.value, '$.below'), '' || x'f5')
  LIMIT :step
),
old_dependencies AS NOT MATERIALIZED (
  SELECT d.* FROM json_each(:purged) p CROSS JOIN dependencies d ON d.prerequisite = json_extract(p.value, '$.lease')
  WHERE json_extract(p.value, '$.met')
  UNION ALL
  SELECT d.* FROM (SELECT value FROM json_each(:purged) UNION ALL SELECT value FROM json_each(:tasks)) n
  CROSS JOIN tasks t ON t.lease = json_extract(n.value, '$.lease') CROSS JOIN dependencies d ON d.task = t.id
  LIMIT :step
)
UPDATE closed SET position = position + 1, nonce = :nonce
WHERE prefix = :prefix AND restore = :restore AND position = :position AND NOT clearing
  AND NOT EXISTS (SELECT 1 FROM old_values) AND NOT EXISTS (SELECT 1 FROM old_dependencies);

-- @statement mark_purged if has_tasks
UPDATE tasks SET was = iif(nonce = :nonce, was, status), nonce = :nonce, in_bulk = true, status = 'purged'
WHERE lease IN (SELECT json_extract(value, '$.lease') FROM json_each(:purged))
  AND EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND nonce = :nonce);
