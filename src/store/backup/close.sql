-- Close: gives a prefix up for good, so that another deployment can serve it.
--
-- `decide` adds one row to `closed`. The statements that grant a lease or add a task
-- test that table themselves, so from this transaction on, no token is issued here
-- for a name that overlaps the prefix. revoke_prefix.sql then revokes the grants that remain.

-- The request is to delete the data of a prefix that was closed before, and closes nothing.
-- @param discards flag
-- @param max_closed integer

-- @statement obstacle returns optional Refused
-- A restore that overlaps the prefix, or a directory above it that has moved.
UPDATE refusal SET nonce = :nonce, code = iif(c.restore IS NULL, 'moved', 'restoring'), lease = c.prefix, detail = NULL
FROM closed c
WHERE iif(c.prefix < :prefix,
          :prefix < c.prefix || x'f5' AND NOT EXISTS (SELECT 1 FROM closed WHERE prefix = :prefix AND restore IS NULL),
          c.prefix < :prefix || x'f5' AND c.restore IS NOT NULL)
RETURNING code, lease, detail;

-- @statement decide if closes
INSERT INTO closed (prefix, clearing)
SELECT :prefix, false WHERE NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce) AND (SELECT count(*) FROM closed) < :max_closed
ON CONFLICT DO NOTHING;

-- @statement discard if discards
UPDATE closed SET clearing = true
WHERE prefix = :prefix AND restore IS NULL AND NOT EXISTS (SELECT 1 FROM refusal WHERE nonce = :nonce);
