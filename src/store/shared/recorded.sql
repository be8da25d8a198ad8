-- The events of this attempt, which are the last ones in the table.
WITH recorded AS (
  SELECT type, lease FROM events
  WHERE id > (SELECT id FROM events WHERE nonce != :nonce ORDER BY id DESC LIMIT 1)
)
