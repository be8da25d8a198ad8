-- Grants that ended long enough ago to be forgotten, strictly in order of
-- ending, and the first of the keys that they deleted.
WITH oldest AS NOT MATERIALIZED (
  SELECT * FROM endings ORDER BY id LIMIT :rows
), due AS MATERIALIZED (
  SELECT * FROM endings
  WHERE id < coalesce((SELECT id FROM oldest WHERE at > (SELECT cleaned_at FROM counter) - :memory_ms LIMIT 1), 9e18)
  ORDER BY id LIMIT :rows
), deleted AS (
  SELECT d.lease, d.token, d.key FROM due CROSS JOIN deletions d ON d.lease = due.lease AND d.token = due.token
  LIMIT :rows
)
