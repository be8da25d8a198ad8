-- Deletes the tasks that this attempt has marked as purged, once count.sql has taken them off their queues.

-- @statement dependencies
DELETE FROM dependencies
WHERE task IN (SELECT id FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce AND status = 'purged');

-- @statement inputs
DELETE FROM inputs
WHERE task IN (SELECT id FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce AND status = 'purged');

-- @statement leases
DELETE FROM leases
WHERE share = 0 AND ended IS NOT NULL
  AND name IN (SELECT lease FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce AND status = 'purged');

-- @statement reservations
DELETE FROM reservations
WHERE name IN (SELECT lease FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce AND status = 'purged');

-- @statement queues
DELETE FROM queues
WHERE name IN (SELECT queue FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce)
  AND blocked + delayed + ready + running + completed + failed + cancelled = 0
  AND paused + concurrency + rate_count + keep_ms = 0;

-- @statement tasks
DELETE FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce AND status = 'purged';
