-- Details past the page's budget of bytes are never loaded.
, sized AS MATERIALIZED (
  SELECT e.id, sum(1000 + coalesce(octet_length(e.detail), 0)) OVER (ORDER BY e.id) <= :max_bytes AS fits
  FROM page p CROSS JOIN events e ON e.id = p.id
)
SELECT s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail
FROM sized s CROSS JOIN events e ON e.id = s.id
ORDER BY s.id
