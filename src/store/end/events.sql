-- A reservation is an event of its own only when the grant had ended first.
, happened AS (
  SELECT * FROM ending
  UNION ALL
  SELECT 'reserved', l.name, l.token, l.holder, p.principal, NULL,
         json_object('reason', :reason, 'reserved_for', l.reserved_for, 'reserved_until', l.reserved_until)
  FROM presented p CROSS JOIN leases l ON l.name = p.lease
  WHERE l.reserved_nonce = :nonce AND NOT (l.nonce IS :nonce AND l.ended = p.ending)
)
