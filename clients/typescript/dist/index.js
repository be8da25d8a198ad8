/// <reference lib="esnext.disposable" preserve="true" />
export { Client } from "./client.js";
export { CompletedError, ConfigError, FencedError, FencepostError, HeldError, RefusedError, TaskError, UnavailableError, } from "./errors.js";
export { RawJson } from "./json.js";
export { sharePartitions } from "./partitions.js";
