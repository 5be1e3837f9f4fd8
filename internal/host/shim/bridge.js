// The link between a JavaScript host and the ctxkeel binary. It never throws and
// never blocks the event loop: whatever goes wrong, the host carries on.
import { spawn } from "node:child_process";

/**
 * @typedef {object} Facts What the host says about a session.
 * @property {string} [model]
 * @property {string} [provider]
 * @property {string} [dir]
 * @property {string} [workspace]
 * @property {string} [channel]
 * @property {string} [chat]
 * @property {"subagent" | "cron" | "internal"} [role]
 * @property {string} [parent]
 * @property {number} [size]
 * @property {number} [window]
 * @property {number} [compacts_at]
 * @property {boolean} [whole_turns]
 * @property {boolean} [group]
 * @property {boolean} [shared_memory]
 *
 * @typedef {{id?: string, name?: string, guest?: boolean}} Author
 *
 * @typedef {{data?: string, path?: string, type?: string}} Image Base64 or a data URL, or else a file.
 *
 * @typedef {object} Signal
 * @property {string} event The host's name for the hook.
 * @property {"started" | "prompted" | "requesting" | "calling" | "returned" | "compacting" | "compacted" | "stopped" | "failed" | "polled"} moment
 * @property {(keyof Answer)[]} [can] The parts of an answer that can be applied now.
 * @property {string} [session] The session's id.
 * @property {string} [key] Its other name.
 * @property {string} [path] Its transcript or database.
 * @property {Facts} [facts]
 * @property {boolean} [fresh]
 * @property {boolean} [unattended]
 * @property {number} [request_bytes]
 * @property {string} [id] The id of the call, prompt or compaction.
 * @property {string} [text] The prompt, result, error or summary.
 * @property {number} [bytes] The size of whatever else the host adds to it.
 * @property {Image[]} [images]
 * @property {Author} [author]
 * @property {{name: string, input: unknown}} [tool]
 * @property {boolean} [failed]
 * @property {boolean} [nested]
 * @property {boolean} [manual]
 * @property {number} [status] The HTTP status of a failure.
 *
 * @typedef {{inject?: string, notify?: string, refuse?: string, replace?: string, steer?: string, compact?: boolean}} Answer
 *
 * @typedef {{session: string, name: string, arguments: unknown, author?: Author, facts?: Facts}} ToolRequest
 * @typedef {{name: string, description: string, parameters: object}} ToolSpec
 */

/** @type {{exe: string, tools: ToolSpec[]}} */
export const installed = { exe: "ctxkeel", tools: [] };

const hookTimeout = 2_000;
const toolTimeout = 30_000;
const hangsBeforeRest = 2;
const firstRest = 30_000;
const longestRest = 600_000;

/**
 * Runs a program with JSON on its input, and gives the object that it prints.
 * @param {string} exe
 * @param {string[]} args
 * @param {unknown} input
 * @param {number} timeout
 * @returns {Promise<object | "missing" | "hung" | "failed">}
 */
function runJSON(exe, args, input, timeout) {
  return new Promise((resolve) => {
    try {
      const text = JSON.stringify(input);
      const child = spawn(exe, args, { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
      /** @type {Buffer[]} */
      const output = [];
      // A busy host runs late timers before it reads pipes, so an answer that is
      // already waiting gets one more turn of the loop.
      const timer = setTimeout(() => setImmediate(giveUp), timeout);
      const giveUp = () => {
        resolve(parseObject(output) ?? "hung");
        child.kill("SIGKILL");
        child.stdout?.destroy();
      };
      child.on("error", (error) => {
        clearTimeout(timer);
        resolve("code" in error && error.code === "ENOENT" ? "missing" : "failed");
      });
      child.on("close", (code) => {
        clearTimeout(timer);
        resolve(parseObject(output) ?? (code === 0 && output.length === 0 ? {} : "failed"));
      });
      child.stdout.on("data", (chunk) => output.push(chunk));
      child.stdin.on("error", () => {});
      child.stdin.end(text);
    } catch {
      resolve("failed");
    }
  });
}

/**
 * @param {Buffer[]} chunks
 * @returns {object | undefined}
 */
function parseObject(chunks) {
  try {
    const value = JSON.parse(Buffer.concat(chunks).toString());
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Opens the link for one host.
 * @param {string} host
 */
export function connect(host) {
  let hangs = 0;
  let restUntil = 0;

  /** @type {(args: string[], input: unknown, timeout: number) => ReturnType<typeof runJSON>} */
  const run = async (args, input, timeout) => {
    const result = await runJSON(installed.exe, args, input, timeout);
    return result === "missing" ? runJSON("ctxkeel", args, input, timeout) : result;
  };

  return {
    /**
     * Reports a signal. The answer is empty if there is nothing to do, or no way to know.
     * @param {Signal} signal
     * @returns {Promise<Answer>}
     */
    async ask(signal) {
      if (Date.now() < restUntil) return {};
      const result = await run(["hook", host], { version: 1, ...signal }, hookTimeout);
      hangs = result === "hung" ? hangs + 1 : 0;
      if (hangs >= hangsBeforeRest) {
        restUntil = Date.now() + Math.min(firstRest * 2 ** (hangs - hangsBeforeRest), longestRest);
      }
      return typeof result === "string" ? {} : result;
    },

    /**
     * Runs one of ctxkeel's tools.
     * @param {ToolRequest} request
     * @returns {Promise<{text: string, failed?: boolean}>}
     */
    async tool(request) {
      const result = await run(["tool"], { host, ...request }, toolTimeout);
      if (typeof result === "object" && "text" in result) {
        return { text: String(result.text), failed: "failed" in result && result.failed === true };
      }
      return { text: "ctxkeel did not answer. Run `ctxkeel doctor` on the agent's machine.", failed: true };
    },
  };
}

/**
 * Splits a message's content, a string or a list of blocks, into a signal's fields.
 * @param {string | {type: string, text?: string, data?: string, mimeType?: string}[] | undefined} content
 * @returns {{text: string, images: Image[]}}
 */
export function contentOf(content) {
  if (!Array.isArray(content)) return { text: content ?? "", images: [] };
  return {
    text: content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"),
    images: content.flatMap((block) => (block.type === "image" ? [{ data: block.data, type: block.mimeType }] : [])),
  };
}
