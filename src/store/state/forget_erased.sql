-- Forgets the leases of the names that erase.sql has emptied.

-- @statement leases
-- A lease that is completed or reserved stays. So does a directory whose grant is still remembered,
-- since `if_token` on a name under it must see that grant. Clean-up forgets it in its turn.
DELETE FROM leases
WHERE share = 0 AND name IN (SELECT n.key FROM erasure e CROSS JOIN json_each(e.names) n WHERE e.nonce = :nonce AND n.value IS NULL)
  AND ended != 'completed' AND NOT EXISTS (SELECT 1 FROM reservations WHERE name = leases.name)
  AND NOT (name GLOB '*/' AND EXISTS (SELECT 1 FROM grants WHERE secret_hash = leases.secret_hash AND lease = leases.name));

-- @statement bar
-- No `if_token` may go on from what an earlier grant has read.
UPDATE leases SET revoked = true
WHERE share = 0 AND name IN (SELECT n.key FROM erasure e CROSS JOIN json_each(e.names) n WHERE e.nonce = :nonce);
