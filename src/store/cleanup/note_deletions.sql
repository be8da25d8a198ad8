INSERT INTO deletions (lease, token, key)
SELECT f.lease, f.token, deleted.value FROM followed f CROSS JOIN json_each(f.detail, '$.deleted') deleted
WHERE f.type = 'written'
ON CONFLICT DO NOTHING
