// Reads the flags that matter here out of arguments that are meant for wrangler, with its parser.

import parse from "yargs-parser";

/** The flags by which every wrangler command finds its configuration and its account. */
const SHARED = ["config", "cwd", "env", "env-file", "profile"];

/**
 * The flags, by their long names.
 * @param {string[]} args
 */
export function readFlags(args) {
  return parse(args, {
    alias: { config: "c", env: "e", help: "h" },
    array: ["env-file"],
    boolean: ["dry-run", "help", "temporary"],
    string: [...SHARED, "name", "persist-to", "local-protocol"],
  });
}

/**
 * The flags on which all of one run's commands must agree.
 * @param {string[]} args
 */
export function sharedFlags(args) {
  const flags = readFlags(args);
  const given = SHARED.flatMap((name) => [flags[name] ?? []].flat().map((v) => `--${name}=${v}`));
  return flags.temporary ? [...given, "--temporary"] : given;
}

/**
 * The arguments without these flags and their values.
 * @param {string[]} args
 * @param {string[]} flags
 */
export function without(args, ...flags) {
  return args.filter(
    (arg, index) => !flags.includes(arg.split("=")[0]) && !flags.includes(args[index - 1]),
  );
}
