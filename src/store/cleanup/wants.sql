DELETE FROM wants
WHERE (lease, list) IN (SELECT lease, list FROM wants w WHERE NOT EXISTS (SELECT 1 FROM waiters WHERE list = w.list) LIMIT :rows)
