-- Whether another step would find work.
SELECT swept_lease != ''
    OR followed_to < (SELECT max(id) FROM events)
    OR coalesce((SELECT at FROM endings ORDER BY id LIMIT 1) <= cleaned_at - :memory_ms, false)
    OR coalesce((SELECT at FROM events ORDER BY id LIMIT 1 OFFSET 1) <= cleaned_at - :retention_ms, false)
    OR EXISTS (SELECT 1 FROM waiters WHERE lapses_at <= cleaned_at)
    OR EXISTS (SELECT 1 FROM wants w WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list)) AS more
FROM counter
