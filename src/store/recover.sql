-- Recover: ends every grant after a restore.
--
-- `decide` changes one row. No grant whose token is at or below `recovered_token`
-- is live, so all of them are fenced at once. The rest is one bounded step of
-- recording that, and of dropping reservations and places.

-- @param token_floor integer
-- @param step integer
-- @row Answer revoked integer, token_floor integer, more flag

-- @statement decide
UPDATE counter SET last_token = max(last_token, :token_floor), recovered_token = max(last_token, :token_floor);

-- @statement record_dead returns many Ring
WITH unended AS (SELECT * FROM leases INDEXED BY leases_unended WHERE ended IS NULL LIMIT :step),
{record_dead};

-- @statement end_recorded
{end_recorded};

-- @statement move_tasks
{move_tasks};

-- @statement count_tasks returns many Ring
{count_moved};

-- @statement note_unreserved
WITH unreserved AS (
  SELECT name, token, secret_hash FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL ORDER BY name LIMIT :step
)
{note_unreserved};

-- @statement unreserve
WITH {unreserved}
{drop_reservations};

-- @statement dequeue
DELETE FROM waiters WHERE id IN (SELECT id FROM waiters LIMIT :step);

-- @statement answer returns one Answer
WITH {recorded}
SELECT (SELECT count(*) FROM recorded WHERE type = 'revoked') AS revoked, last_token AS token_floor,
       EXISTS (SELECT 1 FROM leases INDEXED BY leases_unended WHERE ended IS NULL)
       OR EXISTS (SELECT 1 FROM leases INDEXED BY leases_reserved WHERE reserved_for IS NOT NULL)
       OR EXISTS (SELECT 1 FROM waiters) AS more
FROM counter;
