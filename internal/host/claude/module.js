// The ctxkeel module for Claude Code. It hands compactions to the binary, and passes the hooks of
// tool calls to one that keeps running. The command hooks do all that it cannot.

/** @typedef {Record<string, any>} Fields An object of the host's, whose types are not installed with the module. */
/** @typedef {{deny?: string, updatedToolOutput?: unknown, additionalContext?: string[], waiting?: boolean}} Relayed */

const installed = { exe: "ctxkeel", flags: ["--plugin"], relays: true };

const relayTimeout = 2_500;
const compactionTimeout = 10_000;
const firstRest = 15_000;
const longestRest = 3_600_000;
// One write takes 4 MiB, and a character up to three bytes.
const longestLine = 1_390_000;

/** @type {Fields | undefined} What names the session in every hook's input. */
let session;
/** @type {Map<string, string>} The types of the sub-agents, by id. */
const agentTypes = new Map();
/** @type {Map<string, string | undefined>} The sub-agent that makes each running call. */
const callers = new Map();

/** @param {Fields} e */
function meet({ session_id, transcript_path, cwd, agent_id, agent_type }) {
  if (agent_id && agent_type) agentTypes.set(agent_id, agent_type);
  if (!agent_id) session = { session_id, transcript_path, cwd };
}

/**
 * What a command hook would be told of a thread, if that is known.
 * @param {string | undefined} agent
 */
function threadOf(agent) {
  if (!session || !agent) return session;
  return agentTypes.has(agent) ? { ...session, agent_id: agent, agent_type: agentTypes.get(agent) } : undefined;
}

/**
 * Starts the binary where init found it, or else from PATH.
 * @template T
 * @param {string} command
 * @param {(argv: string[]) => Promise<T>} start
 */
function launch(command, start) {
  const args = [command, "claude-code", ...installed.flags];
  return start([installed.exe, ...args]).catch(() => start(["ctxkeel", ...args]));
}

/** @type {{token: unknown, mark: string} | undefined} */
let relay;
/** @type {Promise<unknown>} */
let queue = Promise.resolve();
let failures = 0;
let restUntil = 0;

/**
 * @param {Fields} $
 * @param {string} line
 * @returns {Promise<Relayed>}
 */
async function exchange($, line) {
  if (!relay) {
    const env = await $.process.hookEnv();
    const { token, pid } = await launch("relay", (argv) => $.process.open({ argv, env }));
    relay = { token, mark: `${env.CLAUDE_PID}:${pid}` };
  }
  const { token } = relay;
  const timer = setTimeout(() => $.process.close({ token }).catch(() => {}), relayTimeout);
  try {
    await $.process.send({ token, text: line });
    let answer = "";
    while (!answer.endsWith("\n")) {
      const piece = await $.process.read({ token });
      if (piece.exit) throw new Error("the relay ended");
      if (piece.stream === "stdout") answer += piece.text;
    }
    return answer === "\n" ? {} : JSON.parse(answer);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Gives the relay's answer to a hook's input, or nothing if the command hook must answer.
 * @param {Fields} $
 * @param {Fields | undefined} input
 * @returns {Promise<Relayed | undefined>}
 */
async function askRelay($, input) {
  if (!input || !installed.relays) return undefined;
  const line = `${JSON.stringify({ ...input, relayed: true })}\n`;
  if (line.length > longestLine) return undefined;
  const asked = queue.then(async () => {
    if (Date.now() < restUntil) return undefined;
    try {
      const answer = await exchange($, line);
      failures = 0;
      return answer;
    } catch {
      // It ends once when the binary is upgraded, so the first failure earns no rest.
      restUntil = Date.now() + Math.min(firstRest * (2 ** failures++ - 1), longestRest);
      if (relay) $.process.close({ token: relay.token }).catch(() => {});
      return (relay = undefined);
    }
  });
  return (queue = asked);
}

const running = { answered: 0, unanswered: 0 };
/** @type {string | undefined} */
let mark;
/** @type {Promise<unknown>} */
let marking = Promise.resolve();

/**
 * The command hooks stand down while this variable names the host and a relay that is alive.
 * Hooks overlap, and one that runs twice does no harm, so any that is unanswered keeps it unset.
 * @param {Fields} $
 */
function updateMark($) {
  const due = running.answered > 0 && running.unanswered === 0 ? relay?.mark : undefined;
  if (due !== mark) marking = marking.then(() => $.env.set("CTXKEEL_RELAY", due)).catch(() => {});
  mark = due;
  return marking;
}

/**
 * Answers a tool hook through the relay, and lets everybody else's hooks run.
 * @param {Fields} $
 * @param {Fields | undefined} input
 * @param {() => Promise<Fields>} others
 */
async function relayHook($, input, others) {
  const answer = await askRelay($, input);
  // Only a command hook can leave a message for the person in the transcript.
  const kind = answer && !answer.waiting ? "answered" : "unanswered";
  running[kind]++;
  try {
    await updateMark($);
    const theirs = await others();
    if (answer?.deny) return { deny: answer.deny };
    if (answer?.updatedToolOutput) return { ...theirs, updatedToolOutput: answer.updatedToolOutput };
    if (answer?.additionalContext) return { ...theirs, additionalContext: [...(theirs.additionalContext ?? []), ...answer.additionalContext] };
    return theirs;
  } finally {
    running[kind]--;
    await updateMark($);
  }
}

/**
 * The host hands over no images, but a result's record tells of them.
 * @param {any} record
 * @returns {{bytes: number}[]}
 */
function imagesOf(record) {
  if (Array.isArray(record)) return record.flatMap((block) => (block?.type === "image" ? [{ bytes: block.source?.data?.length || 1 }] : []));
  return record?.file?.base64 === undefined ? [] : [{ bytes: Math.ceil(((record.file.originalSize || 1) * 4) / 3) }];
}

/** @param {Fields} message */
function describe({ role, text, toolUses, toolResults = [] }) {
  return {
    role,
    text,
    calls: toolUses.map((/** @type {Fields} */ use) => ({ id: use.tool_use_id, name: use.tool, input: use.input })),
    results: toolResults.map((/** @type {Fields} */ r) => ({ id: r.tool_use_id, text: r.text, failed: r.isError, images: imagesOf(r.result) })),
  };
}

/**
 * A message that keeps its handle stays whole; the host builds one that has none.
 * @param {Fields} message
 * @param {Record<string, string>} pointers
 */
function withPointers(message, pointers) {
  const { role, text, toolUses, toolResults = [] } = message;
  if (!toolResults.some((/** @type {Fields} */ r) => pointers[r.tool_use_id])) return message;
  const results = toolResults.map((/** @type {Fields} */ r) => ({ tool_use_id: r.tool_use_id, isError: r.isError, text: pointers[r.tool_use_id] ?? r.text }));
  return { role, text, toolUses, toolResults: results };
}

/**
 * Gives the binary's compaction, if it makes one.
 * @param {Fields} $
 * @param {Fields} e
 * @param {boolean} failed
 */
async function makeRoom($, e, failed) {
  try {
    const thread = threadOf(e.agentId);
    if (!thread) return undefined;
    const messages = e.messages.map(describe);
    const about = { version: 1, moment: "crowded", failed, manual: e.trigger === "manual" || e.trigger === "plugin", tentative: e.trigger === "precompute" };
    const stdin = JSON.stringify({ ...thread, hook_event_name: "session.compact", ...about, can: ["trim", "supply", "keep"], messages });
    const env = await $.process.hookEnv();
    const { stdout } = await launch("hook", (argv) => $.process.run(argv, { stdin, env, timeoutMs: compactionTimeout }));
    const { summary, keep, pointers = {} } = JSON.parse(stdout).room;
    const kept = e.messages.slice(keep).map((/** @type {Fields} */ message) => withPointers(message, pointers));
    return { messages: summary ? [{ role: "user", text: summary, toolUses: [] }, ...kept] : kept };
  } catch {
    return undefined;
  }
}

let hadChosen = false;

/**
 * Tells the command hooks where the user has the host compact, which no input of theirs does.
 * @param {Fields} $
 * @param {Fields} e
 */
async function noteChoice($, e) {
  try {
    const { rawMaxTokens, autocompactSource, isAutoCompactEnabled } = (await $.session.usage({ breakdown: "summary" })).context.breakdown;
    // For a model's own window, the figure given here is not the one that the host goes by.
    const capped = !["auto", "model-default"].includes(autocompactSource);
    const choice = { session: e.session_id, window: capped ? rawMaxTokens : 0, capped, off: !isAutoCompactEnabled, undone: hadChosen };
    hadChosen ||= capped || choice.off;
    await $.env.set("CTXKEEL_COMPACTION", JSON.stringify(choice));
  } catch {
    // The hooks then read the settings.
  }
}

/** @param {(event: string, hook: ($: Fields, e: Fields, next: Fields & ((e: Fields) => Promise<Fields>)) => unknown) => unknown} on */
export function register(on) {
  on("classic.SessionStart", ($, e, next) => (meet(e), next(e)));
  on("classic.UserPromptSubmit", async ($, e, next) => (meet(e), await noteChoice($, e), next(e)));
  on("classic.SubagentStart", ($, e, next) => (meet(e), next(e)));

  // PreToolUse alone is not told its thread.
  on("tool.call", async ($, e, next) => {
    callers.set(e.tool_use_id, e.agentId);
    try {
      return await next(e);
    } finally {
      callers.delete(e.tool_use_id);
    }
  });

  on("classic.PreToolUse", ($, e, next) => {
    const { tool, tool_use_id, ...tool_input } = e;
    const thread = callers.has(tool_use_id) ? threadOf(callers.get(tool_use_id)) : undefined;
    return relayHook($, thread && { ...thread, hook_event_name: "PreToolUse", tool_name: tool, tool_use_id, tool_input }, () => next(e));
  });

  on("classic.PostToolUse", ($, e, next) => (meet(e), relayHook($, e, () => next(e))));
  on("classic.PostToolBatch", ($, e, next) => (meet(e), relayHook($, { ...e, tool_calls: undefined }, () => next(e))));

  on("session.compact", async ($, e, next) => {
    const trimmed = await makeRoom($, e, false);
    if (trimmed) return e.trigger === "precompute" ? { skip: "ctxkeel will trim old results instead" } : trimmed;
    try {
      return await next(e);
    } catch (error) {
      const supplied = next.signal.aborted ? undefined : await makeRoom($, e, true);
      if (supplied) return supplied;
      throw error;
    }
  });
}
