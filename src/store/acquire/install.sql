-- Makes this attempt's grants the latest of their leases.
INSERT INTO leases (name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, meta)
SELECT lease, token, secret_hash, :holder, :principal, :ttl_ms, acquired_at, acquired_at + :ttl_ms, :meta
FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce
ON CONFLICT (name) DO UPDATE SET
  previous = json_object('holder', holder, 'token', token,
                         'ended', coalesce(ended, iif(expires_at > excluded.acquired_at, 'revoked', 'expired'))),
  token = excluded.token, secret_hash = excluded.secret_hash, holder = excluded.holder,
  principal = excluded.principal, ttl_ms = excluded.ttl_ms, acquired_at = excluded.acquired_at,
  expires_at = excluded.expires_at, meta = excluded.meta,
  ended = NULL, revoked = 0, reopened = 0, overtaken = 0, reserved_for = NULL, reserved_until = NULL
