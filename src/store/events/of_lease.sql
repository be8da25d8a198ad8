, page AS MATERIALIZED (
  SELECT id, 1000 + coalesce(octet_length(detail), 0) AS bytes FROM events
  WHERE lease = :lease AND id > (SELECT id FROM start)
  ORDER BY id LIMIT :limit + 1
)
