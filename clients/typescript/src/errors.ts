/** Errors, sorted by what the caller should do next. */

/** A problem document from the service, with the extra fields of its `code`. */
export interface Problem {
  code?: string;
  detail?: string;
  [field: string]: unknown;
}

interface Context {
  status?: number;
  problem?: Problem;
  mayHaveApplied?: boolean;
  cause?: unknown;
}

const DOUBT = " This change, or a part of it, may have applied.";

export class FencepostError extends Error {
  override name = "FencepostError";
  readonly code: string;
  readonly detail: string;
  /** Undefined when the client itself raised the error. */
  readonly status: number | undefined;
  readonly problem: Problem;
  /**
   * An attempt had an unknown outcome, so the change may have been made despite this error. It is
   * true too when a call of several requests fails after the first of them applied.
   */
  readonly mayHaveApplied: boolean;

  constructor(code: string, detail: string, context: Context = {}) {
    const { cause, mayHaveApplied = false } = context;
    super(`${code}: ${detail}${mayHaveApplied ? DOUBT : ""}`, cause ? { cause } : undefined);
    this.code = code;
    this.detail = detail;
    this.status = context.status;
    this.problem = context.problem ?? {};
    this.mayHaveApplied = mayHaveApplied;
  }
}

/** The grant is over, for good. Stop, and discard what was read under it. */
export class FencedError extends FencepostError {
  override readonly name = "FencedError";
}

/** The wait for a lease, a task or a result ran out. `problem` says what is in the way. */
export class HeldError extends FencepostError {
  override readonly name = "HeldError";
}

/** The lease or every lease of a claim is finished, or the queue is drained. Nothing to do. */
export class CompletedError extends FencepostError {
  override readonly name = "CompletedError";
}

/** The service gave no usable answer before the retries ran out. */
export class UnavailableError extends FencepostError {
  override readonly name = "UnavailableError";
}

/** The request is wrong or not allowed, and would be refused again. */
export class RefusedError extends FencepostError {
  override readonly name = "RefusedError";
}

/** The task that was waited for has failed for good, or was cancelled. `problem` is the task. */
export class TaskError extends FencepostError {
  override readonly name = "TaskError";
}

/** The client's settings are missing or malformed. */
export class ConfigError extends FencepostError {
  override readonly name = "ConfigError";
}

export const FENCED = new Set([
  "unknown_token",
  "stale_token",
  "wrong_secret",
  "lease_expired",
  "lease_released",
  "lease_revoked",
  "lease_completed",
]);

/** The error for a problem document. A completed lease fences only its holder. */
export function refusal(
  status: number,
  problem: Problem,
  { acquiring = false, afterUnknown = false } = {},
): FencepostError {
  const { code = "", detail = "" } = problem;
  const context = { status, problem, mayHaveApplied: afterUnknown };
  // A secret that had been granted would have been answered with its grant, not with `held`.
  if (code === "held" || code === "no_task")
    return new HeldError(code, detail, { status, problem });
  if (code === "all_completed" || (code === "lease_completed" && acquiring)) {
    return new CompletedError(code, detail, context);
  }
  return new (FENCED.has(code) ? FencedError : RefusedError)(code, detail, context);
}
