// Root keys, and the files that hold them.

import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { parseEnv } from "node:util";
import { quote } from "shlex";
import { withLock } from "./lock.mjs";
import { Failure, step } from "./messages.mjs";
import { readText, root } from "./paths.mjs";

/** The shortest root key that the Worker accepts. */
const MINIMUM_LENGTH = 16;

export const randomKey = () => randomBytes(32).toString("hex");

/**
 * The ADMIN_KEY in a file of variables, to which a random one is added if it has none.
 * @param {string} name absolute, or relative to the checkout
 */
export function ensureKey(name) {
  const file = path.resolve(root, name);
  return withLock(file, async () => {
    const text = readText(name);
    const found = parseEnv(text.replace(/^\uFEFF/, "")).ADMIN_KEY;
    if (found && found.length < MINIMUM_LENGTH) {
      throw new Failure(
        `ADMIN_KEY in ${name} is shorter than ${MINIMUM_LENGTH} characters. ` +
          "Lengthen it, or delete the line to get a random one.",
      );
    }
    if (found) return found;
    const key = randomKey();
    const others = text.replace(/^\s*ADMIN_KEY\s*=.*\r?\n?/gm, "").replace(/(?<=[^\n])$/, "\n");
    hideFromGit(file);
    fs.writeFileSync(file, `${others}ADMIN_KEY=${key}\n`, { mode: 0o600 });
    step(`Wrote a random ADMIN_KEY to ${name}`);
    return key;
  });
}

/**
 * Lists a key's file in the .gitignore beside it, since that may be in the user's repository.
 * @param {string} file such as .dev.vars or .deploy.vars.blue
 */
function hideFromGit(file) {
  const list = path.join(path.dirname(file), ".gitignore");
  const pattern = `${path.basename(file).split(".vars")[0]}.vars*`;
  const text = readText(list);
  if (text.split(/\r?\n/).some((line) => line === pattern || line === "*")) return;
  fs.appendFileSync(list, `${/[^\n]$/.test(text) ? "\n" : ""}${pattern}\n`);
}

/**
 * A shell expression that reads the key from its file, so that the key itself is never printed.
 * @param {string} name absolute, or relative to the checkout
 * @param {string} key
 */
export function keyExpression(name, key) {
  const file = quote(path.resolve(root, name));
  const lines = readText(name).split("\n");
  const settings = lines.filter((line) => line.startsWith("ADMIN_KEY="));
  if (settings.join() === `ADMIN_KEY=${key}`) return `$(sed -n 's/^ADMIN_KEY=//p' ${file})`;
  const script = "util.parseEnv(fs.readFileSync(0).toString().trim()).ADMIN_KEY";
  return `$(${quote(process.execPath)} -p '${script}' < ${file})`;
}
