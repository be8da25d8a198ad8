/// <reference lib="esnext.disposable" preserve="true" />

export type * from "./answers.js";
export { Client } from "./client.js";
export {
  CompletedError,
  ConfigError,
  FencedError,
  FencepostError,
  HeldError,
  RefusedError,
  TaskError,
  UnavailableError,
} from "./errors.js";
export { RawJson } from "./json.js";
export type { Lease } from "./lease.js";
export type { CommitOptions, LeaseSet, SetWriteOptions, Write } from "./lease-set.js";
export type * from "./options.js";
export { type PartitionOptions, sharePartitions } from "./partitions.js";
export type { ClientOptions, Environment } from "./settings.js";
export type { Task } from "./task.js";
export type { Worked, WorkOptions } from "./worker.js";
