-- Lists the leases that a waiter wants, unless another waiter already has.
INSERT INTO wants (lease, list)
SELECT name, :list FROM wanted
WHERE (SELECT 1 FROM waiters WHERE secret_hash = :secret_hash AND list = :list)
ON CONFLICT DO NOTHING
