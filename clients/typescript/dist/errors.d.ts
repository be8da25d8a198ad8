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
export declare class FencepostError extends Error {
    name: string;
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
    constructor(code: string, detail: string, context?: Context);
}
/** The grant is over, for good. Stop, and discard what was read under it. */
export declare class FencedError extends FencepostError {
    readonly name = "FencedError";
}
/** The wait for a lease, a task or a result ran out. `problem` says what is in the way. */
export declare class HeldError extends FencepostError {
    readonly name = "HeldError";
}
/** The lease or every lease of a claim is finished, or the queue is drained. Nothing to do. */
export declare class CompletedError extends FencepostError {
    readonly name = "CompletedError";
}
/** The service gave no usable answer before the retries ran out. */
export declare class UnavailableError extends FencepostError {
    readonly name = "UnavailableError";
}
/** The request is wrong or not allowed, and would be refused again. */
export declare class RefusedError extends FencepostError {
    readonly name = "RefusedError";
}
/** The task that was waited for has failed for good, or was cancelled. `problem` is the task. */
export declare class TaskError extends FencepostError {
    readonly name = "TaskError";
}
/** The client's settings are missing or malformed. */
export declare class ConfigError extends FencepostError {
    readonly name = "ConfigError";
}
export declare const FENCED: Set<string>;
/** The error for a problem document. A completed lease fences only its holder. */
export declare function refusal(status: number, problem: Problem, { acquiring, afterUnknown }?: {
    acquiring?: boolean | undefined;
    afterUnknown?: boolean | undefined;
}): FencepostError;
export {};
