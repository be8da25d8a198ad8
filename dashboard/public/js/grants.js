/** @import { Lease, LeaseEvent } from "./types.js" */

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

const ENDINGS = new Set(["released", "completed", "revoked", "expired"]);

/**
 * Whether an event can change who holds its lease.
 * @param {LeaseEvent} event
 */
export const changesGrant = ({ type }) => type !== "written" && type !== "fenced";

/**
 * The database's time when a held lease was read.
 * @param {Lease} lease
 */
const readAt = (lease) => lease.expires_at - lease.remaining_ms;

/**
 * Works out who held a lease when, in order of token.
 * @param {LeaseEvent[]} events oldest first
 * @param {Lease | null} lease read a moment before or after the events
 */
export function grantsOf(events, lease) {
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
  return [...grants.values()].sort((a, b) => a.token - b.token);
}
