INSERT INTO endings (at, lease, token, secret_hash)
SELECT at, lease, token, secret_hash FROM followed WHERE secret_hash IS NOT NULL ORDER BY id
