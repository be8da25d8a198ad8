/** How long the service may be asked to hold a call, given what a gateway has let through. */
export declare class Gateway {
    #private;
    get longestWaitMs(): number;
    /** Notes that a held call was ended after `ms`, and not by the service. */
    cutAfter(ms: number): void;
}
