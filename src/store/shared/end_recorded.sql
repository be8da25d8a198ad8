-- Ends each grant the way its event says, without a second look at the clock.
UPDATE leases SET ended = r.type, revoked = r.type = 'revoked'
FROM recorded r WHERE leases.name = r.lease
