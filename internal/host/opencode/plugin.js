// The ctxkeel plugin for OpenCode. It reports what the agent is doing and applies the
// answer; the binary makes every decision. All that it gives the model is stored with
// the conversation, because a change to the system prompt would void the provider's cache.
import { connect, contentOf } from "../shim/bridge.js";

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

/** @param {Fields} host */
export default async function ctxkeel({ client, directory }) {
  /** @type {Fields} */
  let settings = {};
  /** @type {Map<string, NonNullable<Report["facts"]>>} What the latest request showed of each session. */
  const known = new Map();
  /** @type {Set<string>} The sessions that have had no message yet. */
  const created = new Set();
  /** @type {Set<string>} The sessions whose next message is a slash command. */
  const commanded = new Set();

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
    const { compact } = await report(id, { event: "session.idle", moment: "stopped", can: modelID && !oneShot ? ["compact"] : [] });
    if (compact) await client.session.summarize({ path: { id }, body: { providerID, modelID } });
  }

  return harmless({
    config: (config) => void (settings = config),

    async event({ event: { type, properties } }) {
      const id = properties.sessionID ?? properties.info?.id;
      if (type === "session.created") created.add(id);
      if (type === "session.deleted") known.delete(id);
      if (type === "session.idle") await onIdle(id);
      if (type === "session.error" && id && properties.error.name !== "MessageAbortedError") {
        const { message, statusCode } = properties.error.data;
        await report(id, { event: type, moment: "failed", text: message, status: statusCode });
      }
    },

    "command.execute.before": ({ sessionID }) => void commanded.add(sessionID),

    async "chat.message"({ sessionID }, { message, parts }) {
      const { providerID: provider, modelID: model } = message.model;
      const before = known.get(sessionID);
      if (before?.model !== model || before?.provider !== provider) known.set(sessionID, { provider, model });
      /** @type {(synthetic: boolean) => string} */
      const textOf = (synthetic) => contentOf(parts.filter((/** @type {Fields} */ part) => !part.ignored && !!part.synthetic === synthetic)).text;
      const text = textOf(false);
      const images = imagesOf(parts);
      const { refuse, inject } = await report(sessionID, {
        event: "chat.message",
        moment: "prompted",
        can: commanded.delete(sessionID) ? ["inject"] : ["refuse", "inject"],
        id: message.id,
        text,
        images,
        unattended: !text && images.length === 0, // such as the result of a background task
        bytes: Buffer.byteLength(textOf(true)),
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
      known.set(sessionID, { provider: model.providerID, model: model.id, ...capacityOf(model.limit, settings.compaction) });
      await report(sessionID, { event: "chat.params", moment: "requesting" });
    },

    // The host writes the message that follows a compaction itself, and passes it through no other hook.
    async "experimental.chat.messages.transform"(_, { messages }) {
      const { info, parts } = messages.at(-1);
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

    async "experimental.session.compacting"({ sessionID }, { context }) {
      const { steer } = await report(sessionID, { event: "session.compacting", moment: "compacting", can: ["steer"] });
      if (steer) context.push(steer);
    },

    "shell.env": ({ sessionID }, { env }) => void (sessionID && (env.OPENCODE_SESSION_ID = sessionID)),
  });
}
