/** Getting a grant: waiting in line, and making sure that what arrives is still good. */
import { attempt, call, poll, post } from "./call.js";
import { CompletedError, FencedError, FencepostError, HeldError } from "./errors.js";
import { deadlineOf, Hold } from "./hold.js";
import { rawItems } from "./json.js";
import { member } from "./reads.js";
import { given, misconfigured, newSecret } from "./settings.js";
import { breathe, now } from "./time.js";
const RAN_OUT = ["lease_expired", "stale_token", "deadline_passed"];
/** For how long the service may believe that a waiter it has not heard from is still there. */
const CONFIRM_MS = 10_000;
/** A `patient` caller has reached the service before, and waits through an outage at once. */
export async function acquire(settings, path, which, options, patient = false) {
    const { holder = settings.holder, waitMs = Infinity, meta, takeover, ifToken, signal } = options;
    if (!(waitMs >= 0))
        throw new RangeError(`waitMs must be at least 0, not ${waitMs}`);
    const { maxHoldMs = Infinity } = options;
    if (!(maxHoldMs > 0))
        throw new RangeError(`maxHoldMs must be over 0, not ${maxHoldMs}`);
    signal?.throwIfAborted();
    const until = now() + waitMs;
    const { ttlMs, mode } = options;
    const fields = {
        ...which,
        holder,
        ttl_ms: ttlMs,
        confirm_ms: waitMs === 0 ? undefined : CONFIRM_MS,
        meta,
        takeover,
        mode,
        if_token: ifToken,
    };
    const mayStartAgain = options.secret === undefined && ifToken === undefined;
    for (;;) {
        const secret = options.secret ?? newSecret();
        try {
            const waiting = { until, patient, signal };
            const answer = await waitInLine(settings, path, { ...fields, secret }, waiting);
            const holds = await confirmed(settings, answer, until, signal);
            for (const hold of holds)
                hold.limit = now() + maxHoldMs;
            return holds;
        }
        catch (error) {
            if (signal?.aborted) {
                await withdraw(settings, path, { ...fields, secret }, options.secret === undefined);
                throw error;
            }
            if (!(error instanceof FencedError || error instanceof CompletedError))
                throw error;
            // The grant ended before the caller saw it, so no work was done under it. However a task's
            // grant ended, its queue may have others.
            const ended = RAN_OUT.includes(error.code) || ("queue" in which && error.code !== "no_task");
            if (!(mayStartAgain && ended && now() < until))
                throw error;
        }
    }
}
export async function attach(settings, name, token, secret) {
    const { env } = settings;
    const fields = {
        lease: given(name, "name", env, "FENCEPOST_LEASE"),
        token: Number(given(token?.toString(), "token", env, "FENCEPOST_TOKEN")),
        secret: given(secret, "secret", env, "FENCEPOST_SECRET"),
    };
    if (!Number.isSafeInteger(fields.token))
        throw misconfigured("The token must be a whole number.");
    const { body, sent } = await call(settings, post("/v1/renew", fields));
    const hold = new Hold(body, sent);
    hold.owned = false;
    return [hold];
}
/** Every call carries the same secret, which is what keeps the place. */
async function waitInLine(settings, path, fields, { until, patient, signal }) {
    const hasPlace = now() < until && fields.queue === undefined;
    let rideOutUntil = patient ? until : 0;
    try {
        for (;;) {
            const started = now();
            try {
                const polling = { waitUntil: until, until: rideOutUntil, signal };
                return await poll(settings, (wait_ms) => post(path, { ...fields, wait_ms }), polling);
            }
            catch (error) {
                if (!(error instanceof HeldError))
                    throw error;
                const { code, detail, problem } = error;
                if (fields.until_drained && problem.drained)
                    throw new CompletedError(code, detail, error);
                // `more` means that the service is still clearing up, and has no answer yet.
                if (now() >= until && !problem.more)
                    throw error;
            }
            rideOutUntil = until;
            await breathe(started, signal);
        }
    }
    catch (error) {
        const unknown = error instanceof FencepostError && error.mayHaveApplied;
        const mayHaveJoined = rideOutUntil > 0 || unknown || error instanceof HeldError;
        if (hasPlace && mayHaveJoined && !signal?.aborted) {
            await briefly(settings, post("/v1/leave", { secret: fields.secret }));
        }
        throw error;
    }
}
/** Undoes a cancelled request. What this misses, be it a place or a grant, runs out. */
async function withdraw(settings, path, fields, release) {
    const answer = await briefly(settings, post("/v1/leave", { secret: fields.secret }));
    if (!release || answer?.left !== false)
        return;
    // It had no place, so it may have been granted. The same secret finds that grant.
    const granted = await briefly(settings, post(path, { ...fields, takeover: undefined }));
    if (granted)
        await briefly(settings, post("/v1/release", presented(granted)));
}
/** One brief try, which gives nothing if it fails. */
export function briefly(settings, outgoing) {
    const brief = { ...settings, timeoutMs: Math.min(settings.timeoutMs, 5000) };
    return attempt(brief, outgoing).then(({ body }) => body, () => undefined);
}
/** The fields that present a grant of one lease or of several. */
function presented({ lease, grants, token, secret }) {
    return {
        ...(grants ? { leases: grants.map((grant) => grant.lease) } : { lease }),
        token,
        secret,
    };
}
/** Renews a grant that is provisional, or whose first renewal fell due on its way here. */
async function confirmed(settings, answer, until, signal) {
    const { body, sent } = answer;
    const holds = (body.grants ?? [body]).map((grant) => new Hold(grant, sent));
    if (holds[0].grant.task)
        keepPayloads(holds, answer);
    const isDue = ({ grant, deadline }) => grant.provisional || deadline - now() < (grant.ttl_ms * 2) / 3;
    if (!holds.some(isDue))
        return holds;
    const renewal = { ...post("/v1/renew", presented(body)), signal };
    const renewed = await call(settings, renewal, { until });
    for (const [index, hold] of holds.entries()) {
        const { remaining_ms } = renewed.body.grants?.[index] ?? renewed.body;
        hold.deadline = deadlineOf(renewed.sent, remaining_ms);
        hold.ensureLive();
    }
    return holds;
}
function keepPayloads(holds, answer) {
    let texts;
    for (const [index, hold] of holds.entries()) {
        hold.rawPayload = () => {
            texts ??= answer.body.grants ? rawItems(member(answer.text, "grants")) : [answer.text];
            return member(member(texts[index] ?? "", "task"), "payload");
        };
    }
}
