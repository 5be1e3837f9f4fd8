// The ctxkeel extension for pi. It reports what the agent is doing and applies the
// answer; the binary makes every decision.
import { connect, contentOf, installed } from "../shim/bridge.js";

/**
 * @typedef {Parameters<ReturnType<typeof connect>["ask"]>[0]} Report
 * @typedef {Record<string, any>} Fields An object of the host's, whose types are not installed with the extension.
 */

const link = connect("pi");
const usualReserve = 16_384;
let wholeTurns = false;

/** @param {Fields} ctx */
function factsOf({ model, cwd }) {
  return { dir: cwd, model: model?.id, provider: model?.provider, size: model?.contextWindow, whole_turns: wholeTurns };
}

/**
 * @param {Fields} ctx
 * @param {string} text
 */
function tell(ctx, text) {
  if (ctx.hasUI) ctx.ui.notify(text, "warning");
  else console.error(text);
}

/**
 * Sends a signal, unless the session is one that pi does not store.
 * @param {Fields} ctx
 * @param {Report} signal
 * @returns {ReturnType<typeof link.ask>}
 */
async function report(ctx, signal) {
  const path = ctx.sessionManager.getSessionFile();
  if (!path) return {};
  const can = /** @type {Report["can"]} */ ([...(signal.can ?? []), "notify"]);
  const answer = await link.ask({ ...signal, can, session: ctx.sessionManager.getSessionId(), path, facts: factsOf(ctx) });
  if (answer.notify) tell(ctx, answer.notify);
  return answer;
}

/** @param {Fields} ctx */
function isFresh(ctx) {
  return !ctx.sessionManager.getEntries().some((/** @type {Fields} */ entry) => entry.type === "message");
}

/** @param {Fields} event */
function callOf({ toolCallId, toolName, input, parentToolCallId }) {
  return { id: toolCallId, tool: { name: toolName, input }, nested: Boolean(parentToolCallId) };
}

/** @param {string} content */
function note(content) {
  return { customType: "ctxkeel", content, display: false };
}

/**
 * The entries that the next request is made of, each with its message as the model gets it.
 * @param {Fields} ctx
 * @returns {{id: string, message: Fields}[]}
 */
function contextOf({ sessionManager }) {
  /** @type {Fields[] | undefined} */
  const projected = sessionManager.buildSessionProjection?.().entries;
  if (projected) {
    const all = projected.flatMap(({ sourceEntry, messages }) => messages.map((/** @type {Fields} */ message) => ({ id: sourceEntry.id, message })));
    return all.filter(({ message }) => message.role !== "system");
  }
  /** @type {Fields[]} */
  const branch = sessionManager.getBranch();
  const last = branch.findLast(({ type }) => type === "compaction");
  const kept = last ? branch.slice(branch.findIndex(({ id }) => id === last.firstKeptEntryId || id === last.id)) : branch;
  return [
    ...(last ? [{ id: last.id, message: { role: "compactionSummary", summary: last.summary } }] : []),
    ...kept.filter((entry) => entry.message || entry.content).map((entry) => ({ id: entry.id, message: entry.message ?? entry })),
  ];
}

/**
 * @param {{message: Fields}} entry
 * @returns {NonNullable<Report["messages"]>[number]}
 */
function describe({ message }) {
  const { text, images } = contentOf(message.content ?? message.summary ?? message.output);
  const content = { text, images: images.map(({ data }) => ({ bytes: data?.length })) };
  switch (message.role) {
    case "toolResult":
      return { role: "other", results: [{ id: message.toolCallId, failed: message.isError, ...content }] };
    case "assistant": {
      const calls = /** @type {Fields[]} */ (message.content).filter(({ type }) => type === "toolCall");
      return { role: "assistant", text, calls: calls.map(({ id, name, arguments: input }) => ({ id, name, input })) };
    }
    case "compactionSummary":
      return { role: "summary", text };
    default:
      return { role: message.role === "user" ? "user" : "other", ...content };
  }
}

/**
 * Whether the host will compact before its next request.
 * @param {Fields} pi
 * @param {Fields} ctx
 */
function isAtCompactionPoint(pi, ctx) {
  const { enabled, reserveTokens, modelOverrides } = pi.getSettings().compaction ?? {};
  const reserve = modelOverrides?.[`${ctx.model.provider}/${ctx.model.id}`]?.reserveTokens ?? reserveTokens ?? usualReserve;
  const { tokens, contextWindow } = ctx.getContextUsage();
  return enabled !== false && tokens > contextWindow - reserve;
}

/** @param {Fields} pi */
export default function ctxkeel(pi) {
  let inLoop = false;
  /** @type {{aborted: boolean} | undefined} The abort signal of a summary that has begun and not ended. */
  let summarising;
  // The host does not give its version. Those that have this method all compact inside a tool loop.
  wholeTurns = typeof pi.getSettings !== "function";

  /**
   * A handler that throws would block the tool, so none may.
   * @param {string} name
   * @param {(event: Fields, ctx: Fields, ask: (signal: Omit<Report, "event">) => ReturnType<typeof report>) => unknown} handler
   */
  const on = (name, handler) =>
    pi.on(name, async (/** @type {Fields} */ event, /** @type {Fields} */ ctx) => {
      try {
        return await handler(event, ctx, (signal) => report(ctx, { event: name, ...signal }));
      } catch {
        return undefined;
      }
    });

  on("session_start", async (_, ctx, ask) => void (await ask({ moment: "started", fresh: isFresh(ctx) })));

  on("input", async (event, ctx, ask) => {
    const { images } = contentOf(event.images);
    const { refuse } = await ask({ moment: "prompted", can: ["refuse"], text: event.text, images, unattended: event.source === "extension" });
    if (!refuse) return undefined;
    tell(ctx, refuse);
    return { action: "handled" };
  });

  on("before_agent_start", async (_, ctx, ask) => {
    const { inject } = await ask({ moment: "requesting", can: ["inject"], fresh: isFresh(ctx) });
    return inject ? { message: note(inject) } : undefined;
  });

  on("tool_call", async (event, _, ask) => {
    const { refuse } = await ask({ moment: "calling", can: ["refuse"], ...callOf(event) });
    return refuse ? { block: true, reason: refuse } : undefined;
  });

  on("tool_result", async (event, _, ask) => {
    if (event.parentToolCallId) return undefined; // it goes to a script, not to the model
    const { replace, inject } = await ask({
      moment: "returned",
      can: ["replace", "inject"],
      failed: event.isError,
      ...callOf(event),
      ...contentOf(event.content),
    });
    if (!replace && !inject) return undefined;
    const content = replace ? [{ type: "text", text: replace }] : [...event.content];
    if (inject) content.push({ type: "text", text: inject });
    return { content };
  });

  // Results can be replaced only here, just before the host looks whether to compact.
  on("turn_end", async (event, ctx, ask) => {
    if (event.outcome !== "completed" || !isAtCompactionPoint(pi, ctx)) return undefined;
    const context = contextOf(ctx);
    const { room } = await ask({ moment: "crowded", can: ["trim"], messages: context.map(describe) });
    if (!room) return undefined;
    const edits = context.flatMap(({ id, message }) => {
      const text = room.pointers?.[message.toolCallId];
      return text ? [{ type: "context_edit", targetId: id, replacement: { content: [{ type: "text", text }] } }] : [];
    });
    return { entries: [...event.entries, ...edits, { type: "custom", customType: "ctxkeel", data: { ctxkeelTokens: room.tokens } }] };
  });

  /**
   * Old versions announce no failure, so there it shows only as a summary that never ended.
   * @param {(signal: Omit<Report, "event">) => unknown} ask
   */
  const reportFailure = async (ask) => {
    const failed = summarising?.aborted === false;
    summarising = undefined;
    if (failed) await ask({ moment: "crowded", failed });
  };

  on("session_compact_failed", (event, _, ask) => (event.aborted ? void (summarising = undefined) : reportFailure(ask)));
  on("session_shutdown", (_event, _ctx, ask) => (wholeTurns ? reportFailure(ask) : undefined));

  on("session_before_compact", async (event, ctx, ask) => {
    const manual = event.reason === "manual";
    await reportFailure(ask);
    await ask({ moment: "compacting", manual });
    const context = contextOf(ctx);
    const { room } = await ask({ moment: "crowded", can: ["supply", "keep"], manual, messages: context.map(describe) });
    if (!room) return void (summarising = event.signal);
    // An id that no entry has keeps none.
    const firstKeptEntryId = context[room.keep]?.id ?? "none";
    return { compaction: { summary: room.summary, firstKeptEntryId, tokensBefore: event.preparation.tokensBefore, details: { ctxkeelTokens: room.tokens } } };
  });

  on("session_compact", async (event, ctx, ask) => {
    summarising = undefined;
    const { id, summary } = event.compactionEntry;
    const { inject } = await ask({ moment: "compacted", can: ["inject"], id, text: summary, manual: event.reason === "manual" });
    // Only a steering message reaches a request that is about to go, but at the end of a run it would cause one.
    const requestIsAhead = inLoop || event.willRetry || ctx.hasPendingMessages();
    if (inject) pi.sendMessage(note(inject), requestIsAhead ? { deliverAs: "steer" } : { triggerTurn: false });
  });

  on("agent_start", () => void (inLoop = true));

  on("agent_end", async (event, _, ask) => {
    inLoop = false;
    const last = event.messages.at(-1);
    await ask(last?.stopReason === "error" ? { moment: "failed", text: last.errorMessage } : { moment: "stopped" });
  });

  // Only newer versions say when no retry or compaction of their own is still to come.
  on("agent_settled", async (_, ctx, ask) => {
    if (ctx.hasUI && (await ask({ moment: "stopped", can: ["compact"] })).compact) ctx.compact();
  });

  for (const spec of installed.tools) {
    pi.registerTool({
      ...spec,
      label: spec.name,
      /** @type {(id: string, args: unknown, signal: unknown, onUpdate: unknown, ctx: Fields) => Promise<object>} */
      execute: async (_id, args, _signal, _onUpdate, ctx) => {
        const session = ctx.sessionManager.getSessionFile();
        if (!session) throw new Error("ctxkeel does not follow a session that pi does not store.");
        const { text, failed } = await link.tool({ session, name: spec.name, arguments: args ?? {}, facts: factsOf(ctx) });
        if (failed) throw new Error(text);
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }
}
