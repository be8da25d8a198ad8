/** JSON that loses nothing: numbers of any size, and the exact text of a stored value. */

const STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]/g;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

/** JSON text to be stored exactly as it is. A number too long or large for `number` reads as one. */
export class RawJson {
  readonly text: string;

  constructor(text: string) {
    JSON.parse(text);
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  /** As with a bigint, arithmetic and JSON.stringify fail, where they would give another value. */
  valueOf(): never {
    throw new TypeError(`${this.text.slice(0, 40)} is exact JSON text. Use its \`text\`.`);
  }

  toJSON(): never {
    return this.valueOf();
  }
}

/** Compact JSON. What JSON.stringify would quietly turn into null or {} is an error. */
export function encode(value: unknown): string {
  if (value instanceof RawJson) {
    // Half of a surrogate pair has no UTF-8, so it is escaped.
    return value.text.replace(/\p{Surrogate}/gu, (half) => JSON.stringify(half).slice(1, -1));
  }
  if (typeof value === "bigint") return value.toString();
  // Written as digits, it would be read as an exact integer, and often as another one.
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) return Number(value).toExponential();
  if (value === null || ["string", "boolean"].includes(typeof value) || Number.isFinite(value)) {
    return JSON.stringify(value);
  }
  if (Array.isArray(value)) return `[${Array.from(value, (item) => encode(item)).join(",")}]`;
  if (value instanceof Date && Number.isNaN(value.getTime())) refuse("an invalid Date");
  if (typeof value === "object" && "toJSON" in value && typeof value.toJSON === "function") {
    return encode(value.toJSON());
  }
  const kind = Object.prototype.toString.call(value);
  if (kind !== "[object Object]") refuse(typeof value === "number" ? value : kind);
  const fields = { ...(value as object) };
  if (Object.getOwnPropertySymbols(fields).length > 0) refuse("a key that is a symbol");
  const members = Object.entries(fields);
  const isInstance = Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype);
  if (isInstance && members.length === 0) refuse("an instance of a class with no public fields");
  const present = members.filter(([, item]) => item !== undefined);
  return `{${present.map(([key, item]) => `${JSON.stringify(key)}:${encode(item)}`).join(",")}}`;
}

function refuse(what: unknown): never {
  throw new TypeError(`JSON cannot hold ${what}`);
}

/** As JSON.parse, but what a `number` would change is a bigint if it is all digits, or RawJson. */
export function decode(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const tokens = Array.from(text.matchAll(STRING_OR_NUMBER));
  if (tokens.every(([, digits]) => !digits || fitsNumber(digits))) return value;
  if (Array.isArray(value)) return rawItems(text).map(decode);
  if (typeof value === "object") {
    return Object.fromEntries([...rawMembers(text)].map(([key, raw]) => [key, decode(raw)]));
  }
  return /[.eE]/.test(text) ? new RawJson(text.trim()) : BigInt(text);
}

/** Programs print a double in its shortest form, or with 17 digits. */
function fitsNumber(text: string): boolean {
  const value = Number(text);
  if (!/[.eE]/.test(text)) return Number.isSafeInteger(value);
  const significant = (number: string) => number.replace(/e.*|\D/gi, "").replace(/^0+/, "");
  const digits = significant(text);
  const same = (form: string) =>
    form.padEnd(digits.length, "0") === digits.padEnd(form.length, "0");
  const forms = [String(value), value.toPrecision(17)].map(significant);
  return Number.isFinite(value) && forms.some(same);
}

/** The exact text of each item of a valid JSON array, or of each key and value of an object. */
export function rawItems(text: string): string[] {
  const items: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of text.matchAll(STRING_OR_PUNCTUATION)) {
    if (token === "[" || token === "{") {
      if (++depth === 1) start = index + 1;
    } else if (!token.startsWith('"')) {
      if (depth === 1) {
        items.push(text.slice(start, index).trim());
        start = index + 1;
      }
      if (token === "]" || token === "}") depth--;
    }
  }
  return items.filter((item) => item !== "");
}

/** The exact text of each member of a valid JSON object. */
export function rawMembers(text: string): Map<string, string> {
  const members = new Map<string, string>();
  let key = "";
  for (const [index, item] of rawItems(text).entries()) {
    if (index % 2 === 0) key = JSON.parse(item);
    else members.set(key, item);
  }
  return members;
}
