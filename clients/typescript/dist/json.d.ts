/** JSON that loses nothing: numbers of any size, and the exact text of a stored value. */
/** JSON text to be stored exactly as it is. A number too long or large for `number` reads as one. */
export declare class RawJson {
    readonly text: string;
    constructor(text: string);
    toString(): string;
    /** As with a bigint, arithmetic and JSON.stringify fail, where they would give another value. */
    valueOf(): never;
    toJSON(): never;
}
/** Compact JSON. What JSON.stringify would quietly turn into null or {} is an error. */
export declare function encode(value: unknown): string;
/** As JSON.parse, but what a `number` would change is a bigint if it is all digits, or RawJson. */
export declare function decode(text: string): unknown;
/** The exact text of each item of a valid JSON array, or of each key and value of an object. */
export declare function rawItems(text: string): string[];
/** The exact text of each member of a valid JSON object. */
export declare function rawMembers(text: string): Map<string, string>;
