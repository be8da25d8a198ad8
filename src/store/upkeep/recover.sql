-- Recover: ends every grant after a restore.
--
-- `decide` changes one row. No grant whose token is at or below `recovered_token`
-- is live, so all of them are fenced at once. The rest is one bounded step of
-- recording that, and of dropping reservations and places. apply_ends.sql follows.

-- @param token_floor integer
-- @row Answer revoked integer, token_floor integer, more flag

-- @statement decide
UPDATE counter SET last_token = max(last_token, :token_floor), recovered_token = max(last_token, :token_floor);

-- @statement record_dead
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT DISTINCT :nonce, d.at, d.type, d.lease, d.token, d.holder, d.principal, d.secret_hash, d.detail
FROM (SELECT share, name FROM locks LIMIT :step) l CROSS JOIN dead_locks d ON d.share = l.share AND d.via = l.name;

-- @statement drop_reservations
DELETE FROM reservations WHERE name IN (SELECT name FROM reservations LIMIT :step);

-- @statement drop_places
DELETE FROM waiters WHERE id IN (SELECT id FROM waiters LIMIT :step);

-- @statement answer returns one Answer
WITH recorded AS (
  SELECT count(*) AS ended, count(*) FILTER (WHERE type = 'revoked') AS revoked FROM events
  WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)
)
SELECT revoked, last_token AS token_floor,
       EXISTS (SELECT 1 FROM locks LIMIT 1 OFFSET (SELECT ended FROM recorded))
       OR EXISTS (SELECT 1 FROM reservations) OR EXISTS (SELECT 1 FROM waiters) AS more
FROM counter, recorded;
