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
 * @typedef {{data?: string, path?: string, type?: string, bytes?: number}} Image Base64 or a data URL, or else a file, or only its size in base64.
 *
 * @typedef {object} Message One of the host's messages.
 * @property {"user" | "assistant" | "summary" | "other"} role "user" is only for what a person sent.
 * @property {string} [text]
 * @property {Image[]} [images]
 * @property {Author} [author]
 * @property {{id: string, name: string, input: unknown}[]} [calls]
 * @property {{id: string, text: string, images?: Image[], failed?: boolean, denied?: boolean}[]} [results]
 *
 * @typedef {object} Room A compaction to use in place of the host's own.
 * @property {string} [summary] It stands in for the messages before the one at index keep. Needs "supply".
 * @property {number} keep With a summary but without "keep", it is the count of the messages.
 * @property {Record<string, string>} [pointers] By call id, the line that stands in for a kept result. Needs "trim".
 * @property {number} tokens An estimate of the messages that remain.
 *
 * @typedef {object} Signal
 * @property {string} event The host's name for the hook.
 * @property {"started" | "prompted" | "requesting" | "calling" | "returned" | "crowded" | "compacting" | "compacted" | "stopped" | "failed" | "polled"} moment
 * @property {(keyof Answer | "trim" | "supply" | "keep")[]} [can] The parts of an answer that can be applied now.
 * @property {string} [session] The session's id.
 * @property {string} [key] Its other name.
 * @property {string} [path] Its transcript or database.
 * @property {Facts} [facts]
 * @property {boolean} [fresh]
 * @property {boolean} [clipped] The history starts in the middle of a turn.
 * @property {boolean} [unattended]
 * @property {number} [request_bytes]
 * @property {string} [id] The id of the call, prompt or compaction.
 * @property {string} [text] The prompt, result, error or summary.
 * @property {number} [bytes] The size of whatever else the host adds to it.
 * @property {Image[]} [images]
 * @property {Author} [author]
 * @property {{name: string, input: unknown}} [tool]
 * @property {Message[]} [messages] The context of a crowded host.
 * @property {boolean} [tentative] A crowded host only asks what would be done.
 * @property {boolean} [failed] The call failed, or a crowded host's own summary did.
 * @property {boolean} [nested]
 * @property {boolean} [manual]
 * @property {number} [status] The HTTP status of a failure.
 *
 * @typedef {{inject?: string, notify?: string, refuse?: string, replace?: string, steer?: string, compact?: boolean, room?: Room}} Answer
 *
 * @typedef {{session: string, name: string, arguments: unknown, author?: Author, facts?: Facts}} ToolRequest
 * @typedef {{name: string, description: string, parameters: object}} ToolSpec
 *
 * @typedef {object | "missing" | "ended" | "hung" | "garbled"} Outcome An answer, or why there is none.
 */

/** @type {{exe: string, tools: ToolSpec[]}} */
export const installed = { exe: "ctxkeel", tools: [] };

/** @type {Answer} */
export const silence = Object.freeze({});

const hookTimeout = 2_000;
const toolTimeout = 30_000;
const relaysKept = 2;
const longestWait = 3_600_000;
const hangsBeforeRest = 2;
const firstRest = 30_000;
const longestRest = 600_000;

/**
 * Starts a program that answers each line of JSON with a line. It keeps no host from exiting.
 * @param {string} exe
 * @param {string[]} args
 */
function start(exe, args) {
  const child = spawn(exe, args, { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
  /** @type {(outcome: Outcome) => void} */
  let settle = () => {};
  /** @type {Outcome | undefined} */
  let ended;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let output = "";
  child.on("error", (error) => settle((ended ??= "code" in error && error.code === "ENOENT" ? "missing" : "ended")));
  child.on("close", () => settle((ended ??= "ended")));
  child.stdin.on("error", () => {});
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    output += chunk;
    if (chunk.endsWith("\n")) settle(output === "\n" ? {} : (parseObject(output) ?? "garbled"));
  });
  for (const handle of /** @type {{unref?(): void}[]} */ ([child, child.stdin, child.stdout])) handle.unref?.();

  return {
    /**
     * @param {string} line
     * @param {number} deadline On the clock of performance.now.
     * @returns {Promise<Outcome>}
     */
    ask(line, deadline) {
      clearTimeout(timer);
      return new Promise((resolve) => {
        if (ended) return resolve(ended);
        const finish = (/** @type {Outcome} */ outcome) => {
          if (settle !== finish) return;
          clearTimeout(timer);
          settle = () => {};
          output = "";
          if (typeof outcome === "string") child.kill("SIGKILL");
          resolve(outcome);
        };
        settle = finish;
        // A busy host runs late timers before it reads pipes, so an answer that is
        // already waiting gets one more turn of the loop.
        timer = setTimeout(() => setImmediate(() => finish("hung")), Math.max(deadline - performance.now(), 0));
        child.stdin.write(line);
      });
    },

    /**
     * Lets the program end, unless it is asked again first.
     * @param {number} delay
     */
    dismiss(delay) {
      timer = setTimeout(() => {
        ended ??= "ended";
        child.stdin.end();
      }, delay);
      timer.unref();
    },
  };
}

/**
 * @param {string} text
 * @returns {object | undefined}
 */
function parseObject(text) {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Gives a function that asks the binary. Each question has a process to itself.
 * @param {string[]} args
 * @param {number} timeout
 * @param {number} kept How many processes may wait for a later question.
 * @returns {(input: unknown) => Promise<Outcome>}
 */
function pool(args, timeout, kept) {
  /** @type {ReturnType<typeof start>[]} */
  const waiting = [];

  /** @type {(program: ReturnType<typeof start>, line: string, deadline: number) => Promise<Outcome>} */
  const use = async (program, line, deadline) => {
    const outcome = await program.ask(line, deadline);
    if (typeof outcome === "string") return outcome;
    const keep = waiting.length < kept;
    if (keep) waiting.push(program);
    program.dismiss(keep ? longestWait : 0);
    return outcome;
  };

  return async (input) => {
    try {
      const line = `${JSON.stringify(input)}\n`;
      const deadline = performance.now() + timeout;
      // One that was kept may have ended since, as it does when the binary is upgraded.
      for (let program; (program = waiting.pop()); ) {
        const outcome = await use(program, line, deadline);
        if (outcome !== "ended") return outcome;
      }
      const outcome = await use(start(installed.exe, args), line, deadline);
      return outcome === "missing" ? await use(start("ctxkeel", args), line, deadline) : outcome;
    } catch {
      return "ended";
    }
  };
}

/**
 * Opens the link for one host.
 * @param {string} host
 */
export function connect(host) {
  const relay = pool(["relay", host], hookTimeout, relaysKept);
  const runTool = pool(["tool"], toolTimeout, 0);
  let hangs = 0;
  let restUntil = 0;

  return {
    /**
     * Reports a signal. The answer is empty if there is nothing to do, and silence if there is no way to know.
     * @param {Signal} signal
     * @returns {Promise<Answer>}
     */
    async ask(signal) {
      if (Date.now() < restUntil) return silence;
      const result = await relay({ version: 1, ...signal });
      hangs = result === "hung" ? hangs + 1 : 0;
      if (hangs >= hangsBeforeRest) {
        restUntil = Date.now() + Math.min(firstRest * 2 ** (hangs - hangsBeforeRest), longestRest);
      }
      return typeof result === "string" ? silence : result;
    },

    /**
     * Runs one of ctxkeel's tools.
     * @param {ToolRequest} request
     * @returns {Promise<{text: string, failed?: boolean}>}
     */
    async tool(request) {
      const result = await runTool({ host, ...request });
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
