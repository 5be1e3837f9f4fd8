// Every session, worst first.
import { follow, sessionURL } from "./api.js";
import { h, patch, svg } from "./dom.js";
import { ago, badge, called, copyable, count, duration, gauge, percent, project, prose, short, size, tokens, tone, troubled } from "./parts.js";

/** @import {Listing, Row} from "./api.js" */

/** @type {Record<string, (a: Row, b: Row) => number>} */
const orders = {
  "Worst first": () => 0,
  "Latest first": (a, b) => (b.updated ?? "").localeCompare(a.updated ?? ""),
  "Most tokens": (a, b) => (b.context.tokens ?? 0) - (a.context.tokens ?? 0),
  "By project": (a, b) => project(a).localeCompare(project(b)),
};

/** @param {HTMLElement} main */
export function showOverview(main) {
  const asked = new URLSearchParams(location.search);
  const filter = h("input", { type: "search", placeholder: "Filter  ( / )", "aria-label": "Filter the sessions", value: asked.get("q") });
  const order = h("select", { "aria-label": "Order" }, Object.keys(orders).map((name) => h("option", { selected: name === asked.get("order") && "" }, name)));
  const more = h("button", { type: "button", class: "more", hidden: "" }, "Show older sessions");
  const [headline, recentView, olderView, tools] = [h("div"), h("div"), h("div"), h("div", { class: "tools", hidden: "" }, filter, order)];
  main.append(h("div", "heading", headline, tools), recentView, olderView, more);
  patch(headline, h("h1", {}, "Reading sessions…"));

  /** @type {{recent?: Listing, older?: Listing, wanted?: boolean}} */
  const have = {};
  /** @param {Row[]} rows */
  const chosen = (rows) => rows.filter((row) => matches(row, filter.value)).sort(orders[order.value]);

  function draw() {
    const { recent, older } = have;
    if (!recent) return;
    if (!recent.sessions.length) askForOlder();
    const live = new Set(recent.sessions.map((row) => sessionURL(row.host, row.id)));
    const past = older?.sessions.filter((row) => !live.has(sessionURL(row.host, row.id))) ?? [];
    const needy = recent.sessions.filter(troubled).length;
    const nothing = !live.size && older && !past.length;
    document.title = needy ? `(${needy}) ctxkeel` : "ctxkeel";
    [more.hidden, tools.hidden] = [Boolean(have.wanted), !live.size && !past.length];
    patch(headline, !nothing && summary(recent.sessions, needy));
    patch(recentView, problems(recent), nothing ? welcome(recent.roots) : live.size > 0 && table(chosen(recent.sessions)));
    patch(olderView, have.wanted && !nothing && [
      h("h2", "older", "Older than a day"),
      !older ? h("p", "quiet", "Reading…") : past.length ? table(chosen(past)) : h("p", "quiet", "There are none."),
      Boolean(older?.left_out) && h("p", "quiet", prose(`${count(older?.left_out ?? 0, "more session")} left out. \`ctxkeel status --all\` lists every one.`)),
    ], older && problems(older));
  }

  function askForOlder() {
    if (have.wanted) return;
    have.wanted = true;
    follow("/api/older", (listing) => ((have.older = listing), draw()), 2000);
  }

  more.addEventListener("click", () => (askForOlder(), draw()));
  main.addEventListener("click", ({ target }) => {
    const url = target instanceof HTMLElement && target.dataset.fold;
    if (!url) return;
    if (!unfolded.delete(url)) unfolded.add(url);
    draw();
  });
  tools.addEventListener("input", () => {
    history.replaceState(null, "", `?${new URLSearchParams({ q: filter.value, order: order.value })}`);
    draw();
  });
  follow("/api/sessions", (listing) => ((have.recent = listing), draw()));
}

/** @param {Row} row @param {string} words */
function matches(row, words) {
  const text = [row.title, row.host, row.id, row.key, row.workspace, row.model, row.role, row.level, row.stuck && `stuck ${row.stuck}`,
    ...row.signals.map((signal) => `drifting ${signal.kind}`)].join(" ").toLowerCase();
  return words.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

/** @param {Row[]} rows @param {number} needy */
function summary(rows, needy) {
  if (!rows.length) return [h("h1", {}, "No session was active in the last day")];
  /** @type {[string, (row: Row) => unknown][]} */
  const groups = [
    ["stuck", (row) => row.stuck],
    ["filling up", (row) => !row.stuck && row.level !== "ok"],
    ["drifting", (row) => !row.stuck && row.level === "ok" && row.signals.length],
    ["healthy", (row) => !troubled(row)],
  ];
  const tally = groups.map(([name, holds]) => ({ name, n: rows.filter(holds).length })).filter(({ n }) => n).map(({ name, n }) => `${n} ${name}`);
  return [
    h("h1", {}, needy ? `${count(needy, "session")} need${needy === 1 ? "s" : ""} attention` : "All is well"),
    h("p", "quiet", `${rows.length} active in the last day: ${tally.join(", ")}`),
  ];
}

/** @param {Listing} listing */
function problems({ problems }) {
  return h("div", {}, problems.length > 0 && h("details", "notice warn",
    h("summary", {}, `${count(problems.length, "file")} could not be read`),
    h("ul", {}, problems.map(({ path, error }) => h("li", {}, error, !error.includes(path) && ` (${path})`)))));
}

/** @param {string[]} roots */
function welcome(roots) {
  return h("section", "card welcome",
    h("h1", {}, "No sessions yet"),
    h("p", {}, "Start an agent and its session appears here by itself. To have ctxkeel protect it as well as watch it, run:"),
    copyable("code", "ctxkeel init"),
    h("h2", {}, "Where ctxkeel looks"),
    h("ul", "quiet mono", roots.map((root) => h("li", {}, root))));
}

/** Gives each session with its sub-agents, where the first of them stood. @param {Row[]} rows */
function families(rows) {
  const named = new Map(rows.flatMap((row) => [row.id, row.key ?? row.id].map((name) => [`${row.host} ${name}`, row])));
  /** @type {Map<Row, Row[]>} */
  const children = new Map();
  for (const row of rows) {
    const line = [row];
    for (let up; (up = named.get(`${row.host} ${line[0].parent}`)) && !line.includes(up); ) line.unshift(up);
    children.set(line[0], [...(children.get(line[0]) ?? []), ...(line.length > 1 ? [row] : [])]);
  }
  return [...children];
}

/** The sessions whose idle sub-agents the reader has asked to see. @type {Set<string>} */
const unfolded = new Set();

/** Sub-agents that have finished would bury their parent, so they are folded away. @param {Row} parent @param {Row[]} children */
function family(parent, children) {
  const [url, lately] = [sessionURL(parent.host, parent.id), Date.now() - 10 * 60_000];
  const idle = children.filter((child) => !troubled(child) && Date.parse(child.updated ?? "") < lately);
  const open = unfolded.has(url);
  return [line(parent, false), ...children.filter((child) => !idle.includes(child)).map((child) => line(child, true)),
    idle.length > 0 && h("div", { class: "row fold", role: "row" }, h("div", { role: "cell" },
      h("button", { type: "button", "data-fold": url, "aria-expanded": `${open}` }, count(idle.length, "idle sub-agent")))),
    ...(open ? idle.map((child) => line(child, true)) : [])];
}

/** @param {Row[]} rows */
function table(rows) {
  if (!rows.length) return h("p", "card quiet", "No session matches the filter.");
  const titles = { state: "State", who: "Session", context: "Context", trend: "Trend", left: "Compacts in", request: "Request", cycle: "Cycle", seen: "Active" };
  return h("div", { class: "sessions", role: "table", "aria-label": "Sessions" },
    h("div", { class: "row titles", role: "row" }, Object.entries(titles).map(([name, title]) => h("div", { class: name, role: "columnheader" }, title))),
    families(rows).flatMap(([parent, children]) => family(parent, children)));
}

/** @param {Row} r @param {boolean} child */
function line(r, child) {
  /** @param {string} name @param {...(import("./dom.js").Child | import("./dom.js").Child[])} content */
  const cell = (name, ...content) => h("div", { class: name, role: "cell" }, ...content);
  const [url, f] = [sessionURL(r.host, r.id), r.stuck ? null : r.forecast];
  const unsaid = [...new Set(r.signals.filter(({ evidence }) => !r.advice.includes(evidence)).map(({ kind }) => kind))];
  return h("div", { class: `row ${tone(r)}${child ? " child" : ""}`, role: "row" },
    cell("state", badge(r)),
    cell("who", h("a", { href: url, "data-stop": url, dir: "auto" }, called(r, r.title)),
      h("small", {}, [r.role, !r.key && project(r), r.host, r.model, r.key && r.title].filter(Boolean).join(" · "))),
    cell("context", h("div", "figures", h("b", {}, percent(r)), h("span", "quiet", `${tokens(r, short)} of ${r.context.window_source === "assumed" ? "~" : ""}${short(r.context.window)}`)), gauge(r)),
    cell("trend", sparkline(r.history)),
    cell("left", f ? ["~" + count(f.steps, "request"), h("small", {}, f.minutes === null ? `${f.low} to ${f.high}` : `about ${duration(f.minutes)}`)] : "–"),
    cell("request", r.request.bytes === null ? "–" : "~" + size(r.request.bytes), r.request.images > 0 && h("small", {}, count(r.request.images, "image"))),
    cell("cycle", count(r.cycle.tool_calls, "call"), h("small", {}, `${r.zone} zone`)),
    cell("seen", ago(r.updated)),
    troubled(r) && cell("advice", prose(r.advice), " ", unsaid.map((kind) => h("span", "tag", kind))));
}

/** @param {number[]} history */
function sparkline(history) {
  if (history.length < 2) return null;
  const [width, height, top] = [64, 26, Math.max(1, ...history)];
  // From the lowest figure, so that growth shows; over at least a third, so that a ripple stays one.
  const floor = Math.min(...history, (top * 2) / 3);
  const points = history.map((n, i) => `${((i * width) / (history.length - 1)).toFixed(1)},${(height - 3 - ((n - floor) / (top - floor)) * (height - 5)).toFixed(1)}`).join(" ");
  return svg("svg", { class: "spark", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `from ${short(history[0])} to ${short(history.at(-1) ?? 0)} tokens` },
    svg("polygon", { class: "area", points: `0,${height} ${points} ${width},${height}` }), svg("polyline", { class: "line", points }));
}
