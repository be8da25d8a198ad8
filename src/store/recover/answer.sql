SELECT (SELECT count(*) FROM recorded WHERE type = 'revoked') AS revoked, last_token AS token_floor FROM counter
