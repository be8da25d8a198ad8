-- The writes that this attempt applied. A replay finds its token and seq on the
-- row too, but not this nonce.
, applied AS NOT MATERIALIZED (
  SELECT p.*, s.holder, s.written_at
  FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key
  WHERE s.nonce = :nonce
)
