       -- NULL if this attempt applied. Otherwise whether every key carries this
       -- very write, and the highest seq that this token has put on any.
       iif(EXISTS (SELECT 1 FROM state WHERE lease = p.lease AND key = p.first_key AND nonce = :nonce), NULL,
           (SELECT json_array(min(s.digest IS p.digest), max(iif(s.token = p.token, s.seq, 0)))
            FROM json_each(p.keys) k LEFT JOIN state s ON s.lease = p.lease AND s.key = k.value)) AS found
