// Reads the few flags that matter here out of arguments that are meant for wrangler.

/**
 * The value of a flag given as `--name value` or `--name=value`, in any of these spellings.
 * @param {string[]} args
 * @param {string[]} spellings
 */
export function flagValue(args, ...spellings) {
  for (const [index, arg] of args.entries()) {
    for (const spelling of spellings) {
      if (arg === spelling) return args[index + 1];
      if (arg.startsWith(`${spelling}=`)) return arg.slice(spelling.length + 1);
    }
  }
  return undefined;
}

/**
 * The same flag, to hand to another wrangler command; nothing if it is absent.
 * @param {string[]} args
 * @param {string[]} spellings
 */
export function forward(args, ...spellings) {
  const value = flagValue(args, ...spellings);
  return value === undefined ? [] : [`${spellings[0]}=${value}`];
}

/**
 * The flags that choose the configuration, on which all of one run's commands must agree.
 * @param {string[]} args
 */
export function configFlags(args) {
  return [...forward(args, "--config", "-c"), ...forward(args, "--env", "-e")];
}

/** @param {string[]} args */
export function wantsHelp(args) {
  return args.includes("--help") || args.includes("-h");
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
