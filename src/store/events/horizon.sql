SELECT id, nonce, (SELECT now FROM clock) AS now FROM horizon
