import { call, post } from "./call.js";
import { handOver, letGo, whileEnding } from "./ending.js";
import { FencedError } from "./errors.js";
import { Lease } from "./lease.js";
import { Change, commit } from "./writing.js";
/** Leases acquired together. Each can be written, ended and lost on its own. */
export class LeaseSet {
    token;
    /** Fires when the first of the leases is lost. */
    signal;
    #settings;
    #holds;
    #leases;
    constructor(settings, holds, member) {
        this.token = holds[0].grant.token;
        this.signal = AbortSignal.any(holds.map((hold) => hold.signal));
        this.#settings = settings;
        this.#holds = holds;
        this.#leases = new Map(holds.map((hold) => [hold.grant.lease, member(hold)]));
    }
    get(name) {
        const lease = this.#leases.get(name.normalize("NFC"));
        if (!lease)
            throw new RangeError(`"${name}" is not in this set of leases`);
        return lease;
    }
    [Symbol.iterator]() {
        return this.#leases.values();
    }
    /** Writes under several of the leases, by name, all or none, while the others are live. */
    async write(values, { delete: keys = {}, keep, then, holds = [] } = {}) {
        const [sets, deletes] = [new Map(Object.entries(values)), new Map(Object.entries(keys))];
        const changes = Array.from(new Set([...sets.keys(), ...deletes.keys()]), (name) => {
            const hold = Lease.holdOf(this.get(name));
            return new Change(hold, sets.get(name) ?? {}, { delete: deletes.get(name), keep, then });
        });
        const members = this.#holds.filter((hold) => !hold.endedAs);
        return commit(this.#settings, changes, [...members, ...Array.from(holds, Lease.holdOf)]);
    }
    /** Frees the leases still held, then throws FencedError if any had been lost. */
    async release(options = {}) {
        const live = this.#holds.filter((hold) => !hold.over);
        const { token, secret } = this.#holds[0].grant;
        const leases = live.map((hold) => hold.grant.lease);
        const outgoing = post("/v1/release", { leases, token, secret, ...handOver(options) });
        await whileEnding(live, async () => {
            if (live.length === 0)
                return;
            const { results } = (await call(this.#settings, outgoing)).body;
            for (const [index, { released, code }] of results.entries()) {
                if (released)
                    live[index]?.finish("released");
                else
                    live[index]?.lose(new FencedError(code, `"${leases[index]}" had been lost.`));
            }
        });
        const lost = Array.from(this, (lease) => lease.lost).find(Boolean);
        if (lost)
            throw lost;
    }
    [Symbol.asyncDispose]() {
        return letGo(this.#settings, this.#holds);
    }
}
