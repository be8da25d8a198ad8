-- Details past the page's budget of bytes are never loaded.
, sized AS MATERIALIZED (
  SELECT id, sum(bytes) OVER (ORDER BY id) <= :max_bytes AS fits FROM page
)
SELECT s.fits, e.id, e.nonce, e.at, e.type, e.lease, e.token, e.holder, e.principal, iif(s.fits, e.detail, NULL) AS detail
FROM sized s CROSS JOIN events e ON e.id = s.id
ORDER BY s.id
