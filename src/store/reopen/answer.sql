       l.nonce = :nonce AS applied, l.token = p.token AND l.reopened AS done
