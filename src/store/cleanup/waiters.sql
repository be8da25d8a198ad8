DELETE FROM waiters
WHERE id IN (SELECT id FROM waiters WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT :rows)
