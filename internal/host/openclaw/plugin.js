// The ctxkeel plugin for OpenClaw. It reports what the gateway is doing and applies
// the answer; the binary makes every decision.
import { execFile } from "node:child_process";
import { basename, join } from "node:path";
import { connect, contentOf, installed, silence } from "../shim/bridge.js";
import { fallback } from "./compaction.js";

/**
 * @typedef {Parameters<ReturnType<typeof connect>["ask"]>[0]} Report
 * @typedef {Record<string, any>} Fields An object of the host's, whose types are not installed with the plugin.
 *
 * @typedef {object} Chat What one hook learns about a session and a later one needs.
 * @property {{channel: string, to: string, accountId?: string, threadId?: string}} [route] Where the latest message came from.
 * @property {Report["author"]} [author]
 * @property {boolean} [group]
 * @property {boolean} [unattended]
 * @property {number} [requestBytes]
 * @property {number} [size]
 * @property {string} [inForce] What the latest answer put in the system prompt. It stays there if the next is late.
 * @property {string} [stored] The latest such text that Claude Code has in its history.
 */

const chatsKept = 2_000;
const gatewayTimeout = 600_000;
const nestedCall = "tool_search_code:";

// The gateway loads this module more than once, and gives each copy some of the hooks.
/** @type {{link: ReturnType<typeof connect>, chats: Map<string, Chat>}} */
const { link, chats } = (/** @type {any} */ (globalThis)[Symbol.for(`ctxkeel.1 ${installed.exe}`)] ??= {
  link: connect("openclaw"),
  chats: new Map(),
});

/** @param {string} key */
function chatOf(key) {
  const chat = chats.get(key) ?? {};
  chats.delete(key);
  chats.set(key, chat);
  if (chats.size > chatsKept) chats.delete(chats.keys().next().value ?? "");
  return chat;
}

/**
 * Gives the key that a session is stored under, or nothing for one that is not stored.
 * @param {Fields} ctx
 * @returns {string | undefined}
 */
function keyOf({ sessionKey, trigger }) {
  if (!sessionKey || trigger === "memory" || /:internal-session-effects:|:incognito-/.test(sessionKey)) return undefined;
  return sessionKey.replace(/(:cron:[^:]+):run:.*/, "$1");
}

/**
 * Keeps text from pinging anybody, or from being taken for one of the host's reply directives.
 * @param {string} text
 */
function inert(text) {
  return text.replace(/@|<(?=!)|\[(?=\[)|!(?=\[)|MEDIA(?=:)/gi, "$&\u200b");
}

/**
 * A hook that throws blocks the tool or turn, so none may.
 * @param {Fields} api
 * @param {(event: Fields, ctx: Fields) => Promise<unknown> | unknown} handler
 * @returns {(event: Fields, ctx: Fields) => Promise<unknown>}
 */
function harmless(api, handler) {
  return async (event, ctx) => {
    try {
      return await handler(event, ctx ?? {});
    } catch (error) {
      api.logger?.warn(`ctxkeel: ${error}`);
      return undefined;
    }
  };
}

/**
 * Sends a signal for the session in ctx, and starts the notice or compaction that it asks for.
 * @param {Fields} api
 * @param {Fields} ctx
 * @param {Report} signal
 * @returns {ReturnType<typeof link.ask>}
 */
async function report(api, ctx, signal) {
  const key = keyOf(ctx);
  if (!key) return {};
  const chat = chatOf(key);
  const { route, unattended, requestBytes } = chat;
  chat.requestBytes = undefined;
  const agent = ctx.agentId ?? key.split(":")[1] ?? "main";
  // A notice in the web chat is an entry in the transcript, so it waits for the turn to end.
  const canNotify = route && !unattended && (route.channel !== "webchat" || signal.moment === "stopped");

  const answer = await link.ask({
    ...signal,
    can: [...(signal.can ?? []), ...(canNotify ? /** @type {const} */ (["notify"]) : [])],
    session: ctx.sessionId,
    key,
    path: join(api.runtime.state.resolveStateDir(), "agents", agent, "agent", "openclaw-agent.sqlite"),
    facts: { size: chat.size, group: chat.group, ...signal.facts },
    unattended,
    request_bytes: requestBytes,
  });
  const warn = (/** @type {unknown} */ error) => api.logger?.warn(`ctxkeel: ${error}`);
  const posted = answer.notify && route ? post(api, key, route, inert(answer.notify)).catch(warn) : Promise.resolve();
  if (answer.compact) posted.then(() => callGateway("sessions.compact", { key })).catch(warn);
  return answer;
}

/**
 * The gateway takes these requests from its command line, but not from a plugin.
 * @param {string} method
 * @param {object} params
 * @returns {Promise<void>}
 */
function callGateway(method, params) {
  const args = [process.argv[1], "gateway", "call", method, "--params", JSON.stringify(params), "--timeout", `${gatewayTimeout}`];
  return new Promise((resolve, reject) => {
    execFile(process.execPath, args, { timeout: gatewayTimeout, windowsHide: true }, (error) => (error ? reject(error) : resolve()));
  });
}

/**
 * @param {Fields} api
 * @param {string} sessionKey
 * @param {NonNullable<Chat["route"]>} route
 * @param {string} text
 */
async function post(api, sessionKey, { channel, ...target }, text) {
  if (channel === "webchat") return callGateway("chat.inject", { sessionKey, message: text });
  const outbound = await api.runtime.channel.outbound.loadAdapter(channel);
  await outbound.sendText({ cfg: api.runtime.config?.current?.() ?? api.config, ...target, text });
}

/**
 * Gives the model that a chat will start with, for a session that has yet to make a request.
 * @param {Fields} cfg
 * @param {string} agent
 */
function configuredModel(cfg, agent) {
  const setting = cfg.agents?.entries?.[agent]?.model ?? cfg.agents?.defaults?.model;
  const [provider, ...rest] = String(setting?.primary ?? setting ?? "").split("/");
  const model = rest.join("/");
  const listed = cfg.models?.providers?.[provider]?.models?.find((/** @type {Fields} */ entry) => entry.id === model);
  return model ? { provider, model, size: listed?.contextTokens ?? listed?.contextWindow } : {};
}

/**
 * Says whether a sender is the owner, by the host's rule, where the host does not tell a plugin.
 * @param {Fields} cfg
 * @param {string} channel
 * @param {string} id
 * @param {string[]} [scopes] What a client of the gateway itself may do.
 */
function isOwner(cfg, channel, id, scopes) {
  const owners = (cfg.commands?.ownerAllowFrom ?? []).map((/** @type {unknown} */ owner) => String(owner).trim().toLowerCase());
  const names = id ? [id, `${channel}:${id}`] : [];
  return (channel === "webchat" && scopes?.includes("operator.admin")) || names.some((name) => owners.includes(name.toLowerCase()));
}

/**
 * The web chat lists its larger images only in the record that it is about to store.
 * @param {Fields} api
 * @param {Fields} message
 * @param {Fields} ctx
 */
async function imagesOf(api, message, ctx) {
  const record = message.Provider === "webchat" ? await ctx.userTurnTranscriptRecorder?.resolveMessage() : undefined;
  const inbound = join(api.runtime.state.resolveStateDir(), "media", "inbound");
  /** @type {Fields[]} */
  const files = record?.__openclaw?.media ?? message.media ?? [];
  return files
    .filter((file) => file.kind === "image" || file.contentType?.startsWith("image/"))
    .map((file) => ({ path: file.path ?? join(inbound, basename(file.url ?? "")), type: file.contentType }));
}

/**
 * Checks a message before the host stores it.
 * @param {Fields} api
 * @param {Fields} event
 * @param {Fields} ctx
 */
async function onMessage(api, event, ctx) {
  const message = event.ctx;
  const key = keyOf(event);
  if (!key || event.isTailDispatch || (message.InputProvenance?.kind ?? "external_user") !== "external_user") return undefined;
  const chat = chatOf(key);
  const channel = event.originatingChannel ?? message.Provider;
  const to = event.originatingTo ?? message.To;
  const mayPost = channel && to && event.sendPolicy !== "deny";
  chat.route = mayPost ? { channel, to, accountId: event.originatingAccountId, threadId: event.originatingThreadId } : undefined;
  const owner = isOwner(ctx.cfg, message.Provider, message.SenderId, message.GatewayClientScopes);
  chat.author = { id: message.SenderId, name: message.SenderName, guest: !owner };
  chat.group ||= message.ChatType === "group" || message.ChatType === "channel";
  chat.unattended = false;

  const isCommand = (message.CommandTurn?.kind ?? "normal") !== "normal" || /^\s*\/[\w-]+(\s|:|$)/.test(message.CommandBody ?? "");
  if (isCommand) return undefined;

  const agentId = message.AgentId ?? key.split(":")[1];
  const stored = api.runtime.agent.session.getSessionEntry({ agentId, sessionKey: key });
  const answer = await report(api, { sessionKey: key, agentId, sessionId: stored?.sessionId }, {
    event: "reply_dispatch",
    moment: "prompted",
    can: ["refuse"],
    id: message.MessageSid,
    text: message.BodyForAgent ?? message.RawBody,
    images: await imagesOf(api, message, ctx),
    author: chat.author,
    facts: {
      ...(stored?.contextTokens ? {} : configuredModel(ctx.cfg, agentId)),
      channel,
      workspace: api.runtime.agent.resolveAgentWorkspaceDir(ctx.cfg, agentId),
    },
  });
  if (!answer.refuse) return undefined;

  // The web chat would store a message even though it was answered here.
  ctx.userTurnTranscriptRecorder?.markBlocked();
  const queuedFinal = event.sendPolicy !== "deny" && ctx.dispatcher.sendFinalReply({ text: inert(answer.refuse) });
  ctx.recordProcessed("completed", { reason: "ctxkeel" });
  ctx.markIdle("message_completed");
  return { handled: true, queuedFinal, counts: ctx.dispatcher.getQueuedCounts() };
}

/**
 * Runs before each attempt at a turn. The host stores nothing that is added here, so it goes in the
 * system prompt: in the turn's own message, it would keep the next request from reusing the cache.
 * @param {Fields} api
 * @param {Fields} event
 * @param {Fields} ctx
 */
async function onAttempt(api, event, ctx) {
  const key = keyOf(ctx);
  if (!key) return undefined;
  const chat = chatOf(key);
  const byPerson = (ctx.trigger ?? "user") === "user" && (ctx.inputProvenance?.kind ?? "external_user") === "external_user";
  chat.unattended = !byPerson;
  chat.size = ctx.contextTokenBudget ?? chat.size;
  if (byPerson && ctx.channel !== chat.route?.channel) chat.route = chat.author = undefined;

  const fresh = event.messages?.every((/** @type {Fields} */ message) => message.role === "user");
  const answer = await report(api, ctx, {
    event: "before_prompt_build",
    moment: "requesting",
    can: ["inject"],
    fresh,
    clipped: ["assistant", "toolResult"].includes(event.messages?.[0]?.role),
    text: byPerson ? (event.currentUserMessage ?? event.prompt) : undefined,
    author: chat.author ?? { id: ctx.senderId, guest: Boolean(ctx.channel) },
    facts: {
      model: ctx.modelId,
      provider: ctx.modelProviderId,
      dir: ctx.workspaceDir,
      channel: byPerson && !key.includes(":subagent:") ? (ctx.channel ?? "cli") : undefined,
    },
  });
  if (answer !== silence) chat.inForce = answer.inject;
  if (ctx.modelProviderId === "claude-cli") return changeOf(chat, fresh);
  return chat.inForce ? { appendSystemContext: chat.inForce } : undefined;
}

/**
 * Claude Code keeps the system prompt that it started with, but stores what is added to a turn.
 * @param {Chat} chat
 * @param {boolean} fresh
 */
function changeOf(chat, fresh) {
  const before = fresh ? undefined : chat.stored;
  chat.stored = chat.inForce;
  if (chat.inForce === before) return undefined;
  const replaces = fresh ? "" : "[ctxkeel] Earlier notes of ctxkeel's in this conversation no longer hold.\n";
  return { prependContext: replaces + (chat.inForce ?? "") };
}

/**
 * A call through the tool_call wrapper is reported once, as the tool that it reaches.
 * @param {Fields} api
 * @param {Fields} event
 * @param {Fields} ctx
 */
async function onCall(api, event, ctx) {
  if (event.toolName === "tool_call" || !ctx.runId) return undefined;
  const id = String(event.toolCallId);
  const { refuse } = await report(api, ctx, {
    event: "before_tool_call",
    moment: "calling",
    can: ["refuse"],
    id: id.startsWith(nestedCall) ? id.split(":")[1] : id,
    tool: { name: event.toolName, input: event.params },
  });
  return refuse ? { block: true, blockReason: refuse } : undefined;
}

/**
 * @param {Fields} api
 * @param {Fields} event
 * @param {Fields} ctx
 */
async function onResult(api, event, ctx) {
  if (String(event.toolCallId).startsWith(nestedCall)) return undefined;
  const onlyShown = ctx.runtime === "codex" && !event.threadId; // a tool of Codex's own, which has the result already
  const { replace, inject } = await report(api, ctx, {
    event: "tool_result",
    moment: "returned",
    can: onlyShown ? [] : ["replace", "inject"],
    id: event.toolCallId,
    tool: { name: event.toolName, input: event.args },
    failed: event.isError,
    ...contentOf(event.result.content),
  });
  if (!replace && !inject) return undefined;
  const content = replace ? [{ type: "text", text: replace }] : [...event.result.content];
  if (inject) content.push({ type: "text", text: inject });
  return { result: { ...event.result, content } };
}

/**
 * Runs after each attempt, which the host calls a success even when it was refused.
 * @param {Fields} api
 * @param {Fields} event
 * @param {Fields} ctx
 */
async function onAttemptEnd(api, event, ctx) {
  const last = event.messages?.at(-1);
  if (last?.stopReason === "error") {
    const status = Number.parseInt(last.errorCode ?? last.errorMessage) || undefined;
    await report(api, ctx, { event: "agent_end", moment: "failed", text: last.errorMessage, status });
  } else {
    await report(api, ctx, { event: "agent_end", moment: "stopped", can: ["compact"] });
  }
}

/**
 * @param {Fields} event
 * @param {Fields} ctx
 */
function onModelCall(event, ctx) {
  const key = keyOf(ctx);
  if (!key || String(event.callId).includes(":compaction:")) return;
  Object.assign(chatOf(key), { requestBytes: event.requestPayloadBytes, size: event.contextTokenBudget });
}

/**
 * Asks for a summary of the entries alone, since the gateway does not say whose they are.
 * @param {Fields} api
 * @param {object[]} entries
 */
async function supply(api, entries) {
  const workspace = api.runtime.agent.resolveAgentWorkspaceDir(api.config, "main");
  /** @type {Report & {entries: object[]}} */
  const signal = { event: "summarize", moment: "crowded", can: ["supply"], failed: true, facts: { workspace }, entries };
  return (await link.ask(signal)).room?.summary;
}

/**
 * Runs a tool or the chat command for whoever is behind ctx.
 * @param {Fields} ctx
 * @param {string} name
 * @param {unknown} args
 */
function useTool(ctx, name, args) {
  const key = keyOf(ctx);
  if (!key) return Promise.resolve({ text: "ctxkeel does not follow this session.", failed: true });
  const chat = chatOf(key);
  const id = ctx.requesterSenderId ?? ctx.senderId;
  const author = { id, name: id === chat.author?.id ? chat.author?.name : undefined, guest: ctx.senderIsOwner !== true };
  const facts = { group: chat.group || /:(channel|group):/.test(key) };
  return link.tool({ session: key, name, arguments: args ?? {}, author, facts });
}

export default {
  id: "ctxkeel",
  name: "ctxkeel",

  /** @param {Fields} api */
  register(api) {
    /** @type {(hook: string, handler: Parameters<typeof harmless>[1]) => void} */
    const on = (hook, handler) => api.on(hook, harmless(api, handler));
    on("reply_dispatch", (event, ctx) => onMessage(api, event, ctx));
    on("before_prompt_build", (event, ctx) => onAttempt(api, event, ctx));
    on("before_tool_call", (event, ctx) => onCall(api, event, ctx));
    on("agent_end", (event, ctx) => onAttemptEnd(api, event, ctx));
    on("model_call_ended", onModelCall);
    on("before_compaction", async (_, ctx) => void (await report(api, ctx, { event: "before_compaction", moment: "compacting" })));
    on("after_compaction", async ({ compactedCount }, ctx) => {
      if (compactedCount !== 0) await report(api, ctx, { event: "after_compaction", moment: "compacted" });
    });
    on("session_start", async (_, ctx) => void (await report(api, ctx, { event: "session_start", moment: "started" })));
    api.registerCompactionProvider?.(fallback((entries) => supply(api, entries)));
    api.registerAgentToolResultMiddleware?.(
      harmless(api, (event, ctx) => onResult(api, event, ctx)),
      { runtimes: ["openclaw", "codex"] },
    );

    for (const spec of installed.tools) {
      const create = (/** @type {Fields} */ ctx) => ({
        ...spec,
        label: spec.name,
        async execute(/** @type {string} */ _id, /** @type {unknown} */ args) {
          const { text, failed } = await useTool(ctx, spec.name, args);
          if (failed) throw new Error(text);
          return { content: [{ type: "text", text }], details: {} };
        },
      });
      api.registerTool(create, { name: spec.name });
    }
    api.registerCommand({
      name: "ctxkeel",
      description: "Session health: status, pin TEXT, forget TEXT, anchor, checkpoint, compress or handoff",
      acceptsArgs: true,
      requireAuth: false, // anybody may ask; the binary lets only the owner change what is shared
      async handler(/** @type {Fields} */ ctx) {
        const senderIsOwner = ctx.senderIsOwner ?? isOwner(ctx.config, ctx.channel, ctx.senderId, ctx.gatewayClientScopes);
        const { text } = await useTool({ ...ctx, senderIsOwner }, "command", { text: ctx.args ?? "" });
        return { text: inert(text) };
      },
    });
  },
};
