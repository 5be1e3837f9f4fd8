// The ctxkeel plugin for OpenCode 1. It reports what the agent is doing and applies the
// answer; the binary makes every decision. All that it gives the model is stored with
// the conversation, because a change to the system prompt would void the provider's cache.
import { connect, contentOf, installed } from "../shim/bridge.js";

/**
 * @typedef {Parameters<ReturnType<typeof connect>["ask"]>[0]} Report
 * @typedef {Record<string, any>} Fields An object of the host's, whose types are not installed with the plugin.
 */

const link = connect("opencode");
const longestReply = 32_000;
const usualReserve = 20_000;
const never = -1;

// `opencode run` has no screen for notices, and exits as soon as its turn ends.
const oneShot = process.argv.slice(2).includes("run");

/**
 * Gives a model's size, and where the host compacts it.
 * @param {Fields} limit
 * @param {Fields} [compaction]
 */
function capacityOf({ context, input, output }, { auto, reserved } = {}) {
  const reply = Math.min(output, longestReply) || longestReply;
  const point = input ? input - (reserved ?? Math.min(usualReserve, reply)) : context - reply;
  return { size: input || context, compacts_at: auto === false || !context ? never : Math.max(point, 1) };
}

/** @param {Fields[]} [files] */
function imagesOf(files = []) {
  return files
    .filter(({ type, mime, url }) => type === "file" && mime !== "text/plain" && url.startsWith("data:"))
    .map(({ mime, url }) => ({ data: url, type: mime }));
}

/**
 * Makes a part whose id sorts after those of the others.
 * @param {Fields} message
 * @param {Fields[]} parts
 * @param {string} text
 */
function noteAfter(message, parts, text) {
  const id = `${parts.map((part) => part.id).sort().at(-1) ?? `prt_${message.id}`}k`;
  return { id, sessionID: message.sessionID, messageID: message.id, type: "text", synthetic: true, text };
}

/** The one kind of error that a hook may throw: it stops the prompt or call. */
class Refusal extends Error {}

/**
 * @param {Record<string, (input: Fields, output: Fields) => unknown>} hooks
 * @returns {typeof hooks}
 */
function harmless(hooks) {
  for (const [name, hook] of Object.entries(hooks)) {
    hooks[name] = async (input, output) => {
      try {
        await hook(input, output);
      } catch (error) {
        if (error instanceof Refusal) throw error;
      }
    };
  }
  return hooks;
}

/**
 * Gives a message as the binary takes it, and then the results of its calls.
 * @param {Fields} message
 * @returns {NonNullable<Report["messages"]>}
 */
function messagesOf({ info, parts }) {
  /** @type {Fields[]} */
  const tools = parts.filter((/** @type {Fields} */ part) => part.type === "tool");
  const { text } = contentOf(parts.filter((/** @type {Fields} */ part) => !part.ignored && !part.synthetic));
  return [
    { role: info.summary === true ? "summary" : info.role, text, calls: tools.map(({ callID, tool, state }) => ({ id: callID, name: tool, input: state.input })) },
    { role: "other", results: tools.map(({ callID, state }) => ({ id: callID, text: state.output ?? state.error ?? "", failed: state.status !== "completed" })) },
  ];
}

/** @param {Fields} host */
async function server({ client, directory }) {
  /** @type {Fields} */
  let settings = {};
  /** @type {Map<string, NonNullable<Report["facts"]>>} What the latest request showed of each session. */
  const known = new Map();
  /** @type {Set<string>} The sessions that have had no message yet. */
  const created = new Set();
  /** @type {Map<string, string>} The slash command that a session's next message comes from. */
  const commanded = new Map();
  /** @type {Map<string, {history?: Fields[], failed?: boolean, retried?: boolean, summary?: string}>} The compactions under way. */
  const compacting = new Map();
  /** @type {Set<string>} The sessions whose latest compaction the person asked for. */
  const manual = new Set();

  /** @param {string} message */
  function tell(message) {
    if (oneShot) console.error(message);
    else client.tui.showToast({ body: { message, variant: "warning", duration: 15_000 } }).catch(() => {});
  }

  /**
   * @param {string} session
   * @param {Report} signal
   */
  async function report(session, signal) {
    const can = /** @type {Report["can"]} */ ([...(signal.can ?? []), "notify"]);
    const answer = await link.ask({ ...signal, can, session, facts: { dir: directory, ...known.get(session) } });
    if (answer.notify) tell(answer.notify);
    return answer;
  }

  /** @param {string} id */
  async function onIdle(id) {
    const { provider: providerID, model: modelID } = known.get(id) ?? {};
    const compaction = compacting.get(id);
    if (compaction?.retried) return; // the host says twice that it is idle after an error
    if (compaction?.failed && compaction.history && modelID && !oneShot) {
      compaction.retried = true;
      try {
        const messages = compaction.history.flatMap(messagesOf);
        const { room } = await report(id, { event: "session.error", moment: "crowded", can: ["supply"], failed: true, manual: manual.has(id), messages });
        compaction.summary = room?.summary;
        if (compaction.summary) await client.session.summarize({ path: { id }, body: { providerID, modelID, auto: !manual.has(id) } });
      } finally {
        if (compacting.get(id) === compaction) compacting.delete(id);
      }
      return;
    }
    compacting.delete(id);
    const { compact } = await report(id, { event: "session.idle", moment: "stopped", can: modelID && !oneShot ? ["compact"] : [] });
    if (compact) await client.session.summarize({ path: { id }, body: { providerID, modelID } });
  }

  const hooks = harmless({
    config: (config) => void (settings = config),

    // The host takes plain schemas only argument by argument, and then requires them all.
    "tool.definition"({ toolID }, definition) {
      definition.jsonSchema = installed.tools.find(({ name }) => name === toolID)?.parameters ?? definition.jsonSchema;
    },

    async event({ event: { type, properties } }) {
      const id = properties.sessionID ?? properties.info?.id;
      if (type === "session.created") created.add(id);
      if (type === "session.deleted") known.delete(id);
      if (type === "session.compacted") compacting.delete(id);
      if (type === "message.part.updated" && properties.part.type === "compaction") manual[properties.part.auto ? "delete" : "add"](properties.part.sessionID);
      if (type === "session.idle") await onIdle(id);
      if (type === "session.error" && id && properties.error.name !== "MessageAbortedError") {
        const { message, statusCode } = properties.error.data;
        Object.assign(compacting.get(id) ?? {}, { failed: true });
        await report(id, { event: type, moment: "failed", text: message, status: statusCode });
      }
    },

    "command.execute.before": ({ sessionID, command, arguments: typed }) => void commanded.set(sessionID, `/${command} ${typed}`.trim()),

    async "chat.message"({ sessionID }, { message, parts }) {
      const { providerID: provider, modelID: model } = message.model;
      const before = known.get(sessionID);
      if (before?.model !== model || before?.provider !== provider) known.set(sessionID, { provider, model });
      /** @type {(synthetic: boolean) => string} */
      const textOf = (synthetic) => contentOf(parts.filter((/** @type {Fields} */ part) => !part.ignored && !!part.synthetic === synthetic)).text;
      const typed = commanded.get(sessionID);
      const expansion = typed && parts.find((/** @type {Fields} */ part) => part.type === "text" && !part.synthetic);
      if (expansion) expansion.metadata = { ...expansion.metadata, ctxkeelTyped: typed };
      const text = typed ?? textOf(false);
      const images = imagesOf(parts);
      const { refuse, inject } = await report(sessionID, {
        event: "chat.message",
        moment: "prompted",
        can: commanded.delete(sessionID) ? ["inject"] : ["refuse", "inject"],
        id: message.id,
        text,
        images,
        unattended: !text && images.length === 0, // such as the result of a background task
        bytes: Buffer.byteLength(textOf(true) + (typed ? textOf(false) : "")),
        fresh: created.delete(sessionID),
      });
      if (refuse) {
        tell(refuse);
        throw new Refusal(refuse);
      }
      if (inject) parts.push(noteAfter(message, parts, inject));
    },

    async "chat.params"({ sessionID, agent, model }) {
      if (agent === "title" || agent === "compaction") return;
      compacting.delete(sessionID);
      known.set(sessionID, { provider: model.providerID, model: model.id, ...capacityOf(model.limit, settings.compaction) });
      await report(sessionID, { event: "chat.params", moment: "requesting" });
    },

    // The host writes the message that follows a compaction itself, and passes it through no other hook.
    async "experimental.chat.messages.transform"(_, { messages }) {
      const { info, parts } = messages.at(-1);
      const compaction = compacting.get(info.sessionID);
      if (compaction?.summary) return void (messages.length = 0);
      if (compaction && !compaction.history) return void (compaction.history = [...messages]);
      const compacted = messages.some((/** @type {Fields} */ { info }) => info.summary === true && info.finish && !info.error);
      if (!compacted || info.role !== "user") return;
      const { inject } = await report(info.sessionID, { event: "chat.messages.transform", moment: "requesting", can: ["inject"] });
      if (!inject) return;
      const note = noteAfter(info, parts, inject);
      parts.push(note);
      await client._client.patch({ url: `/session/${info.sessionID}/message/${info.id}/part/${note.id}`, body: note });
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const { refuse } = await report(sessionID, { event: "tool.execute.before", moment: "calling", can: ["refuse"], id: callID, tool: { name: tool, input: args } });
      if (refuse) throw new Refusal(refuse);
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const fromMCP = Array.isArray(result.content);
      const { replace, inject } = await report(sessionID, {
        event: "tool.execute.after",
        moment: "returned",
        can: ["replace", "inject"],
        id: callID,
        tool: { name: tool, input: args },
        failed: Boolean(result.isError || result.metadata?.exit),
        ...(fromMCP ? contentOf(result.content) : { text: result.output, images: imagesOf(result.attachments) }),
      });
      if (fromMCP) {
        if (replace) result.content = [{ type: "text", text: replace }];
        if (inject) result.content.unshift({ type: "text", text: inject }); // the host may yet cut the end off
      } else {
        if (replace) Object.assign(result, { output: replace, attachments: undefined });
        if (inject) result.output += `\n\n${inject}`;
      }
    },

    // A plugin cannot skip the summariser. After a failure it is sent no history, and its answer is replaced.
    async "experimental.session.compacting"({ sessionID }, request) {
      if (compacting.get(sessionID)?.summary) return void (request.prompt = "Reply with the word ready.");
      compacting.set(sessionID, {});
      const { steer } = await report(sessionID, { event: "session.compacting", moment: "compacting", can: ["steer"] });
      if (steer) request.context.push(steer);
    },

    "experimental.text.complete": ({ sessionID }, reply) => void (reply.text = compacting.get(sessionID)?.summary ?? reply.text),

    "shell.env": ({ sessionID }, { env }) => void (sessionID && (env.OPENCODE_SESSION_ID = sessionID)),
  });

  const tools = installed.tools.map(({ name, description }) => {
    /** @type {(args: unknown, caller: Fields) => Promise<string>} */
    const execute = async (args, { sessionID }) => {
      const { text, failed } = await link.tool({ session: sessionID, name, arguments: args ?? {}, facts: { dir: directory } });
      if (failed) throw new Error(text);
      return text;
    };
    return [name, { description, args: {}, execute }];
  });
  return { ...hooks, tool: Object.fromEntries(tools) };
}

// OpenCode 2 loads this file too, and wants a setup function in it.
export default { id: "ctxkeel.v1", server, setup() {} };
