// The command line gives text that cannot be an id, such as a path, an id made of its end and a
// digest. This is the same rule, so that the task can be found by that text.

const NAME_BYTES = 512;
const KEPT_BYTES = 40;
const DIGEST_BYTES = 10;

const utf8 = new TextEncoder();

/** @param {string} text */
async function derivedId(text) {
  const end = [...text].slice(-KEPT_BYTES);
  while (utf8.encode(end.join("")).length > KEPT_BYTES) end.shift();
  const plain = end.join("").replace(/[^A-Za-z0-9.-]/gu, "_");
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", utf8.encode(text)));
  const hex = [...digest.slice(0, DIGEST_BYTES)].map((byte) => byte.toString(16).padStart(2, "0"));
  return `${plain.replace(/^[_.-]+/, "")}~${hex.join("")}`;
}

/**
 * The ids that a person may mean by some text, which may have the queue's name in front.
 * @param {string} queue
 * @param {string} text
 */
export async function idsFor(queue, text) {
  const ids = [];
  for (const one of text.startsWith(queue) ? [text.slice(queue.length), text] : [text]) {
    const canBeId = /^[^/\p{Cc}]+$/u.test(one) && utf8.encode(queue + one).length <= NAME_BYTES;
    if (canBeId) ids.push(one);
    // Browsers compute no digest for a page that came over plain HTTP from another machine.
    else if (isSecureContext) ids.push(await derivedId(one));
  }
  return ids.filter((id) => utf8.encode(queue + id).length <= NAME_BYTES);
}
