DELETE FROM watchers
WHERE (is_prefix, name) IN (SELECT is_prefix, name FROM watchers WHERE lapses_at <= (SELECT cleaned_at FROM counter) LIMIT :rows)
