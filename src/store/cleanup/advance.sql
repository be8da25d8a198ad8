-- Moves the sweep on, fixes the instant by which the rest of this step judges
-- age, and chooses the next stretch of history to follow. A deleted key weighs
-- as much as an event, since each becomes a row.
, weighed AS (
  SELECT id, sum(1 + coalesce(json_array_length(detail, '$.deleted'), 0)) OVER (ORDER BY id) AS weight
  FROM (SELECT id, detail FROM events WHERE id > (SELECT followed_to FROM counter) ORDER BY id LIMIT :events)
)
UPDATE counter SET
  swept_lease = (SELECT iif(count(*) = :rows, max(name), '') FROM unswept),
  cleaned_at = (SELECT now FROM clock),
  followed_from = followed_to,
  followed_to = coalesce((SELECT max(id) FROM weighed WHERE weight <= :events), followed_to)
