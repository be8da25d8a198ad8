/**
 * Workers share numbered partitions evenly, with nothing but leases.
 *
 * Each worker holds a shared grant on the group's `workers`, and a lease for each partition that it
 * owns. All of them work out the same shares from the same reads, so none has to lead. A wrong share
 * costs only time, since a partition's lease still has one holder.
 */
import { CompletedError, FencedError, HeldError, UnavailableError } from "./errors.js";
import { beforeTermination } from "./termination.js";
import { sleep } from "./time.js";
import { DEFAULT_TTL_MS, MAX_PAGE } from "./wire.js";
const MOST = MAX_PAGE;
const LEASES_A_REQUEST = 256;
/**
 * Calls `handler` for each partition that this worker owns. A handler's signal fires when its
 * partition must move or is lost. Returns when stopped, or once every partition is completed.
 */
export async function sharePartitions(client, group, count, handler, { ttlMs = DEFAULT_TTL_MS, signal: given, onError = console.error } = {}) {
    if (!group.endsWith("/"))
        throw new RangeError(`group must end in a slash: pass "${group}/"`);
    if (!(Number.isInteger(count) && count >= 1 && count <= MOST)) {
        throw new RangeError(`count must be a whole number from 1 to ${MOST}, not ${count}`);
    }
    if (typeof handler !== "function")
        throw new TypeError("The handler must be a function.");
    const prefix = group.normalize();
    const holder = `${client.holder}-${crypto.randomUUID().slice(0, 6)}`.normalize();
    const options = { holder, ttlMs, waitMs: 0 };
    const join = () => client.lease(`${prefix}workers`, { ...options, mode: "shared" });
    const owned = new Map();
    /** A refused request is split, so that one partition in the way does not hold up the rest. */
    async function acquire(numbers) {
        try {
            const names = numbers.map((number) => prefix + number);
            const leases = await client.leaseAll(names, options);
            for (const number of numbers)
                own(number, leases.get(prefix + number));
        }
        catch (error) {
            if (!(error instanceof HeldError || error instanceof CompletedError))
                throw error;
            if (numbers.length === 1)
                return;
            await acquire(numbers.slice(0, numbers.length / 2));
            await acquire(numbers.slice(numbers.length / 2));
        }
    }
    function own(number, lease) {
        const stop = new AbortController();
        lease.signal.addEventListener("abort", () => stop.abort(lease.signal.reason));
        const run = async () => handler(number, lease, stop.signal);
        const job = run()
            .catch((error) => {
            const wasStopped = error === stop.signal.reason || error?.cause === stop.signal.reason;
            if (!(stop.signal.aborted && wasStopped))
                onError(error);
        })
            .finally(() => lease[Symbol.asyncDispose]())
            .finally(() => owned.delete(stop));
        owned.set(stop, job);
    }
    /** One round. Gives true once every partition is completed. */
    async function rebalance() {
        if (!member.live)
            member = await join();
        const { holders } = await client.holders(member.name, { limit: MOST });
        const roll = holders.filter((each) => each.lease === member.name);
        const workers = new Set(roll.sort((a, b) => a.token - b.token).map((each) => each.holder));
        const known = new Map();
        for await (const each of client.listLeases({ prefix }))
            known.set(each.lease, each);
        const partitions = Array.from({ length: count }, (_, number) => known.get(prefix + number));
        if (partitions.every((each) => each?.status === "completed"))
            return true;
        if (!workers.has(holder))
            return false;
        const { share, take } = plan(holder, [...workers], partitions);
        const running = [...owned.keys()].filter((stop) => !stop.signal.aborted);
        for (const surplus of running.slice(share))
            surplus.abort();
        while (take.length > 0)
            await acquire(take.splice(0, LEASES_A_REQUEST));
        return false;
    }
    let member;
    const terminated = new AbortController();
    const signal = given ? AbortSignal.any([given, terminated.signal]) : terminated.signal;
    await beforeTermination(terminated, async () => {
        member = await join();
        try {
            while (!signal.aborted) {
                try {
                    if (await rebalance())
                        return;
                }
                catch (error) {
                    const passing = [UnavailableError, HeldError, FencedError];
                    if (!passing.some((kind) => error instanceof kind))
                        throw error;
                    onError(error);
                }
                await sleep(Math.min(ttlMs / 6, 5000), signal).catch(() => { });
            }
        }
        finally {
            for (const stop of owned.keys())
                stop.abort();
            await Promise.all([member[Symbol.asyncDispose](), ...owned.values()]);
        }
    });
}
/** How many partitions `me` should own, and which of the free ones to take. Oldest worker first. */
function plan(me, workers, partitions) {
    const free = [];
    const counts = new Map();
    const held = (worker) => counts.get(worker) ?? 0;
    for (const [number, each] of partitions.entries()) {
        if (each?.status === "held")
            counts.set(each.holder, held(each.holder) + 1);
        else if (each?.status !== "completed")
            free.push(number);
    }
    const unfinished = partitions.filter((each) => each?.status !== "completed").length;
    const least = Math.floor(unfinished / workers.length);
    // The spare partitions stay with those who have them, so that the fewest move.
    const ranked = workers.toSorted((a, b) => Number(held(a) <= least) - Number(held(b) <= least));
    const shareOf = (rank) => least + Number(rank < unfinished % workers.length);
    const takes = ranked.map((worker, rank) => free.splice(0, shareOf(rank) - held(worker)));
    const mine = ranked.indexOf(me);
    return { share: shareOf(mine), take: takes[mine] ?? [] };
}
