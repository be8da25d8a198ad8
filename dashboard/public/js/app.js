// Signs in, and keeps on screen the parts that the URL asks for.

import { showFenced } from "./history/fenced.js";
import { showKeys } from "./keys/keys.js";
import { showLeaseDetail } from "./leases/detail.js";
import { showLeaseList } from "./leases/list.js";
import { showStats } from "./leases/stats.js";
import { follow, followRoute, refreshAll } from "./live/follow.js";
import { closeDialogs, dropQuestions } from "./page/dialog.js";
import { byId, field, formById, h, onSubmit, render } from "./page/dom.js";
import { showFilters } from "./page/filters.js";
import { userText } from "./page/format.js";
import { onKeyDown } from "./page/keyboard.js";
import { markOpenRow } from "./page/panes.js";
import { currentRoute } from "./page/route.js";
import { showQueueDetail } from "./queues/detail.js";
import { showQueueList } from "./queues/list.js";
import { Api, messageOf } from "./server/api.js";

/** @import { Identity } from "./types.js" */

const STORED = "fencepost-session";
const signInForm = formById("sign-in");

/** @type {{api: Api, identity: Identity} | null} */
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
  const { view, lease, queue, prefix, holder, status } = currentRoute();
  const filters = { prefix, holder, status };
  if (view === "keys" && isAdmin) return { keys: () => showKeys(api, identity) };
  if (view === "fenced") return { fenced: () => showFenced(api) };
  if (view === "queues") {
    return {
      queues: () => showQueueList(api),
      ...(queue && { [`queue ${queue}`]: () => showQueueDetail(api, queue, isAdmin) }),
    };
  }
  return {
    leases: () => showStats(api),
    [`list ${JSON.stringify(filters)}`]: () => showLeaseList(api, filters),
    ...(lease && { [`lease ${lease}`]: () => showLeaseDetail(api, lease, isAdmin) }),
  };
}

function show() {
  const wanted = wantedParts();
  signInForm.hidden = session !== null;
  byId("account").hidden = session === null;
  byId("views").hidden = session === null;
  byId("to-keys").hidden = session?.identity.role !== "admin";
  for (const view of ["leases", "queues", "fenced", "keys"]) {
    byId(`${view}-view`).hidden = !(view in wanted);
    byId(`to-${view}`).ariaCurrent = view in wanted ? "page" : null;
  }
  for (const [name, stop] of running) {
    if (name in wanted) continue;
    stop();
    running.delete(name);
  }
  for (const [name, start] of Object.entries(wanted)) {
    if (!running.has(name)) running.set(name, start());
  }
  markOpenRow();
  showFilters();
  followRoute();
}

/** @param {string} reason why the person is back at the form, if not by choice */
function signOut(reason = "") {
  sessionStorage.removeItem(STORED);
  session?.api.close();
  session = null;
  follow(null);
  closeDialogs();
  render(byId("identity"));
  byId("sign-in-problem").textContent = reason;
  show();
  field(signInForm, "key").select();
  field(signInForm, "key").focus();
}

/**
 * A key's identity never changes, so a reload asks nothing and works while the server is failing.
 * @param {{key: string, identity: Identity}} stored
 */
function resume({ key, identity }) {
  session = { api: new Api(key, identity.prefixes), identity };
  const { name, role, prefixes } = identity;
  const title = prefixes.includes("") ? "Every lease" : `Leases under ${prefixes.join(", ")}`;
  render(
    byId("identity"),
    h("span", { class: "clipped", title: name }, userText(name)),
    h("span", { class: "badge", title }, role),
  );
  follow({ api: session.api, onRejected: signOut });
  show();
}

/** @param {string} key */
async function signIn(key) {
  try {
    const stored = { key, identity: await new Api(key).get("/v1/whoami") };
    sessionStorage.setItem(STORED, JSON.stringify(stored));
    signInForm.reset();
    resume(stored);
  } catch (error) {
    signOut(messageOf(error));
  }
}

onSubmit(signInForm, () => signIn(field(signInForm, "key").value.trim()));
byId("sign-out").onclick = () => signOut();
byId("refresh").onclick = refreshAll;
window.addEventListener("hashchange", () => {
  dropQuestions();
  show();
});
document.addEventListener("keydown", onKeyDown);

const stored = sessionStorage.getItem(STORED);
if (stored) resume(JSON.parse(stored));
else signOut();
