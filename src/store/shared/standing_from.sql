FROM presented p LEFT JOIN leases l ON l.name = p.lease
ORDER BY p.place
