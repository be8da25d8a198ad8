/** JSON that loses nothing: integers of any size, and the exact text of a stored value. */
const STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]/g;
const MAY_BE_TOO_BIG = /\d{16}/;
/** JSON text to be stored exactly as it is, such as an entry's `raw`. */
export class RawJson {
    text;
    constructor(text) {
        JSON.parse(text);
        this.text = text;
    }
}
/** Compact JSON. What JSON.stringify would quietly turn into null or {} is an error. */
export function encode(value) {
    if (value instanceof RawJson)
        return value.text;
    if (typeof value === "bigint")
        return value.toString();
    if (value === null || ["string", "boolean"].includes(typeof value) || Number.isFinite(value)) {
        return JSON.stringify(value);
    }
    if (Array.isArray(value))
        return `[${Array.from(value, (item) => encode(item)).join(",")}]`;
    if (typeof value === "object" && "toJSON" in value && typeof value.toJSON === "function") {
        return encode(value.toJSON());
    }
    const kind = Object.prototype.toString.call(value);
    if (kind !== "[object Object]") {
        throw new TypeError(`JSON cannot hold ${typeof value === "number" ? value : kind}`);
    }
    const members = Object.entries(value).filter(([, item]) => item !== undefined);
    return `{${members.map(([key, item]) => `${JSON.stringify(key)}:${encode(item)}`).join(",")}}`;
}
/** As JSON.parse, but an integer that a number cannot hold exactly becomes a bigint. */
export function decode(text) {
    const value = JSON.parse(text);
    if (!MAY_BE_TOO_BIG.test(text))
        return value;
    if (Array.isArray(value))
        return rawItems(text).map(decode);
    if (typeof value === "object") {
        return Object.fromEntries([...rawMembers(text)].map(([key, raw]) => [key, decode(raw)]));
    }
    return /^\s*-?\d+\s*$/.test(text) && !Number.isSafeInteger(value) ? BigInt(text) : value;
}
/** The exact text of each item of a valid JSON array, or of each key and value of an object. */
export function rawItems(text) {
    const items = [];
    let depth = 0;
    let start = 0;
    for (const { 0: token, index } of text.matchAll(STRING_OR_PUNCTUATION)) {
        if (token === "[" || token === "{") {
            if (++depth === 1)
                start = index + 1;
        }
        else if (!token.startsWith('"')) {
            if (depth === 1) {
                items.push(text.slice(start, index).trim());
                start = index + 1;
            }
            if (token === "]" || token === "}")
                depth--;
        }
    }
    return items.filter((item) => item !== "");
}
/** The exact text of each member of a valid JSON object. */
export function rawMembers(text) {
    const members = new Map();
    let key = "";
    for (const [index, item] of rawItems(text).entries()) {
        if (index % 2 === 0)
            key = JSON.parse(item);
        else
            members.set(key, item);
    }
    return members;
}
