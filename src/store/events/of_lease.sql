, page AS (
  SELECT id FROM events WHERE lease = :lease AND id > (SELECT id FROM start) ORDER BY id LIMIT :limit + 1
)
