-- A shared grant is a row of leases too, so it is renewed, ended and cleaned up
-- like any other. Its row is named by the byte 01, the lease, the byte 01 and
-- its token. No lease can have such a name, so no write can be admitted under
-- one. This column holds the lease, and is NULL for an exclusive grant.
ALTER TABLE leases ADD COLUMN shares TEXT;

-- The waiters in this list ask for shared grants.
ALTER TABLE wants ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;

-- Public API: other Workers guard their own tables with this view. Recover
-- fences every earlier grant by raising recovered_token.
DROP VIEW live_leases;

CREATE VIEW live_leases (name, token, holder, expires_at) AS
SELECT name, token, holder, expires_at FROM leases
WHERE ended IS NULL AND expires_at > (SELECT now FROM clock)
  AND token > (SELECT recovered_token FROM counter) AND shares IS NULL;
