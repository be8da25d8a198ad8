-- Suspends the task whose grant end.sql has just ended for that, after any tasks that it adds.
-- It gets its attempt back, and waits for the leases in `:until` that have yet to finish.

-- @param lease text
-- @param until [text]
-- @param delay_ms integer?

-- @statement task
-- So many inputs are remembered at most. Past that, those of earlier suspensions are forgotten.
UPDATE tasks SET was = status, nonce = :nonce, in_bulk = false, attempt = attempt - 1, suspended = true,
  status = iif(:delay_ms IS NULL, 'blocked', 'delayed'), due_at = e.at + coalesce(:delay_ms, 0),
  awaited = json_array_length(:until) + iif(awaited + json_array_length(:until) > 10000, 0, awaited)
FROM (SELECT at FROM events WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1) AND type = 'suspended') e
WHERE lease = :lease;

-- @statement forget_inputs if waits
DELETE FROM inputs WHERE is_until AND task = (
  SELECT id FROM tasks WHERE lease = :lease AND nonce = :nonce AND suspended AND awaited = json_array_length(:until));

-- @statement note_inputs if waits
INSERT OR IGNORE INTO inputs (lease, task, is_until)
SELECT u.value, t.id, true FROM tasks t CROSS JOIN json_each(:until) u WHERE t.lease = :lease AND t.nonce = :nonce AND t.suspended;

-- @statement depend if waits
INSERT OR REPLACE INTO dependencies (prerequisite, task, is_until)
SELECT u.value, t.id, true FROM tasks t CROSS JOIN json_each(:until) u
WHERE t.lease = :lease AND t.nonce = :nonce AND t.suspended
  AND NOT EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = u.value AND ended = 'completed')
  AND NOT EXISTS (SELECT 1 FROM tasks WHERE lease = u.value AND status IN ('failed', 'cancelled'));

-- @statement resume
-- There may be nothing to wait for.
UPDATE tasks SET status = 'ready', suspended = false, due_at = due_at - coalesce(:delay_ms, 0)
WHERE lease = :lease AND nonce = :nonce AND suspended
  AND (:until != '[]' OR :delay_ms IS NULL) AND NOT EXISTS (SELECT 1 FROM dependencies WHERE task = tasks.id);
