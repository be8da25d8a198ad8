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
  "forbidden ttl_ms": "The new key would outlive yours. Choose an earlier expiry.",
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

/** @param {{code: string, detail: string, field?: string, min?: number, max?: number, unit?: string}} refusal */
export function wordsFor({ code, detail, field = "", min, max, unit }) {
  const known = WORDING[`${code} ${field}`] ?? WORDING[code];
  if (known) return known;
  const [label, most] = [FIELDS[field], max?.toLocaleString("en")];
  if (field === "prefixes" && most && unit !== "bytes") {
    const limit = unit === "items" ? most : `${most} bytes in all`;
    return `There are too many prefixes: a key takes ${limit}.`;
  }
  if (!label) return detail;
  if (unit === "bytes" && most) return `${label} is too long: the limit is ${most} bytes.`;
  if (unit === "bytes" && min) return `${label} must not be empty.`;
  return `${label} is not valid: ${detail}`;
}
