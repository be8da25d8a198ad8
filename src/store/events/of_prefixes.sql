-- A busy prefix fills its page from the next few events. A quiet one may not, in
-- a long history, and then gets the rest from the index of its own events. So a
-- short page always means that there are no more.
, near AS (
  SELECT id FROM events
  WHERE id > (SELECT id FROM start) AND id <= (SELECT id FROM start) + :max_scan
    AND EXISTS (SELECT 1 FROM json_each(:watched) p WHERE lease >= p.value AND lease < p.value || x'f5')
  ORDER BY id LIMIT :limit + 1
), far AS (
  SELECT e.id
  FROM json_each(:watched) p
  CROSS JOIN events e INDEXED BY events_by_lease ON e.lease >= p.value AND e.lease < p.value || x'f5'
  WHERE (SELECT id FROM start) + :max_scan < (SELECT max(id) FROM events)
    AND e.id > (SELECT id FROM start) + :max_scan
  ORDER BY e.id LIMIT :limit + 1
), page AS (
  -- SQLite runs the arms in order, and skips the second once the limit is reached.
  SELECT id FROM near UNION ALL SELECT id FROM far LIMIT :limit + 1
)
