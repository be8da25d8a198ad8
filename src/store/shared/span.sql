-- Everything that overlaps each wanted name, as ranges from `low` up to but not
-- including `high`: each directory above it, the name itself, and all under it
-- if it is a directory. Names hold neither the byte 01 nor the byte F5.
, span (name, low, high) AS NOT MATERIALIZED (
  SELECT w.name, substr(w.name, 1, cut.value),
         substr(w.name, 1, cut.value) || iif(substr(w.name, cut.value) = '/', x'f5', x'01')
  FROM wanted w CROSS JOIN json_each(w.cuts) cut
)
