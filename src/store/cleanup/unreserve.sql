UPDATE leases SET reserved_for = NULL, reserved_until = NULL WHERE name IN (SELECT name FROM lapsed)
