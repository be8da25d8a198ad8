/** Getting a grant: waiting in line, and making sure that what arrives is still good. */
import { attempt, call, post } from "./call.js";
import { FencedError, FencepostError, HeldError } from "./errors.js";
import { deadlineOf, Hold } from "./hold.js";
import { given, misconfigured, newSecret } from "./settings.js";
import { breathe, now } from "./time.js";
const LONGEST_LEG_MS = 20_000;
const RAN_OUT = ["lease_expired", "stale_token", "deadline_passed"];
export async function acquire(settings, path, which, options) {
    const { holder = settings.holder, waitMs = Infinity, meta, takeover, ifToken, signal } = options;
    if (!(waitMs >= 0))
        throw new RangeError(`waitMs must be at least 0, not ${waitMs}`);
    const until = now() + waitMs;
    const fields = { ...which, holder, ttl_ms: options.ttlMs, meta, takeover, if_token: ifToken };
    const mayStartAgain = options.secret === undefined && ifToken === undefined;
    for (;;) {
        const secret = options.secret ?? newSecret();
        try {
            const answer = await waitInLine(settings, path, { ...fields, secret }, until, signal);
            return await confirmed(settings, answer);
        }
        catch (error) {
            // The grant ran out before the caller saw it, so no work was done under it.
            const ranOut = error instanceof FencedError && RAN_OUT.includes(error.code);
            if (!(mayStartAgain && ranOut && now() < until))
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
/** Every leg carries the same secret, which is what keeps the place. */
async function waitInLine(settings, path, fields, until, signal) {
    const waits = now() < until;
    let rideOutUntil = 0;
    try {
        for (;;) {
            const started = now();
            const waitMs = Math.ceil(Math.max(0, Math.min(until - started, LONGEST_LEG_MS)));
            const leg = { ...post(path, { ...fields, wait_ms: waitMs }), waitMs, signal };
            try {
                return await call(settings, leg, { until: rideOutUntil });
            }
            catch (error) {
                if (!(error instanceof HeldError) || now() >= until)
                    throw error;
            }
            rideOutUntil = until;
            await breathe(started, signal);
        }
    }
    catch (error) {
        const unknown = error instanceof FencepostError && error.mayHaveApplied;
        if (waits && (rideOutUntil > 0 || unknown || error instanceof HeldError || signal?.aborted)) {
            await leave(settings, fields.secret);
        }
        throw error;
    }
}
/** One brief try. If it fails, the place lapses by itself. */
async function leave(settings, secret) {
    const brief = { ...settings, timeoutMs: Math.min(settings.timeoutMs, 2000) };
    await attempt(brief, post("/v1/leave", { secret })).catch(() => { });
}
/** The TTL runs from the grant, some time after the request was sent. A renewal pins it. */
async function confirmed(settings, { body, sent }) {
    const holds = (body.grants ?? [body]).map((grant) => new Hold(grant, sent));
    const { lease, token, secret, ttl_ms } = holds[0].grant;
    if (ttl_ms * 0.99 - (holds[0].deadline - now()) <= Math.min(ttl_ms / 3, 1000))
        return holds;
    const which = body.grants ? { leases: body.grants.map((grant) => grant.lease) } : { lease };
    const renewed = await call(settings, post("/v1/renew", { ...which, token, secret }));
    for (const [index, hold] of holds.entries()) {
        const { remaining_ms } = renewed.body.grants?.[index] ?? renewed.body;
        hold.deadline = deadlineOf(renewed.sent, remaining_ms);
        hold.ensureLive();
    }
    return holds;
}
