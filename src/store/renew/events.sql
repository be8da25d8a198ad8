-- A renewal is no event. An expiry that refused one is.
, happened AS (SELECT * FROM ending)
