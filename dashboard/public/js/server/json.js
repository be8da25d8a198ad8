const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]/g;
const USERS_JSON = new Set(['"value"', '"meta"', '"payload"']);

/**
 * Parses an answer, but leaves each `value`, `meta` and `payload` as its source text. `JSON.parse`
 * alone would round big integers, turn `1.0` into `1` and reorder keys.
 * @param {string} text
 * @returns {any}
 */
export function parseAnswer(text) {
  let rewritten = "";
  let copiedTo = 0;
  let previous = "";
  let inside = false;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(TOKENS)) {
    if (!inside) {
      if (token === ":" && USERS_JSON.has(previous)) {
        rewritten += text.slice(copiedTo, index + 1);
        copiedTo = index + 1;
        inside = true;
      }
    } else if (depth === 0 && (token === "," || token === "}")) {
      rewritten += JSON.stringify(text.slice(copiedTo, index).trim());
      copiedTo = index;
      inside = false;
    } else if (token === "{" || token === "[") {
      depth += 1;
    } else if (token === "}" || token === "]") {
      depth -= 1;
    }
    previous = token;
  }
  return JSON.parse(rewritten + text.slice(copiedTo));
}
