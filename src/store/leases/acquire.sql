-- Acquire, in the plain case: it offers the names if nothing at all is in their way.
-- grant.sql follows. Whatever it leaves is for acquire_fully.sql.

-- The names, each as a set of its own.
-- @param offer [[text]]

-- @statement choose
WITH ranges AS NOT MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
),
place (id) AS NOT MATERIALIZED (
  SELECT id FROM waiters WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
)
-- The clock is a floor, so that a restored counter cannot reissue a token.
UPDATE counter SET nonce = :nonce, offer = :offer, offered_at = now,
  first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000)
FROM clock
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND iif(:has_waited, EXISTS (SELECT 1 FROM place), NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash))
  AND NOT EXISTS (
    SELECT 1 FROM ranges r
    WHERE EXISTS (SELECT 1 FROM locks WHERE shared IN (0, NOT :shared) AND name >= r.low AND name < r.high)
       OR EXISTS (SELECT 1 FROM reservations WHERE name >= r.low AND name < r.high)
       OR EXISTS (SELECT 1 FROM closed WHERE prefix = '' OR (prefix >= r.low AND prefix < r.high))
       OR EXISTS (SELECT 1 FROM (SELECT shared, ticket FROM lines WHERE lease >= r.low AND lease < r.high LIMIT :max_lists)
                  WHERE ticket < coalesce((SELECT id FROM place), 9e18) AND NOT (shared AND :shared))
       OR (r.low = r.name AND (EXISTS (SELECT 1 FROM tasks WHERE lease = r.name)
                               OR EXISTS (SELECT 1 FROM leases WHERE share = 0 AND name = r.name AND ended = 'completed'))));
