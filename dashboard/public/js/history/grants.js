/** @import { Lease, LeaseEvent, Overlap } from "../types.js" */

/**
 * @typedef {object} Grant
 * @property {number} token
 * @property {string} holder
 * @property {number | null} from null if it began before the events at hand
 * @property {number | null} to null if the events at hand do not show it being held
 * @property {string} status
 * @property {LeaseEvent[]} writes
 * @property {LeaseEvent[]} fenced
 */

const ENDINGS = new Set(["released", "completed", "revoked", "expired", "failed", "suspended"]);

/**
 * Whether an event can change who holds a name that starts so. One on a directory above counts,
 * since that is where a change to many of a queue's tasks is recorded.
 * @param {string} prefix
 * @param {LeaseEvent} event
 */
export const changesGrantsUnder = (prefix, { type, lease }) =>
  type !== "written" &&
  type !== "fenced" &&
  (lease.startsWith(prefix) || (lease.endsWith("/") && prefix.startsWith(lease)));

/**
 * The database's time when a live grant was read.
 * @param {{expires_at: number, remaining_ms: number}} grant
 */
const readAt = (grant) => grant.expires_at - grant.remaining_ms;

/**
 * Works out who held a lease when, in order of token.
 * @param {LeaseEvent[]} events oldest first
 * @param {Lease | null} lease read a moment before or after the events
 * @param {Overlap | null} sharing its shared grants, read with it
 */
export function grantsOf(events, lease, sharing) {
  /** @type {Map<number, Grant>} */
  const grants = new Map();
  const grantOf = (/** @type {{token: number, holder: string}} */ { token, holder }) => {
    const known = grants.get(token);
    if (known) return known;
    /** @type {Grant} */
    const grant = { token, holder, from: null, to: null, status: "held", writes: [], fenced: [] };
    grants.set(token, grant);
    return grant;
  };

  for (const event of events) {
    if (event.type === "acquired") {
      Object.assign(grantOf(event), { from: event.at, to: event.at });
    } else if (event.type === "written") {
      Object.assign(grantOf(event), { to: event.at }).writes.push(event);
    } else if (event.type === "fenced") {
      grantOf(event).fenced.push(event);
    } else if (ENDINGS.has(event.type)) {
      // An expiry can be recorded long after the deadline that ended the grant.
      const to = event.type === "expired" ? (event.expires_at ?? event.at) : event.at;
      Object.assign(grantOf(event), { to, status: event.type });
    }
  }

  if (lease && (lease.status === "held" || lease.status === "expired")) {
    const latest = grantOf(lease);
    latest.from = lease.acquired_at;
    if (latest.status === "held") {
      latest.status = lease.status;
      latest.to = Math.max(
        latest.to ?? 0,
        lease.status === "held" ? readAt(lease) : lease.expires_at,
      );
    }
  }
  if (sharing) {
    for (const shared of sharing.holders) grantOf(shared).to = readAt(shared);
    // An ending may be recorded late, or on the queue's name.
    const live = [...sharing.holders, ...(lease?.status === "held" ? [lease] : [])];
    for (const grant of grants.values()) {
      const isLive = sharing.more || live.some(({ token }) => token === grant.token);
      if (grant.status === "held" && !isLive) grant.status = "ended";
    }
  }
  return [...grants.values()].sort((a, b) => a.token - b.token);
}
