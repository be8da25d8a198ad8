-- Appends what `happened` to the history. The one conflict that can arise is
-- a grant's second `fenced` event, which is dropped.
INSERT INTO events (nonce, at, type, lease, token, holder, principal, secret_hash, detail)
SELECT :nonce, (SELECT now FROM clock), * FROM happened WHERE true
ON CONFLICT DO NOTHING
