-- Claim of any one name of a list, in the plain case: only live grants and completions are in
-- the way of the names. grant.sql follows. Whatever it leaves is for claim_any_fully.sql.

-- @statement choose
WITH ranges AS MATERIALIZED (
  SELECT n.key AS name, substr(n.key, 1, d.value) AS low,
         substr(n.key, 1, d.value) || iif(d.value = length(n.key) AND n.key GLOB '*/', x'f5', x'01') AS high
  FROM json_each(:paths) n CROSS JOIN json_each(n.value) d
),
place (id) AS NOT MATERIALIZED (
  SELECT id FROM waiters WHERE secret_hash = :secret_hash AND request = :request AND lapses_at > (SELECT now FROM clock)
),
-- The first that was never granted, and otherwise the one granted least recently.
best AS (
  SELECT n.key AS name FROM json_each(:paths) n LEFT JOIN leases l ON l.share = 0 AND l.name = n.key
  WHERE l.ended IS NOT 'completed' AND n.key NOT IN (
    SELECT name FROM ranges r WHERE EXISTS (SELECT 1 FROM locks WHERE shared IN (0, 1) AND name >= r.low AND name < r.high))
  ORDER BY l.token, n.id LIMIT 1
)
UPDATE counter SET nonce = :nonce, offer = json_array(json_array(best.name)), offered_at = now,
  first_token = max(last_token + 1, now * 1000), last_token = max(last_token + 1, now * 1000)
FROM best, clock
WHERE EXISTS (SELECT 1 FROM valid_keys WHERE id = :key_id)
  AND NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = :secret_hash)
  AND iif(:has_waited, EXISTS (SELECT 1 FROM place), NOT EXISTS (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash))
  AND NOT EXISTS (
    SELECT 1 FROM (SELECT DISTINCT low, high FROM ranges) r
    WHERE (SELECT NOT is_live FROM locks WHERE shared IN (0, 1) AND name >= r.low AND name < r.high)
       OR EXISTS (SELECT 1 FROM reservations WHERE name >= r.low AND name < r.high)
       OR EXISTS (SELECT 1 FROM closed WHERE prefix = '' OR (prefix >= r.low AND prefix < r.high))
       OR EXISTS (SELECT 1 FROM tasks WHERE lease = r.low)
       OR EXISTS (SELECT 1 FROM (SELECT ticket FROM lines WHERE lease >= r.low AND lease < r.high LIMIT :max_lists)
                  WHERE ticket < coalesce((SELECT id FROM place), 9e18)));
