-- Lapses every reservation. Clean-up clears the columns.
UPDATE leases INDEXED BY leases_reserved SET reserved_until = 0 WHERE reserved_for IS NOT NULL
