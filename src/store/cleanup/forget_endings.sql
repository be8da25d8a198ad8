DELETE FROM endings
WHERE id IN (SELECT id FROM due WHERE NOT EXISTS (SELECT 1 FROM deletions WHERE lease = due.lease AND token = due.token))
