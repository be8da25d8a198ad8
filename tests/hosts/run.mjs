// `npm run test:hosts [-- OPTIONS OF node --test]`: installs the real coding agents, and runs their
// tests in a network namespace that has only loopback, with an environment made from nothing.
import path from "node:path";
import { Failure, runMain } from "../../scripts/lib/messages.mjs";
import { tools } from "../../scripts/lib/tools.mjs";

await runMain(async (options) => {
  if (process.platform !== "linux") throw new Failure("This check needs Linux's namespaces.");
  const install = ["ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"];
  await tools.run("npm", install, { cwd: "tests/hosts" });
  const ip = await tools.program({ names: ["ip"], dirs: ["/usr/sbin"], apt: ["iproute2"] });
  const git = await tools.program({ names: ["git"] });
  const env = {
    PATH: [path.dirname(process.execPath), path.dirname(git), "/usr/bin", "/bin"].join(":"),
    HOME: await tools.tempDir("hosts"),
    FENCEPOST: await tools.cargoBin("fencepost", "fencepost"),
    GITEA: await tools.program({ names: ["gitea"], env: "GITEA", conda: ["gitea=1.25.5"] }),
    PRE_COMMIT: path.join(await tools.venv("pre-commit", ["pre-commit==4.7.0"]), "pre-commit"),
    RECORD: process.env.RECORD ?? "",
  };
  // Anyone but root has the right to bring loopback up only in a user namespace, and then drops it.
  const user = process.getuid() === 0 ? [] : ["--map-current-user", "--keep-caps"];
  const start = `"$0" link set lo up && exec setpriv --ambient-caps=-all env -i "$@"`;
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const test = ["--test", "--test-concurrency=1", "--test-reporter=spec", ...options];
  const command = [...variables, process.execPath, ...test, "tests/hosts/*.test.mjs"];
  await tools.run("unshare", ["--net", ...user, "sh", "-c", start, ip, ...command]);
});
