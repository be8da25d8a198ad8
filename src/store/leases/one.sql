WITH found (name, edge) AS (SELECT :lease, 0)
