/**
 * While a queue has a backlog, a worker's endings travel with its next claim, in one batch.
 *
 * The batch is tried once, and only its successes count. Every other request in it is then sent
 * alone, unchanged, so the usual rules of resending and waiting apply. A worker has one claim out
 * at a time, whose secret it keeps until that is granted, so no copy of a batch strands a task.
 */
import type { Answer, Outgoing } from "./exchange.js";
import type { Settings } from "./settings.js";
type Carried = Answer<unknown> | undefined;
export declare class Carrier {
    #private;
    /** Called when an ending starts to wait for the next claim. */
    onFreeSlot: () => void;
    /** Whose endings wait for the next claim, or have been carried out. They need no slot. */
    readonly aboard: WeakSet<object>;
    constructor(settings: Settings);
    /** The caller promises to claim as soon as a request waits, or else to close. */
    open(): void;
    /** From now on every request goes alone, and so do those that wait. */
    close(): void;
    ending(owner: object, outgoing: Outgoing): Promise<Carried>;
    claim(outgoing: Outgoing): Promise<Carried>;
}
export {};
