-- No row if the cursor is gone.
SELECT now FROM start, clock WHERE id IS NOT NULL
