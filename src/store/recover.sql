-- Recover: ends every grant after a restore. It is one transaction, in which
-- `decide` reads the clock once and records how each unended grant ends.

-- @param token_floor integer
-- @row Answer revoked integer, token_floor integer

-- @statement decide
-- It rings no bell, since there may be any number of events.
WITH happened AS (
  SELECT iif(live, 'revoked', 'expired'), name, token, holder, iif(live, :principal, principal), secret_hash,
         iif(live, json_object('reason', 'recover'), json_object('expires_at', expires_at))
  FROM (SELECT *, expires_at > (SELECT now FROM clock) AS live FROM leases INDEXED BY leases_unended WHERE ended IS NULL)
)
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), * FROM happened;

-- @statement end_recorded
{end_recorded};

-- @statement floor
UPDATE counter SET last_token = max(last_token, :token_floor), recovered_token = max(last_token, :token_floor);

-- @statement unreserve
-- Lapses every reservation. Clean-up clears the columns.
UPDATE leases INDEXED BY leases_reserved SET reserved_until = 0 WHERE reserved_for IS NOT NULL;

-- @statement dequeue
DELETE FROM waiters;

-- @statement answer returns one Answer
WITH {recorded}
SELECT (SELECT count(*) FROM recorded WHERE type = 'revoked') AS revoked, last_token AS token_floor FROM counter;
