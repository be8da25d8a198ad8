       (l.nonce = :nonce AND l.ended = p.ending) OR l.reserved_nonce = :nonce AS applied,
       iif(p.ending = 'revoked',
           l.token = p.token AND l.revoked,
           EXISTS (SELECT 1 FROM grants g
                   WHERE g.secret_hash = p.secret_hash AND g.lease = p.lease AND g.token = p.token
                     AND g.given_up = p.ending)) AS done,
       iif(l.reserved_nonce = :nonce, l.reserved_until, NULL) AS reserved_until
