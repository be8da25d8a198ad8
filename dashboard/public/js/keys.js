import { messageOf } from "./api.js";
import { confirmAction, openDialog } from "./dialog.js";
import { button, byId, field, formById, h, onSubmit, render, row, table } from "./dom.js";
import { Feed } from "./feed.js";
import { clipped, instant, note, problem, userText, userTexts } from "./format.js";
import { Pager } from "./pager.js";

/** @import { Api } from "./api.js" */
/** @import { Identity, Key } from "./types.js" */

const PAGE = 50;
const PAUSE_MS = 30_000;

/**
 * @param {Api} api
 * @param {Key} key
 */
function keyRow(api, { id, name, role, prefixes, created_at, created_by, expires_at }) {
  const askToDelete = () =>
    confirmAction({
      verb: "Delete",
      title: "Delete this key?",
      words: [userText(name), " fails from its next request. Keys that it made go on working."],
      run: () => api.delete(`/v1/keys/${encodeURIComponent(id)}`),
      done: ["Deleted ", userText(name), "."],
    });
  return row(
    id,
    clipped(name),
    role,
    prefixes.includes("") ? "every lease" : userTexts(prefixes),
    [instant(created_at), h("span", { class: "muted" }, " by ", userText(created_by))],
    expires_at === null ? "never" : instant(expires_at),
    button("Delete…", askToDelete, { "aria-label": `Delete ${name}` }),
  );
}

/** @param {{name: string, key: string}} made */
function revealOnce({ name, key }) {
  const secret = h("input", { readonly: true, value: key, "aria-label": "The new key" });
  const copy = button("Copy", async () => {
    secret.select();
    try {
      await navigator.clipboard.writeText(key);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected: copy it by hand";
    }
  });
  const done = button("Done", () => dialog.close(), { class: "primary" });
  const words = h("p", {}, "Copy the key for ", userText(name), " now. It is not shown again.");
  const choices = h("div", { class: "choices" }, copy, done);
  const dialog = openDialog("Key created", h("div", {}, words, secret, choices));
  secret.select();
}

/**
 * @param {Api} api
 * @param {Identity} identity
 * @param {() => void} onCreated
 */
function wireNewKeyForm(api, identity, onCreated) {
  const form = formById("new-key");
  const everyLease = field(form, "every-lease");
  const prefixes = field(form, "prefixes");
  const reset = () => {
    form.reset();
    prefixes.disabled = false;
    byId("new-key-problem").textContent = "";
  };
  reset();
  everyLease.onchange = () => {
    prefixes.disabled = everyLease.checked;
  };
  onSubmit(form, async () => {
    // A blank line would be the empty prefix, which covers everything.
    const typed = prefixes.value.split("\n").map((line) => line.trim());
    try {
      const made = await api.post("/v1/keys", {
        name: field(form, "name").value.trim(),
        role: field(form, "role").value,
        prefixes: everyLease.checked ? identity.prefixes : typed.filter(Boolean),
        ttl_ms: Number(field(form, "ttl_ms").value) || null,
      });
      reset();
      revealOnce(made);
      onCreated();
    } catch (error) {
      byId("new-key-problem").textContent = messageOf(error);
    }
  });
}

/**
 * Lists, makes and deletes scoped keys.
 * @param {Api} api
 * @param {Identity} identity
 */
export function showKeys(api, identity) {
  const root = byId("keys");
  const pager = new Pager(() => feed.refresh());
  const feed = new Feed(
    async (signal) => {
      /** @type {{keys: Key[], next: string | null}} */
      const { keys, next } = await api.get("/v1/keys", { limit: PAGE, after: pager.after }, signal);
      const rows = keys.map((key) => keyRow(api, key));
      const columns = ["Name", "Role", "Prefixes", "Created", "Expires", "Action"];
      const empty = note("No scoped keys here. Give each agent its own.");
      render(root, rows.length ? table(columns, rows) : empty, pager.controls("keys", next));
      return PAUSE_MS;
    },
    (message) => render(root, problem(message)),
  );
  wireNewKeyForm(api, identity, () => feed.refresh());
  return () => {
    feed.stop();
    render(root);
  };
}
