// What is on screen lives in the URL's fragment, so it can be shared and survives a reload.

/** Each field, with those whose change makes it meaningless. */
const FIELDS = /** @type {const} */ ({
  view: [],
  prefix: [],
  holder: [],
  status: [],
  page: ["view", "prefix", "holder", "status"],
  lease: [],
  key: ["lease"],
  kept: ["lease", "key"],
  key_page: ["lease", "key", "kept"],
  queue: [],
  task: ["queue"],
  task_status: ["queue"],
  task_page: ["queue", "task", "task_status"],
});
const NAMES = /** @type {(keyof Route)[]} */ (Object.keys(FIELDS));

/** @typedef {Record<keyof typeof FIELDS, string>} Route */

/**
 * Text as the server keeps names, so that it can be compared with theirs.
 * @param {string} text
 */
const asName = (text) => text.trim().normalize();

export function currentRoute() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const entries = NAMES.map((name) => [name, asName(fields.get(name) ?? "")]);
  return /** @type {Route} */ (Object.fromEntries(entries));
}

/** @param {Partial<Route>} changes */
export function linkTo(changes) {
  const current = currentRoute();
  const isChanged = (/** @type {keyof Route} */ name) =>
    asName(changes[name] ?? current[name]) !== current[name];
  const fields = NAMES.map((name) => [
    name,
    asName(changes[name] ?? (FIELDS[name].some(isChanged) ? "" : current[name])),
  ]);
  return `#${new URLSearchParams(fields.filter(([, value]) => value))}`;
}

/**
 * A link that leaves this view for a lease.
 * @param {string} lease
 */
export const linkToLease = (lease) => `#${new URLSearchParams({ lease })}`;

/**
 * A link that leaves this view for a queue.
 * @param {string} queue
 */
export const linkToQueue = (queue) => `#${new URLSearchParams({ view: "queues", queue })}`;

/** @param {Partial<Route>} changes */
export function go(changes) {
  location.hash = linkTo(changes);
}
