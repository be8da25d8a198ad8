// Somebody's own Worker, bound to Fencepost's database and guarding its own table.

const GUARDED_UPDATE = `
  UPDATE documents SET body = ?1, token = ?2, seq = ?3
  WHERE lease = ?4 AND (token, seq) < (?2, ?3)
    AND EXISTS (SELECT 1 FROM live_leases WHERE name = ?4 AND token = ?2)`;

export default {
  async fetch(request, env) {
    const { body, token, seq, lease } = await request.json();
    const { meta } = await env.DB.prepare(GUARDED_UPDATE).bind(body, token, seq, lease).run();
    return Response.json({ applied: meta.changes === 1 });
  },
};
