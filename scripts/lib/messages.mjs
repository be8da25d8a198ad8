// What the commands tell their user, on standard error so that their own output can be piped.

/** An error whose message is all that the user needs: it is shown without a stack. */
export class Failure extends Error {
  name = "Failure";
}

/**
 * Shows progress.
 * @param {string} message
 */
export function step(message) {
  console.error(`==> ${message}`);
}

/**
 * Runs a program's main function, whose result is the exit status.
 * @param {(args: string[]) => Promise<number | void>} main
 */
export async function runMain(main) {
  try {
    process.exitCode = (await main(process.argv.slice(2))) ?? 0;
  } catch (error) {
    // By its name, because `fencepost-server` may load another copy of this file.
    const isFailure = error instanceof Error && error.name === "Failure";
    console.error(isFailure ? `error: ${error.message}` : error);
    process.exitCode = 1;
  }
}
