DELETE FROM waiters
