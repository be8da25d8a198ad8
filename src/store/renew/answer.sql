       l.nonce = :nonce AND l.ended IS NULL AS applied,
       l.principal, l.ttl_ms, l.acquired_at, l.expires_at, l.previous
