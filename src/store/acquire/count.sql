-- Raises the counter to the token that this attempt issued.
UPDATE counter SET last_token = g.token
FROM (SELECT token FROM grants WHERE secret_hash = :secret_hash AND nonce = :nonce LIMIT 1) g
