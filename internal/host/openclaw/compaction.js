// Stands in for a summary that the gateway could not get from its model.
import { createHash } from "node:crypto";

/** @typedef {Record<string, any>} Fields An object of the host's. */

const triesKept = 500;

/**
 * A digest of where each history that the model was left to summarise begins.
 * @type {Set<string>}
 */
const tried = (/** @type {any} */ (globalThis)[Symbol.for("ctxkeel.tried")] ??= new Set());

/**
 * Says whether the gateway has tried to summarise this history before. It tells a plugin of no
 * failure, but a summary that had worked would have moved the history's beginning.
 * @param {Fields} request
 */
function hasFailed({ messages, previousSummary, signal }) {
  const [{ role, timestamp, content } = {}] = messages;
  const beginning = createHash("sha256").update(JSON.stringify([previousSummary, role, timestamp, content])).digest("hex");
  if (tried.has(beginning)) return true;
  tried.add(beginning);
  if (tried.size > triesKept) tried.delete(tried.values().next().value ?? "");
  const calledOff = () => /time(d )?out/i.test(String(signal.reason)) || tried.delete(beginning);
  signal?.addEventListener("abort", calledOff, { once: true });
  return false;
}

/**
 * Gives a message as the gateway would store it, without the parts that no summary holds.
 * @param {Fields} message
 */
function entryOf({ details: _, ...message }) {
  if (Array.isArray(message.content)) message.content = message.content.filter((block) => block.type !== "image" && block.type !== "thinking");
  return { type: "message", message };
}

/**
 * Makes the gateway's compaction provider. When it gives nothing, the gateway asks its model.
 * @param {(entries: object[]) => Promise<string | undefined>} supply
 */
export function fallback(supply) {
  return {
    id: "ctxkeel",
    label: "ctxkeel",
    /** @param {Fields} request */
    async summarize(request) {
      if (!hasFailed(request)) return "";
      const earlier = request.previousSummary ? [{ type: "compaction", summary: request.previousSummary }] : [];
      return (await supply([...earlier, ...request.messages.map(entryOf)])) ?? "";
    },
  };
}
