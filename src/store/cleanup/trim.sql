DELETE FROM events WHERE id < (SELECT max(id) FROM events WHERE lease = '')
