SELECT id, name, role, prefixes, created_at, created_by, expires_at FROM api_keys WHERE name = :name
