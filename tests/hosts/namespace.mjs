// The hosts contact their makers by default, so nothing here may run where it could reach them.
import { readFileSync } from "node:fs";

/** Throws unless this process is in a network namespace that has loopback and nothing else. */
export function requireLoopbackOnly() {
  const lines = readFileSync("/proc/self/net/dev", "utf8").trim().split("\n").slice(2);
  const others = lines.map((line) => line.split(":")[0].trim()).filter((name) => name !== "lo");
  if (others.length > 0) {
    throw new Error(`Refusing to run beside ${others.join(", ")}. Use \`npm run test:hosts\`.`);
  }
}
