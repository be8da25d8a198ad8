       -- A check presents no secret and changes nothing.
       0 AS applied
