-- A reservation kept its lease when the grant was forgotten: queue it again.
INSERT INTO endings (at, lease, token, secret_hash)
SELECT 0, name, token, secret_hash FROM lapsed l
WHERE NOT EXISTS (SELECT 1 FROM grants WHERE secret_hash = l.secret_hash AND lease = l.name AND token = l.token)
