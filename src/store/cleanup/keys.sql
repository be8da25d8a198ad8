DELETE FROM api_keys
WHERE id IN (SELECT id FROM api_keys WHERE expires_at <= (SELECT cleaned_at FROM counter) LIMIT :rows)
