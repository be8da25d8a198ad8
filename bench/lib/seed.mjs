// Fills the tables by SQL, with rows like those the API writes: a million requests would take too long.

import { HOUR_MS, PREFIX } from "./servers.mjs";

export const SEEDED = `${PREFIX}seeded/`;
/** The lease that has all the seeded keys and half the seeded events. */
export const CROWDED = `${PREFIX}crowded`;

const STEP = 100_000;
const NUMBERS = `WITH RECURSIVE numbers (n) AS (
  SELECT CAST(?1 AS INTEGER) UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ?2)`;
const NAME = `printf('${SEEDED}%07d', n)`;
const HASH = "printf('%024d', n)";
const SORTED_BASE64 = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";

/**
 * SQL for hashes that rise with `n` and cover the whole range, so that new grants land among them.
 * @param {number} size
 */
function spreadHash(size) {
  const place = `((n + 1) * ${2 ** 24 - 1} / ${size})`;
  const digits = [18, 12, 6, 0].map(
    (bits) => `substr('${SORTED_BASE64}', (${place} >> ${bits}) % 64 + 1, 1)`,
  );
  return `${digits.join(" || ")} || printf('%020d', n)`;
}

/** @param {number} size */
const inserts = (size) => [
  `INSERT INTO leases (name, token, secret_hash, holder, principal, ttl_ms, acquired_at, expires_at, ended)
   SELECT ${NAME}, n + 1, ${HASH}, 'seed', 'root', ${HOUR_MS}, ?3, ?3 + ${HOUR_MS}, iif(n % 2, 'released', NULL)`,
  `INSERT INTO grants (secret_hash, lease, token, holder, request, acquired_at, nonce)
   SELECT ${spreadHash(size)}, ${NAME}, n + 1, 'seed', ${HASH}, ?3, n`,
  `INSERT INTO state (lease, key, token, seq, digest, nonce, holder, written_at, value)
   SELECT '${CROWDED}', printf('key-%07d', n), 1, 1, ${HASH}, n, 'seed', ?3, printf('"%064d"', n)`,
  `INSERT INTO events (nonce, at, type, lease, token, holder, principal)
   SELECT n, ?3, 'released', iif(n % 2, ${NAME}, '${CROWDED}'), n + 1, 'seed', 'root'`,
];

/** @param {number} index */
export const padded = (index) => String(index).padStart(7, "0");

/**
 * Adds so many leases (the even ones held, the odd ones released), grants, keys and events.
 * @param {{sql(sql: string, params?: unknown[]): Promise<unknown>}} server
 * @param {number} size
 */
export async function seed(server, size) {
  for (const insert of inserts(size)) {
    for (let from = 0; from < size; from += STEP) {
      const range = [from, Math.min(size, from + STEP)];
      await server.sql(`${NUMBERS} ${insert} FROM numbers`, [...range, Date.now()]);
    }
  }
}
