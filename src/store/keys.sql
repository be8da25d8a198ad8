-- Lists a page of scoped keys.

-- @statement reader returns one Reader
{reader};

-- @statement page returns many Key
WITH {visible}
SELECT id, name, role, prefixes, created_at, created_by, expires_at FROM visible
WHERE name >= :from ORDER BY name LIMIT :limit + 1;
