// Signs in, and keeps on screen the parts that the URL asks for.

import { Api, messageOf } from "./api.js";
import { byId, field, formById, h, onSubmit, render } from "./dom.js";
import { feedEvents, refreshAll } from "./feed.js";
import { clipped } from "./format.js";
import { onKeyDown } from "./keyboard.js";
import { showKeys } from "./keys.js";
import { showLeaseDetail } from "./lease-detail.js";
import { markOpenLease, showLeaseList } from "./lease-list.js";
import { currentRoute } from "./route.js";
import { showStats } from "./stats.js";

const STORED_KEY = "fencepost-key";
const signInForm = formById("sign-in");

/** @type {{api: Api, identity: import("./types.js").Identity} | null} */
let session = null;

/**
 * The parts on screen, each with the function that stops it and clears it away.
 * @type {Map<string, () => void>}
 */
const running = new Map();

/**
 * The parts that should be on screen, named so that a change of what one shows restarts it.
 * @returns {Record<string, () => () => void>}
 */
function wantedParts() {
  if (!session) return {};
  const { api, identity } = session;
  const isAdmin = identity.role === "admin";
  const { view, lease, ...filters } = currentRoute();
  if (view === "keys" && isAdmin) return { keys: () => showKeys(api, identity) };
  return {
    stats: () => showStats(api),
    [`list ${JSON.stringify(filters)}`]: () => showLeaseList(api, filters),
    ...(lease && { [`lease ${lease}`]: () => showLeaseDetail(api, lease, isAdmin) }),
  };
}

function show() {
  const wanted = wantedParts();
  signInForm.hidden = session !== null;
  byId("account").hidden = session === null;
  byId("views").hidden = session?.identity.role !== "admin";
  byId("leases-view").hidden = !wanted.stats;
  byId("keys-view").hidden = !wanted.keys;
  byId("to-leases").ariaCurrent = wanted.stats ? "page" : null;
  byId("to-keys").ariaCurrent = wanted.keys ? "page" : null;
  for (const [name, stop] of running) {
    if (name in wanted) continue;
    stop();
    running.delete(name);
  }
  for (const [name, start] of Object.entries(wanted)) {
    if (!running.has(name)) running.set(name, start());
  }
  markOpenLease();
}

/** @param {string} reason why the person is back at the form, if not by choice */
function askForKey(reason) {
  session = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  render(byId("identity"));
  byId("sign-in-problem").textContent = reason;
  show();
  field(signInForm, "key").focus();
}

function signOut(reason = "") {
  sessionStorage.removeItem(STORED_KEY);
  askForKey(reason);
}

/** @param {string} key */
async function signIn(key) {
  try {
    const api = new Api(key);
    session = { api, identity: await api.get("/v1/whoami") };
  } catch (error) {
    field(signInForm, "key").value = key;
    signOut(messageOf(error));
    field(signInForm, "key").select();
    return;
  }
  sessionStorage.setItem(STORED_KEY, key);
  signInForm.reset();
  const { name, role, prefixes } = session.identity;
  const title = prefixes.includes("") ? "Every lease" : `Leases under ${prefixes.join(", ")}`;
  render(byId("identity"), clipped(name), h("span", { class: "badge", title }, role));
  show();
}

onSubmit(signInForm, () => signIn(field(signInForm, "key").value.trim()));
byId("sign-out").onclick = () => signOut();
byId("refresh").onclick = refreshAll;
window.addEventListener("hashchange", show);
document.addEventListener("keydown", onKeyDown);
feedEvents.addEventListener("rejected", (event) =>
  signOut(/** @type {CustomEvent} */ (event).detail),
);

const stored = sessionStorage.getItem(STORED_KEY);
if (stored) signIn(stored);
else askForKey("");
