-- `then: "renew"`, counted from the instant at which the write was admitted.
UPDATE leases SET expires_at = max(expires_at, a.written_at + leases.ttl_ms)
FROM applied a WHERE leases.name = a.lease AND a.renews
