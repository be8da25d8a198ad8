import { Feed } from "../live/feed.js";
import { refreshAll } from "../live/follow.js";
import { ROWS_AN_ITEM } from "../live/pace.js";
import { confirmAction, openDialog } from "../page/dialog.js";
import { button, byId, field, formById, h, onSubmit, render, row, table } from "../page/dom.js";
import { instant, note, userText, userTexts, wrapped } from "../page/format.js";
import { Pager } from "../page/pager.js";
import { messageOf } from "../server/api.js";

/** @import { Api } from "../server/api.js" */
/** @import { Identity, Key } from "../types.js" */

const PAGE = 50;
const QUOTED_OR_BARE = /"([^\n]*?)"(?=\s*(?:,|$))|[^,\s][^,\n]*/gm;

/**
 * Commas and lines separate prefixes, and quotes keep a comma inside one. The empty prefix, which
 * covers everything, is never among them.
 * @param {string} text
 */
const parsePrefixes = (text) =>
  [...text.matchAll(QUOTED_OR_BARE)].map(([bare, quoted]) => quoted ?? bare.trim()).filter(Boolean);

/** @param {string[]} prefixes */
const scopeOf = (prefixes) => (prefixes.includes("") ? ["every lease"] : userTexts(prefixes));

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
      async run() {
        await api.delete(`/v1/keys/${encodeURIComponent(id)}`);
        return ["Deleted ", userText(name), "."];
      },
    });
  return row(
    id,
    wrapped(name),
    role,
    scopeOf(prefixes),
    [instant(created_at), h("span", { class: "muted" }, " by ", userText(created_by))],
    expires_at === null ? "never" : instant(expires_at),
    button("Delete…", askToDelete, { "aria-label": `Delete ${name}` }),
  );
}

/** @param {Key & {key: string}} made */
function revealOnce({ name, key, prefixes }) {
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
  const scope = h("p", {}, "It reaches ", scopeOf(prefixes), ".");
  const choices = h("div", { class: "choices" }, copy, done);
  const dialog = openDialog("Key created", h("div", {}, words, secret, scope, choices));
  secret.select();
}

/**
 * @param {Api} api
 * @param {Identity} identity
 */
function wireNewKeyForm(api, identity) {
  const form = formById("new-key");
  const everyLease = field(form, "every-lease");
  const prefixes = field(form, "prefixes");
  const scope = () => (everyLease.checked ? identity.prefixes : parsePrefixes(prefixes.value));
  const showScope = () => {
    prefixes.disabled = everyLease.checked;
    render(byId("new-key-scope"), scope().length > 0 && ["It will reach ", ...scopeOf(scope())]);
  };
  const reset = () => {
    form.reset();
    showScope();
    byId("new-key-problem").textContent = "";
  };
  reset();
  form.oninput = showScope;
  onSubmit(form, async () => {
    try {
      if (scope().length === 0) throw new Error("Give at least one prefix, or choose every lease.");
      const made = await api.post("/v1/keys", {
        name: field(form, "name").value.trim(),
        role: field(form, "role").value,
        prefixes: scope(),
        ttl_ms: Number(field(form, "ttl_ms").value) || null,
      });
      reset();
      revealOnce(made);
      refreshAll();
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
  const pager = new Pager("page");
  const feed = new Feed({
    id: "keys",
    route: ["page"],
    isPolled: true,
    concerns: () => false,
    async load({ signal }) {
      /** @type {{keys: Key[], next: string | null}} */
      const { keys, next } = await api.get("/v1/keys", { limit: PAGE, after: pager.after }, signal);
      const rows = keys.map((key) => keyRow(api, key));
      const columns = ["Name", "Role", "Prefixes", "Created", "Expires", "Action"];
      const empty = note("No scoped keys here. Give each agent its own.");
      render(
        byId("keys"),
        rows.length ? table(columns, rows) : empty,
        pager.controls("keys", next),
      );
      return { rows: ROWS_AN_ITEM * (1 + keys.length) };
    },
  });
  wireNewKeyForm(api, identity);
  return () => feed.stop();
}
