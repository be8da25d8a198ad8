// The server's refusals speak to a program, of routes and fields. These words are for an operator.

/** @type {Record<string, string>} by code, or by code and field */
const WORDING = {
  unauthorized: "The server does not accept this key: it is mistyped, expired or deleted.",
  unavailable: "The server cannot reach its database.",
  quota_exceeded: "The database is full, or has used up its plan's rows for the day.",
  rate_limited: "This key is sending too many requests.",
  not_found: "Nothing was changed: it no longer exists.",
  restoring: "Nothing was changed: a backup is being restored here. Try again when that is done.",
  moved: "Nothing was changed: these names have been moved to another server.",
  unknown_token: "Nothing was changed: this grant is no longer on record.",
  stale_token: "Nothing was changed: the lease has been granted again since you asked.",
  not_completed: "Nothing was changed: this lease is no longer completed.",
  lease_expired: "Nothing was changed: this grant had already expired.",
  lease_released: "Nothing was changed: this grant had already been released.",
  lease_revoked: "Nothing was changed: this grant had already been revoked.",
  lease_completed: "Nothing was changed: this lease had already been completed.",
  cursor_gone: "The history has been trimmed or restored since it was read. Press Refresh.",
  "invalid_request after": "The address names a page that this list does not have.",
};

/** @type {Record<string, string>} what the page calls each field that a person can fill in */
const FIELDS = {
  holder: "The holder",
  id: "The task's id",
  key: "The key",
  lease: "The name",
  name: "The name",
  prefix: "The start of the name",
  prefixes: "A prefix",
  queue: "The queue's name",
  reason: "The reason",
  reserve_for: "The holder to hand over to",
  status: "The status",
};

/** @param {{code: string, detail: string, field?: string}} refusal */
export function wordsFor({ code, detail, field = "" }) {
  const known = WORDING[`${code} ${field}`] ?? WORDING[code];
  if (known) return known;
  if (code === "forbidden" && detail.includes("`ttl_ms`")) {
    return "The new key would outlive yours. Choose an earlier expiry.";
  }
  if (field === "prefixes" && / (items|in all)\b/.test(detail)) {
    return "There are too many prefixes: a key takes 16, of 2,048 bytes in all.";
  }
  // A refusal of a field starts with that field's name.
  const label = FIELDS[field];
  return label ? detail.replace(`\`${field}\``, label) : detail;
}
