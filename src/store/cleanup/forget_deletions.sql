DELETE FROM deletions WHERE (lease, token, key) IN (SELECT lease, token, key FROM deleted)
