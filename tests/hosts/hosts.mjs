// How to start each host against the scripted model, and what its tools are called.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { requireLoopbackOnly } from "./namespace.mjs";

requireLoopbackOnly();

const KEY = "made-up-key";
const installed = (file) => path.join(import.meta.dirname, "node_modules", file);
const CODEX = installed("@openai/codex/bin/codex.js");

/** Merges `fields` into a JSON file of the user's. */
function configure(file, fields) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const before = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : {};
  fs.writeFileSync(file, JSON.stringify({ ...before, ...fields }));
}

/** The hooks that Codex finds from `cwd`, as its `/hooks` lists them. */
async function codexHooks(cwd, env) {
  const stdio = ["pipe", "pipe", "ignore"];
  const server = spawn(process.execPath, [CODEX, "app-server"], { cwd, env, stdio });
  const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: "initialize", params: { clientInfo: { name: "check", version: "1" } } });
  for await (const line of createInterface(server.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id === 1) send({ id: 2, method: "hooks/list", params: { cwds: [cwd] } });
    if (id !== 2) continue;
    server.stdin.end();
    return result.data[0].hooks;
  }
  throw new Error("Codex did not list its hooks.");
}

export const HOSTS = {
  claude: {
    read: (file_path) => ({ name: "Read", input: { file_path } }),
    write: (file_path, content) => ({ name: "Write", input: { file_path, content } }),
    edit: (file_path, old_string, new_string) => ({
      name: "Edit",
      input: { file_path, old_string, new_string },
    }),
    shell: (command) => ({ name: "Bash", input: { command } }),
    acquire: (input) => ({ name: "mcp__fencepost__acquire_lease", input }),
    launch({ url, env, mcp }) {
      Object.assign(env, { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY });
      env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1";
      const program = installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`);
      const mcpServers = { fencepost: mcpServer(env) };
      const servers = mcp ? ["--mcp-config", JSON.stringify({ mcpServers })] : [];
      const allowed = ["--allowedTools", "Bash,Agent,mcp__fencepost"];
      return [program, "-p", "Work.", "--permission-mode", "acceptEdits", ...allowed, ...servers];
    },
  },
  codex: {
    read: (file) => HOSTS.codex.shell(`cat ${file}`),
    write: (file, content) => patch(`*** Add File: ${file}\n+${content.trimEnd()}`),
    edit: (file, before, after) => patch(`*** Update File: ${file}\n@@\n-${before}\n+${after}`),
    shell: (cmd) => ({ name: "exec_command", input: { cmd, login: false, yield_time_ms: 30_000 } }),
    acquire: (input) => ({ namespace: "mcp__fencepost", name: "acquire_lease", input }),
    async launch({ url, cwd, env, mcp, ...options }) {
      const { model = "gpt-5.5", sandbox = "danger-full-access", trusted = true } = options;
      env.MADE_UP_KEY = KEY;
      const file = path.join(env.HOME, ".codex/config.toml");
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(
        file,
        `model = "${model}"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        projects.${JSON.stringify(cwd.replace(/\/src$/, ""))}.trust_level = "trusted"
        [model_providers.scripted]
        name = "scripted"
        base_url = "${url}/v1"
        env_key = "MADE_UP_KEY"
        wire_api = "responses"
        [mcp_servers.fencepost]
        enabled = ${Boolean(mcp)}
        url = "${env.FENCEPOST_URL}/mcp"
        bearer_token_env_var = "FENCEPOST_KEY"
        default_tools_approval_mode = "approve"\n`,
      );
      for (const { key, currentHash } of trusted ? await codexHooks(cwd, env) : []) {
        const table = `[hooks.state.${JSON.stringify(key)}]`;
        fs.appendFileSync(file, `${table}\ntrusted_hash = "${currentHash}"\n`);
      }
      return [process.execPath, CODEX, "exec", "--trust", "--sandbox", sandbox, "Work."];
    },
  },
  gemini: {
    read: (file_path) => ({ name: "read_file", input: { file_path } }),
    write: (file_path, content) => ({ name: "write_file", input: { file_path, content } }),
    edit: (file_path, old_string, new_string) => ({
      name: "replace",
      input: { file_path, instruction: "Change it.", old_string, new_string },
    }),
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    acquire: (input) => ({ name: "mcp_fencepost_acquire_lease", input }),
    launch({ url, env, mcp }) {
      Object.assign(env, { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY });
      env.GEMINI_CLI_TRUST_WORKSPACE = "true";
      configure(path.join(env.HOME, ".gemini/settings.json"), {
        mcpServers: mcp ? { fencepost: mcpServer(env) } : {},
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      });
      const program = installed("@google/gemini-cli/bundle/gemini.js");
      const flags = ["--model", "gemini-2.5-pro", "--approval-mode", "yolo"];
      return [process.execPath, program, ...flags, "-p", "Work."];
    },
  },
};

function patch(hunks) {
  return { name: "apply_patch", input: `*** Begin Patch\n${hunks}\n*** End Patch\n` };
}

function mcpServer(env) {
  const headers = { Authorization: `Bearer ${env.FENCEPOST_KEY}` };
  return { type: "http", url: `${env.FENCEPOST_URL}/mcp`, headers };
}
