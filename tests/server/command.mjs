// What the server and the proxy share as commands.

/**
 * Reads repeated NAME=VALUE flags.
 * @param {string[]} flags
 * @returns {Record<string, string>}
 */
export function pairs(flags) {
  return Object.fromEntries(
    flags.map((flag) => {
      const at = flag.indexOf("=");
      if (at < 1) throw new Error(`Expected NAME=VALUE, got ${JSON.stringify(flag)}`);
      return [flag.slice(0, at), flag.slice(at + 1)];
    }),
  );
}

/**
 * Prints where the service listens, then lives as long as standard input is open. That ties it to
 * its parent however the parent dies.
 * @param {object} addresses
 * @param {() => Promise<void>} stop
 */
export function announce(addresses, stop) {
  const end = () => stop().finally(() => process.exit());
  process.stdin.on("end", end).on("error", end).resume();
  process.stdout.on("error", end);
  console.log(JSON.stringify(addresses));
}
