// The JSON routes, and the types of what they give.
import { element } from "./dom.js";

/**
 * @typedef {object} Report
 * @property {string} host
 * @property {string} id
 * @property {?string} key
 * @property {?string} workspace
 * @property {?string} model
 * @property {?string} updated
 * @property {?string} role
 * @property {?string} parent
 * @property {{tokens: ?number, estimated: boolean, window: number, window_source: string, compacts_at: ?number, levels: number[]}} context
 * @property {{bytes: ?number, limit: ?number, images: number}} request
 * @property {{prompts: number, tool_calls: number, compactions: number, errors: number}} counts
 * @property {{prompts: number, tool_calls: number}} cycle
 * @property {string} level
 * @property {string} zone
 * @property {?string} stuck
 * @property {?{steps: number, low: number, high: number, minutes: ?number}} forecast
 * @property {{kind: string, evidence: string}[]} signals
 * @property {string} advice
 * @property {?string} at_fault
 * @property {boolean} partial
 * @property {Record<string, number>} skipped
 */
/** @typedef {Report & {title: string, history: number[]}} Row */
/** @typedef {{sessions: Row[], problems: {host: string, path: string, error: string}[], roots: string[], left_out: number}} Listing */
/** @typedef {{name: string, tokens: number, count: number}} Part */
/** @typedef {{step: number, at: ?string, tokens: number}} Point */
/** @typedef {{step: number, at: ?string, kind: string, topic?: string, text?: string}} Mark */
/**
 * @typedef {object} Detail
 * @property {Report} session
 * @property {string} title
 * @property {Point[]} points
 * @property {Mark[]} events
 * @property {Mark[]} actions
 * @property {Mark[]} prompts
 * @property {?Part[]} kinds
 * @property {?Part[]} tools
 * @property {?Part[]} files
 * @property {?Part[]} repeated_reads
 * @property {?Part[]} largest
 * @property {?string[]} advice
 * @property {?{empty: boolean, items: ?{kind: string, text: string, kept: boolean}[]}} audit
 * @property {{task?: string, status?: string, last_action?: string, next?: string[]}} state
 * @property {boolean} state_saved
 * @property {string} anchor
 * @property {string} handoff
 */
/** @typedef {{id: number, host?: string, session?: string, origin: string, excerpt: string, at: string}} Hit */
/** @typedef {{hits: Hit[], indexing?: {done: number, total: number}, warning?: string}} Found */

/** @param {string} message shown above the page, which keeps its last content; empty to clear */
function complain(message) {
  const trouble = element("trouble");
  trouble.hidden = !message;
  if (trouble.textContent !== message) trouble.textContent = message;
}

/**
 * Gives undefined after a failure, which it has shown.
 * @param {string} path @param {string} [etag] @returns {Promise<{etag: string, body: any} | undefined>}
 */
export async function get(path, etag = "") {
  try {
    const response = await fetch(location.origin + path, { cache: "no-store", headers: etag ? { "If-None-Match": etag } : {} });
    const body = response.status === 304 ? await response.text().then(() => null) : await response.json();
    complain(body?.error ? body.error[0].toUpperCase() + body.error.slice(1) + "." : "");
    return body?.error ? undefined : { etag: response.headers.get("ETag") ?? "", body };
  } catch {
    complain("ctxkeel serve is not answering. What you see may be out of date.");
    return undefined;
  }
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Calls show with a route's content whenever that changes, and now and then besides, to keep
 * "2 min ago" true. A hidden tab asks for nothing.
 * @param {string} path @param {(body: any) => void} show @param {number} [every] milliseconds
 */
export async function follow(path, show, every = 500) {
  const [link, redraw, retry] = [element("link"), 20_000, 2000];
  let [etag, body, shownAt] = ["", null, 0];
  for (;;) {
    const started = Date.now();
    const answer = await get(path, etag);
    const state = answer ? "Live" : "Not live";
    if (link.textContent !== state) [link.textContent, link.className] = [state, answer ? "live" : "lost"];
    if (answer?.body) [etag, body, shownAt] = [answer.etag, answer.body, 0];
    if (body && Date.now() - shownAt > redraw) {
      show(body);
      shownAt = Date.now();
    }
    await sleep(answer ? Math.max(every, Math.min(Date.now() - started, retry)) : retry);
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/** @param {string} host @param {string} id */
export const sessionURL = (host, id) => `/session/${encodeURIComponent(host)}/${encodeURIComponent(id)}`;
