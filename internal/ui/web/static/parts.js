// Figures, words and small drawings that more than one view shows.
import { h, svg } from "./dom.js";

/** @import {Part, Problem, Report, Shares} from "./api.js" */
/** @import {Child} from "./dom.js" */

export const levels = ["warning", "critical", "emergency", "lockdown"];

/** @type {Record<string, string>} */
export const deeds = {
  summarise: "Saved a summary", steer: "Told the summariser what to keep", restore: "Restored the anchor", welcome: "Gave the state to resume",
  recite: "Recited the critical rules", route: "Asked for sub-agents", advise: "Advised the model", tell: "Told you", checkpoint: "Drafted a checkpoint",
  handoff: "Drafted a handoff", refuse: "Refused a step", spill: "Moved a result to disk", compact: "Asked the host to compact", pin: "Pinned a rule",
  unpin: "Was asked to withdraw a line", trim: "Trimmed the context", supply: "Supplied the compaction", alert: "Sent an alert", rescue: "Rescued the session",
};

/** @param {number} n */
export const grouped = (n) => n.toLocaleString("en");

/** @param {number} n tokens */
export const short = (n) => (n >= 999_500 ? `${+(n / 1e6).toPrecision(3)}M` : n >= 1000 ? `${Math.round(n / 1000)}K` : `${n}`);

/** @param {number} n bytes */
export const size = (n) => (n >= 999_500 ? `${+(n / 1e6).toFixed(1)} MB` : n >= 1000 ? `${Math.round(n / 1000)} KB` : `${n} B`);

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} minutes */
export const duration = (minutes) => (minutes < 90 ? `${Math.max(1, minutes)} min` : `${Math.round(minutes / 60)} h`);

/** @param {?string} at @param {boolean} [dated] by default, unless it is today */
export function clock(at, dated) {
  if (!at || at.startsWith("0001")) return "";
  const [date, now] = [new Date(at), new Date()];
  /** @type {Intl.DateTimeFormatOptions} */
  const day = (dated ?? date.toDateString() !== now.toDateString()) ? { month: "short", day: "numeric" } : {};
  if (dated === undefined && date.getFullYear() !== now.getFullYear()) day.year = "numeric";
  return date.toLocaleString(undefined, { ...day, hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

/** @param {?string} at */
export function ago(at) {
  if (!at) return "never";
  const minutes = Math.floor((Date.now() - Date.parse(at)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / (24 * 60))} days ago`;
}

/** @param {Report} r @param {string} title */
export const called = (r, title) => title || (r.key ?? r.id);

/** @param {Report} r @param {(n: number) => string} format */
export const tokens = ({ context }, format) => (context.tokens === null ? "unknown" : (context.estimated ? "~" : "") + format(context.tokens));

/** @param {Report} r */
export const percent = ({ context }) => (context.tokens === null ? "–" : `${Math.round((100 * context.tokens) / context.window)}%`);

/** @param {Report} r */
export const troubled = (r) => !r.ended && (r.stuck !== null || r.level !== "ok" || r.signals.length > 0);

/** @param {Report} r @returns {"bad" | "warn" | "good"} */
export const tone = (r) => (!troubled(r) ? "good" : r.stuck || levels.indexOf(r.level) > 0 ? "bad" : "warn");

/** A session's verdict as a shape and a word, so that colour only repeats them. @param {Report} r */
export function badge(r) {
  if (r.ended) return h("span", "badge good quiet", r.stuck ? "failed" : "ended");
  const word = r.stuck ? "stuck" : r.level === "ok" && r.signals.length ? "drifting" : r.level;
  const shape = { bad: r.stuck ? "M1 1h8v8H1z" : "M5 0l5 5-5 5-5-5z", warn: "M5 .5L10 9.5H0z", good: "M5 1.5a3.5 3.5 0 100 7 3.5 3.5 0 000-7z" }[tone(r)];
  return h("span", `badge ${tone(r)}${r.stuck ? " solid" : ""}`, svg("svg", { viewBox: "0 0 10 10", "aria-hidden": "true" }, svg("path", { d: shape })), word);
}

/** @param {number} share @param {string} look @param {number[]} [notches] shares too */
export function bar(share, look, notches = []) {
  /** @param {number} part */
  const at = (part) => `${(100 * Math.min(1, part)).toFixed(2)}%`;
  return svg("svg", { class: `bar ${look}`, "aria-hidden": "true" },
    svg("rect", { class: "track", width: "100%", height: "100%" }),
    svg("rect", { class: "fill", width: at(share), height: "100%" }),
    notches.map((notch) => svg("rect", { class: "notch", x: at(notch), width: 1, height: "100%" })));
}

/** The context against its window, notched where each level starts. @param {Report} r */
export function gauge(r) {
  const { tokens, window, levels: starts } = r.context;
  return bar((tokens ?? 0) / window, r.level === "ok" ? "" : r.level === "warning" ? "warn" : "bad", starts.map((start) => start / window));
}

/** Our own sentences, in which backticks mark a command. @param {string} text */
export const prose = (text) => text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? h("code", {}, piece) : piece));

/** @param {"code" | "pre"} tag @param {string} text */
export const copyable = (tag, text) => h("div", `copyable ${tag}`, h(tag, { tabindex: tag === "pre" && 0 }, text), h("button", { class: "copy", type: "button" }, "Copy"));

/** A page that has nothing to show. @param {string} title @param {string} reason */
export function missing(title, reason) {
  document.title = `${title} · ctxkeel`;
  return h("section", "card welcome", h("h1", {}, title), h("p", "quiet", reason), h("a", { href: "/" }, "See all sessions"));
}

/** @param {string} title @param {Child} aside @param {...(Child | Child[])} content */
export const card = (title, aside, ...content) => h("section", "card", h("header", {}, h("h2", {}, title), h("span", "quiet", aside)), ...content);

/** @param {Problem[]} list */
export function problems(list) {
  return h("div", {}, list.length > 0 && h("details", "notice warn",
    h("summary", {}, `${count(list.length, "file")} could not be read`),
    h("ul", {}, list.map(({ path, error }) => h("li", {}, error, !error.includes(path) && ` (${path})`)))));
}

/** @param {?Part[]} parts @param {number} total tokens */
export function shares(parts, total) {
  return h("ul", "shares", (parts ?? []).map((part) => h("li", {},
    h("span", { class: "name", title: part.name }, part.name), h("span", "quiet", part.count > 1 && `×${grouped(part.count)}`),
    bar(part.tokens / Math.max(1, total), ""), h("span", "amount", "~" + short(part.tokens)))));
}

/** The ways to divide a context, other than by kind. @param {Shares} s @returns {[string, ?Part[]][]} */
export const divisions = (s) => [
  ["By MCP server", s.mcp_servers], ["By skill", s.skills], ["By rules file", s.rules_files], ["By tool", s.tools], ["By command", s.commands], ["By file read", s.files],
];
