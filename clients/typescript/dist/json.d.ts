/** JSON that loses nothing: integers of any size, and the exact text of a stored value. */
/** JSON text to be stored exactly as it is, such as an entry's `raw`. */
export declare class RawJson {
    readonly text: string;
    constructor(text: string);
}
/** Compact JSON. What JSON.stringify would quietly turn into null or {} is an error. */
export declare function encode(value: unknown): string;
/** As JSON.parse, but an integer that a number cannot hold exactly becomes a bigint. */
export declare function decode(text: string): unknown;
/** The exact text of each item of a valid JSON array, or of each key and value of an object. */
export declare function rawItems(text: string): string[];
/** The exact text of each member of a valid JSON object. */
export declare function rawMembers(text: string): Map<string, string>;
