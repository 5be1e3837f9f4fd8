// The ctxkeel plugin for OpenCode 2. It reports what the agent is doing and applies the
// answer; the binary makes every decision.
import { connect, installed } from "../shim/bridge.js";

/**
 * @typedef {Parameters<ReturnType<typeof connect>["ask"]>[0]} Report
 * @typedef {Record<string, any>} Fields An object of the host's, whose types are not installed with the plugin.
 * @typedef {{after: string, text: string}} Note What the model was given, and the id of the message that it follows.
 */

const link = connect("opencode");
const notFailures = ["aborted", "compaction.interrupted", "compaction.unavailable"];

/** The one kind of error that a hook may throw: it stops the prompt or call. */
class Refusal extends Error {}

/**
 * Splits a result's content, a string or a list of blocks, into a signal's fields.
 * @param {string | Fields[]} [content]
 */
function outputOf(content = []) {
  if (typeof content === "string") return { text: content, images: [] };
  return {
    text: content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"),
    images: content.flatMap(({ type, uri, mime }) => (type === "file" && uri.startsWith("data:") ? [{ data: uri, type: mime }] : [])),
  };
}

/**
 * Measures the files attached to a prompt, which the host has yet to read.
 * @param {Fields[]} [files]
 */
function imagesOf(files = []) {
  return files.flatMap(/** @returns {NonNullable<Report["images"]>} */ ({ uri }) => {
    if (/^data:(image\/|application\/pdf)/.test(uri)) return [{ data: uri }];
    return /^file:.*\.(png|jpe?g|gif|webp|pdf)$/i.test(uri) ? [{ path: decodeURIComponent(new URL(uri).pathname).replace(/^\/(?=\w:)/, "") }] : [];
  });
}

/**
 * Gives a request's message as the binary takes it.
 * @param {Fields} message
 * @param {Map<string, string>} types What the host stores each message as.
 * @returns {NonNullable<Report["messages"]>[number]}
 */
function messageOf({ id, role, content }, types) {
  const partsOf = (/** @type {string} */ type) => /** @type {Fields[]} */ (content).filter((part) => part.type === type);
  const stored = types.get(id) ?? role;
  return {
    role: stored === "user" || stored === "assistant" ? stored : stored === "compaction" ? "summary" : "other",
    text: outputOf(content).text,
    calls: partsOf("tool-call").map(({ id, name, input }) => ({ id, name, input })),
    results: partsOf("tool-result").map(({ id, result: { type, value } }) => ({
      id,
      failed: type === "error",
      denied: value?.error?.type === "permission.rejected",
      ...outputOf(type === "content" || typeof value === "string" ? value : JSON.stringify(value)),
    })),
  };
}

/**
 * @param {Fields[]} messages
 * @param {Record<string, string>} pointers
 */
function trimmed(messages, pointers) {
  /** @type {Fields[]} */
  const copies = JSON.parse(JSON.stringify(messages));
  for (const part of copies.flatMap((message) => message.content)) {
    if (part.type === "tool-result" && Object.hasOwn(pointers, part.id)) part.result = { type: "text", value: pointers[part.id] };
  }
  return copies;
}

/**
 * Puts each note where the model first saw it, which leaves the provider's cache intact.
 * @param {Fields[]} messages
 * @param {Note[]} notes
 */
function insert(messages, notes) {
  for (const { after, text } of notes) {
    let at = messages.findIndex(({ id }) => id === after) + 1;
    if (at === 0) continue;
    while (messages[at] && !messages[at].id) at++;
    messages.splice(at, 0, { role: "user", content: [{ type: "text", text }] });
  }
}

/** @param {Fields} host */
async function setup({ session, tool, model, event, rpc, storage, location }) {
  const dir = location.directory;
  /** @type {Map<string, NonNullable<Report["facts"]>>} The model of each session that runs here. */
  const known = new Map();
  /** @type {Map<string, {messages: Report["messages"], summary?: string}>} The compactions under way, and our summary for one that failed. */
  const compacting = new Map();
  /** @type {Set<string>} The running scripts, whose own calls bear their ids. */
  const scripts = new Set();
  const notices = await rpc.register({ id: "ctxkeel", methods: {}, events: { notice: { schema: { type: "object" } } } }, {});

  /** @type {(sessionID: string, message: string) => Promise<void>} */
  const tell = (sessionID, message) => notices.events.emit("notice", { sessionID, message }).catch(() => {});

  /**
   * @param {string} id
   * @param {Report} signal
   */
  async function report(id, signal) {
    const can = /** @type {Report["can"]} */ ([...(signal.can ?? []), "notify"]);
    const answer = await link.ask({ ...signal, can, session: id, facts: { dir, ...known.get(id) } });
    if (answer.notify) await tell(id, answer.notify);
    return answer;
  }

  /**
   * @param {string} sessionID
   * @param {Fields} [used]
   */
  async function learn(sessionID, used) {
    const { provider, model: id } = known.get(sessionID) ?? {};
    if (!used || (used.providerID === provider && used.id === id)) return;
    const { data } = await model.list();
    const { context, input } = data.find((/** @type {Fields} */ each) => each.providerID === used.providerID && each.id === used.id)?.limit ?? {};
    known.set(sessionID, { provider: used.providerID, model: used.id, size: Math.min(input || context, context || input) || undefined });
  }

  /** @type {(domain: Fields, name: string, hook: (input: Fields) => unknown) => Promise<unknown>} */
  const on = (domain, name, hook) =>
    domain.hook(name, async (/** @type {Fields} */ input) => {
      try {
        await hook(input);
      } catch (error) {
        if (error instanceof Refusal) throw error;
      }
    });

  await on(session, "prompt", async ({ sessionID, messageID, prompt: { text, files } }) => {
    await learn(sessionID, (await session.get({ sessionID })).model ?? (await model.default()).data);
    const { refuse } = await report(sessionID, { event: "chat.message", moment: "prompted", can: ["refuse"], id: messageID, text, images: imagesOf(files) });
    if (!refuse) return;
    await tell(sessionID, refuse);
    throw new Refusal(refuse);
  });

  // A message that a plugin has the host store would cost a request of its own, so the notes are kept apart.
  await on(session, "context", async ({ sessionID, model: used, messages }) => {
    /** @type {Note[]} */
    let notes = (await storage.get(sessionID)) ?? [];
    await learn(sessionID, used);
    const fresh = !messages.some((/** @type {Fields} */ { role, metadata }) => role === "assistant" || metadata?.keepID);
    const { inject } = await report(sessionID, { event: "chat.params", moment: "requesting", can: ["inject"], fresh });
    if (inject) {
      const ids = messages.flatMap((/** @type {Fields} */ { id }) => id ?? []);
      notes = [...notes.filter(({ after }) => ids.includes(after)), { after: ids.at(-1), text: inject }];
      await storage.set(sessionID, notes);
    }
    insert(messages, notes);
  });

  await on(tool, "execute.before", async ({ sessionID, id, tool: name, input }) => {
    const nested = scripts.has(sessionID + id);
    const { refuse } = await report(sessionID, { event: "tool.execute.before", moment: "calling", can: ["refuse"], id, nested, tool: { name, input } });
    if (refuse) throw new Refusal(refuse);
    if (name === "execute") scripts.add(sessionID + id);
  });

  await on(tool, "execute.after", async (call) => {
    const { sessionID, id, tool: name, input, result, error } = call;
    if (name === "execute") scripts.delete(sessionID + id);
    if (scripts.has(sessionID + id)) return; // it goes to the script, not to the model
    const { replace } = await report(sessionID, {
      event: "tool.execute.after",
      moment: "returned",
      can: result ? ["replace"] : [],
      id,
      tool: { name, input },
      failed: Boolean(error || result.metadata?.exit),
      ...outputOf(error?.message ?? result.content ?? JSON.stringify(result.output)),
    });
    if (replace) call.result = { ...result, content: [{ type: "text", text: replace }] };
  });

  await on(session, "compaction", async (request) => {
    const { sessionID, messages } = request;
    const ready = compacting.get(sessionID)?.summary;
    if (compacting.delete(sessionID) && ready) return void (request.result = { summary: ready });

    /** @type {Fields[]} */
    const stored = await session.context({ sessionID });
    const running = stored.findLast(({ type, status }) => type === "compaction" && status === "running");
    if (!running) return; // the host is summarising ahead of need, and may never use it
    const manual = running.reason === "manual";
    const types = new Map(stored.map(({ id, type }) => [id, type]));
    const context = messages.map((/** @type {Fields} */ message) => messageOf(message, types));
    const { steer } = await report(sessionID, { event: "session.compacting", moment: "compacting", can: ["steer"], manual });
    const { room } = await report(sessionID, { event: "session.compacting", moment: "crowded", can: ["trim", "supply"], manual, messages: context });
    if (room?.summary) {
      request.result = { summary: room.summary };
    } else if (room?.pointers) {
      const native = { messages: trimmed(messages, room.pointers) };
      request.result = { summary: "ctxkeel trimmed old tool results, and kept the dialogue.", native, metadata: { ctxkeelTokens: room.tokens } };
      await storage.remove(sessionID);
    } else {
      compacting.set(sessionID, { messages: context });
      insert(messages, (await storage.get(sessionID)) ?? []);
      // At the end it spares the provider's cache, but after an overflow the host leaves the end out.
      if (steer) messages.push({ role: "user", content: [{ type: "text", text: steer }] });
    }
  });

  await tool.transform((/** @type {Fields} */ tools) => {
    for (const { name, description, parameters } of installed.tools) {
      /** @type {(args: unknown, caller: Fields) => Promise<object>} */
      const execute = async (args, { sessionID }) => {
        const { text, failed } = await link.tool({ session: sessionID, name, arguments: args ?? {}, facts: { dir } });
        if (failed) throw new Error(text);
        return { content: text };
      };
      tools.add({ name, description, input: parameters, options: { codemode: false }, execute });
    }
  });

  /** @type {Record<string, (data: Fields) => unknown>} */
  const handlers = {
    "session.compaction.ended": ({ sessionID }) => compacting.delete(sessionID),

    async "session.compaction.failed"({ sessionID, reason, error }) {
      const { messages } = compacting.get(sessionID) ?? {};
      if (!compacting.delete(sessionID) || notFailures.includes(error.type)) return;
      const manual = reason === "manual";
      const { room } = await report(sessionID, { event: "session.compaction.failed", moment: "crowded", can: ["supply"], failed: true, manual, messages });
      if (!room?.summary) return;
      compacting.set(sessionID, { messages, summary: room.summary });
      if (manual) await session.compact({ sessionID });
    },

    async "session.execution.failed"({ sessionID, error }) {
      // The turn ended with its compaction. Taken up again, it starts with another, which is ours.
      if (compacting.get(sessionID)?.summary) await session.synthetic({ sessionID, text: "Continue if you have next steps.", description: "ctxkeel supplies the summary" });
      else await report(sessionID, { event: "session.error", moment: "failed", text: error.message, status: error.status });
    },

    async "session.execution.succeeded"({ sessionID }) {
      if (compacting.has(sessionID)) return;
      const { compact } = await report(sessionID, { event: "session.idle", moment: "stopped", can: ["compact"] });
      if (compact) await session.compact({ sessionID });
    },

    "session.deleted": ({ sessionID }) => (known.delete(sessionID), storage.remove(sessionID)),
  };

  // The host runs one copy of the plugin for each folder, and tells each of every session.
  const stop = new AbortController();
  (async () => {
    for await (const { type, data } of event.subscribe({ types: Object.keys(handlers), signal: stop.signal })) {
      try {
        if (type === "session.deleted" || known.has(data.sessionID) || compacting.has(data.sessionID)) await handlers[type]?.(data);
      } catch {
        // The next event may go better.
      }
    }
  })().catch(() => {});
  return () => stop.abort();
}

export default { id: "ctxkeel", setup };
