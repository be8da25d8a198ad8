-- Everything that overlaps each wanted name, as ranges from `low` up to but not
-- including `high`: the name, all under it if it is a directory, and each
-- directory above it. Names hold neither the byte 01 nor the byte F5.
, span (name, low, high) AS MATERIALIZED (
  SELECT name, name, name || iif(substr(name, -1) = '/', x'f5', x'01') FROM wanted
  UNION ALL
  SELECT w.name, substr(w.name, 1, cut.value), substr(w.name, 1, cut.value) || x'01'
  FROM wanted w CROSS JOIN json_each(w.cuts) cut
)
