, page AS MATERIALIZED (
  SELECT id, 1000 + coalesce(octet_length(detail), 0) AS bytes FROM events
  WHERE id > (SELECT id FROM start) AND id <= (SELECT id FROM horizon)
    AND EXISTS (SELECT 1 FROM json_each(:watched) p WHERE lease >= p.value AND lease < p.value || x'f5')
  ORDER BY id LIMIT :limit + 1
)
