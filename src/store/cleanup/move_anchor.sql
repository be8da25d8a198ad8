-- Blanks the newest event that can go, making it the anchor. An event can go
-- once it has been followed, and it and all before it are past retention.
WITH reach (id) AS MATERIALIZED (
  SELECT min((SELECT min(id) FROM events) + :events, followed_to) FROM counter
)
UPDATE events
SET type = 'anchor', lease = '', token = 0, at = 0, holder = '', principal = '', secret_hash = NULL, detail = NULL
WHERE type != 'anchor' AND id = coalesce(
  (SELECT id - 1 FROM events
   WHERE id <= (SELECT id FROM reach) AND at > (SELECT cleaned_at FROM counter) - :retention_ms
   ORDER BY id LIMIT 1),
  (SELECT id FROM reach))
