-- `then: "release"` and `then: "complete"`.
UPDATE leases SET ended = a.ending, nonce = :nonce
FROM applied a WHERE leases.name = a.lease AND a.ending IS NOT NULL
