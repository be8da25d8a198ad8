-- Reads one value.

-- @param lease text
-- @param key text

-- @statement entry returns optional Entry
-- `value` is NULL if it is more than this answer has room for.
SELECT false AS last_scanned, key AS position, false AS is_kept, token, seq, holder, written_at, octet_length(value) AS size,
       iif(octet_length(value) <= :max_bytes, value, NULL) AS value
FROM state WHERE lease = :lease AND key = :key AND state.value IS NOT NULL;
