-- Where each presented grant stands after the attempt. This decides nothing:
-- it supplies the answer, or the reason for the refusal.
SELECT EXISTS (SELECT 1 FROM live_keys WHERE id = p.key_id) AS known,
       l.token AS latest, l.secret_hash = p.secret_hash AS own, l.ended, l.holder,
       max(0, l.expires_at - (SELECT now FROM clock)) AS remaining_ms,
