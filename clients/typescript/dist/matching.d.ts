/** Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two. */
export type Fields = Record<string, unknown>;
/** `op` is a key of `MARKS`. */
export declare function belongs(op: string, asked: Fields, status: unknown, answer: Fields): boolean;
