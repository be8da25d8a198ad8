-- The suspended tasks that this attempt has made ready wait for nothing any more.

-- @statement dependencies
DELETE FROM dependencies
WHERE task IN (SELECT id FROM tasks INDEXED BY tasks_in_bulk WHERE in_bulk = 1 AND nonce = :nonce AND status = 'ready' AND awaited > 0);
