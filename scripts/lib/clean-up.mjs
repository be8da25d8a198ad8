// A local server fires no cron triggers, and clean-up depends on one.

import { step } from "./messages.mjs";

const CRON_MS = 60_000;

/**
 * Runs clean-up now, and then once a minute until the function returned is called.
 * @param {string} url where Miniflare listens
 */
export async function keepClean(url) {
  await cleanUp(url);
  const cron = setInterval(() => cleanUp(url), CRON_MS);
  return () => clearInterval(cron);
}

/** @param {string} url */
async function cleanUp(url) {
  try {
    const answer = await fetch(`${url}/cdn-cgi/local/scheduled`);
    const text = await answer.text();
    if (!answer.ok) step(`Clean-up failed with status ${answer.status}: ${text}`);
  } catch (error) {
    step(`Clean-up did not run: ${error}`);
  }
}
