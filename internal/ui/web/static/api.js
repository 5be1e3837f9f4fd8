// The JSON routes, and the types of what they give.
import { element, patch } from "./dom.js";
import { prose } from "./parts.js";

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
 * @property {boolean} [ended]
 */
/** @typedef {Report & {title: string, opening: string, stopped: string, open: ?string[], branch: string, project: string, history: number[], ended: boolean}} Row */
/** @typedef {{done: number, total: number}} Progress */
/** @typedef {{sessions: Row[], problems: Problem[], roots: string[], left_out: number, reading?: Progress, error?: string}} Listing */
/** @typedef {{name: string, tokens: number, count: number}} Part */
/** @typedef {Record<"kinds" | "mcp_servers" | "skills" | "rules_files" | "tools" | "commands" | "files", ?Part[]>} Shares */
/** @typedef {{host: string, path: string, error: string}} Problem */
/** @typedef {{kind: string, status: string, text: string, answers?: string, under?: string, author: string, name?: string, message: number, at?: string, pin?: string}} Item */
/** @typedef {{step: number, at: ?string, tokens: number}} Point */
/** @typedef {{step: number, at: ?string, kind: string, topic?: string, text?: string}} Mark */
/**
 * @typedef {object} Story
 * @property {Report} session
 * @property {string} title
 * @property {string} branch
 * @property {string} resume
 * @property {boolean} ended
 * @property {Point[]} points
 * @property {Mark[]} events
 * @property {Mark[]} actions
 * @property {Mark[]} prompts
 * @property {?Part[]} repeated_reads
 * @property {?Part[]} largest
 * @property {?string[]} advice
 * @property {?{empty: boolean, items: ?{kind: string, text: string, kept: boolean}[]}} audit
 * @property {{goal: ?Item, waiting: boolean, items: Item[]}} work
 * @property {string} anchor
 * @property {string} handoff
 */
/** @typedef {Story & Shares} Detail */
/** @typedef {Shares & {sessions?: number, contexts: number, tokens: number, changes: ?{what: string, tokens: number, contexts: number}[], did: {what: string, count: number}[], problems: Problem[], reading?: Progress}} Survey */
/** @typedef {{id: number, origin: string, excerpt: string}} Passage */
/** @typedef {Passage & {host?: string, session?: string, title?: string, project?: string, at: string, missing?: ?string[], similar?: number, before?: Passage, after?: Passage}} Hit */
/** @typedef {{hits: Hit[], indexing?: Progress, warning?: string, error?: string}} Found */

// The token is kept in local storage, which belongs to this port alone. A cookie would go to every server on the machine.
export function logIn() {
  const address = new URL(location.href);
  const token = address.searchParams.get("token");
  if (!token) return;
  localStorage.setItem("token", token);
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

/** @param {string} message shown above the page, which keeps its last content; empty to clear */
function complain(message) {
  const trouble = element("trouble");
  trouble.hidden = !message;
  patch(trouble, prose(message));
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Ends a slow request if the server has stopped answering altogether. One that is only busy still sends its files.
 * @param {AbortController} request
 */
async function watch(request) {
  const patience = 2000;
  while ((await sleep(patience), !request.signal.aborted)) {
    await fetch(`${location.origin}/static/icon.svg`, { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(patience) }).catch(() => request.abort());
  }
}

/** @typedef {{status: number, etag: string, body: any}} Answer Its status is 0 if none came, and its body null if that has not changed. */

/** @param {string} path @param {string} [etag] @returns {Promise<Answer>} */
async function ask(path, etag = "") {
  const [request, headers, token] = [new AbortController(), new Headers(), localStorage.getItem("token")];
  if (etag) headers.set("If-None-Match", etag);
  // Where the user chose the token, the browser has asked for it, and sends it itself.
  if (token) headers.set("Authorization", `Bearer ${encodeURI(token)}`);
  watch(request);
  try {
    const response = await fetch(location.origin + path, { cache: "no-store", headers, signal: request.signal });
    if (response.status === 401 && token === localStorage.getItem("token")) localStorage.removeItem("token");
    return { status: response.status, etag: response.headers.get("ETag") ?? "", body: response.status === 304 ? null : await response.json() };
  } catch {
    return { status: 0, etag, body: { error: "`ctxkeel serve` is not answering. What you see may be out of date" } };
  } finally {
    request.abort();
  }
}

/** A page that asks once, as Recall does, cannot know that it is live. */
let following = false;

/**
 * Asks until the server gives an answer, or a refusal that asking again would not change, and shows what is wrong meanwhile.
 * @param {string} path @param {string} [etag] @returns {Promise<Answer>}
 */
export async function get(path, etag) {
  const [link, retry] = [element("link"), 2000];
  for (; ; await sleep(retry)) {
    const answer = await ask(path, etag);
    const settled = [200, 304, 400, 404].includes(answer.status);
    if (answer.status === 401) complain("You are not logged in. Open the address that `ctxkeel serve` printed.");
    else complain(settled ? "" : sentence(answer.body.error));
    document.body.classList.toggle("locked", answer.status === 401);
    link.className = !settled ? "lost" : following ? "live" : "";
    patch(link, settled ? following && "Live" : "Not live");
    if (settled) return answer;
  }
}

/** @param {string} error */
export const sentence = (error) => `${error[0].toUpperCase()}${error.slice(1)}.`;

/**
 * Calls show with a route's content whenever that changes, and now and then besides, to keep
 * "2 min ago" true. A hidden tab asks for nothing. It gives a function that stops it.
 * @param {string} path @param {(body: any) => void} show @param {number} [every] milliseconds
 */
export function follow(path, show, every = 500) {
  const [redraw, slowest] = [20_000, 2000];
  let [etag, body, shownAt, wanted] = ["", null, 0, true];
  following = true;
  (async () => {
    while (wanted) {
      const started = Date.now();
      const answer = await get(path, etag);
      if (answer.body) [etag, body, shownAt] = [answer.etag, answer.body, 0];
      if (wanted && Date.now() - shownAt > redraw) {
        show(body);
        shownAt = Date.now();
      }
      await sleep(answer.status >= 400 ? slowest : Math.max(every, Math.min(Date.now() - started, slowest)));
      if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  })();
  return () => void (wanted = false);
}

/** @param {string} host @param {string} id */
export const sessionURL = (host, id) => `/session/${encodeURIComponent(host)}/${encodeURIComponent(id)}`;
