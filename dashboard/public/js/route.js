// What is on screen lives in the URL's fragment, so it can be shared and survives a reload.

/** @typedef {{view: string, prefix: string, holder: string, status: string, lease: string}} Route */

/** @returns {Route} */
export function currentRoute() {
  const fields = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const { view = "", prefix = "", holder = "", status = "", lease = "" } = fields;
  return { view, prefix, holder, status, lease };
}

/** @param {Partial<Route>} changes */
export function linkTo(changes) {
  const fields = Object.entries({ ...currentRoute(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(fields)}`;
}

/** @param {Partial<Route>} changes */
export function go(changes) {
  location.hash = linkTo(changes);
}
