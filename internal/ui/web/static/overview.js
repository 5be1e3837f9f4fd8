// Every session, worst first.
import { follow, sessionURL } from "./api.js";
import { h, patch, svg } from "./dom.js";
import { ago, badge, called, copyable, count, duration, gauge, grouped, percent, problems, prose, short, size, tokens, tone, troubled } from "./parts.js";
import { returnToPlace } from "./place.js";

/** @import {Listing, Row} from "./api.js" */
/** @import {Child} from "./dom.js" */

/** @param {Row} r */
const project = (r) => r.project || (r.workspace?.split(/[\\/]/).findLast(Boolean) ?? "");

/** @type {Record<string, (a: Row, b: Row) => number>} */
const orders = {
  "Worst first": () => 0,
  "Latest first": (a, b) => (b.updated ?? "").localeCompare(a.updated ?? ""),
  "Most tokens": (a, b) => (b.context.tokens ?? 0) - (a.context.tokens ?? 0),
  "By project": (a, b) => project(a).localeCompare(project(b)),
};

/** How many older sessions are shown at first, and at most. */
const [page, most] = [50, 1000];

/** @param {HTMLElement} main */
export function showOverview(main) {
  const asked = new URLSearchParams(location.search);
  const filter = h("input", { type: "search", placeholder: "Filter all sessions  ( / )", "aria-label": "Filter all sessions", maxlength: 200, value: asked.get("q") });
  const order = h("select", { "aria-label": "Order" }, Object.keys(orders).map((name) => h("option", { selected: name === asked.get("order") && "" }, name)));
  const more = h("button", { type: "button", class: "more", hidden: "" });
  const [headline, recentView, olderView, tools] = [h("div"), h("div"), h("div"), h("div", { class: "tools", hidden: "" }, filter, order)];
  main.append(h("div", "heading", headline, tools), recentView, olderView, more);
  patch(headline, h("h1", {}, "Reading sessions…"));

  /** How many older sessions the reader has asked for. */
  let wanted = Math.min(most, Math.max(0, parseInt(asked.get("older") ?? "") || 0));
  /** @type {Listing | undefined} */
  let recent;
  /** The server's search of the older sessions. @type {{path: string, stop?: () => void, found?: Listing}} */
  let older = { path: "" };
  /** The older sessions that were found last, which stand in while the next search runs. @type {Row[]} */
  let known = [];

  function searchOlder() {
    const words = filter.value.trim();
    const path = words || wanted || recent?.sessions.length === 0 ? `/api/older?${new URLSearchParams({ q: words, limit: `${wanted || page}` })}` : "";
    if (path === older.path) return;
    older.stop?.();
    older = { path };
    if (path) older.stop = follow(path, (listing) => (([older.found, known] = [listing, listing.sessions]), draw()), 1000);
  }

  function draw() {
    searchOlder();
    if (!recent) return;
    const [words, { found }, sorted] = [filter.value.trim(), older, orders[order.value]];
    const active = new Set(recent.sessions.map((row) => sessionURL(row.host, row.id)));
    const live = recent.sessions.filter((row) => matches(row, words)).sort(sorted);
    const past = known.filter((row) => older.path && (found || matches(row, words)) && !active.has(sessionURL(row.host, row.id))).sort(sorted);
    const searching = Boolean(older.path) && (!found || Boolean(found.reading));
    const none = !searching && !live.length && !past.length;
    const needy = recent.sessions.filter(troubled).length;
    document.title = needy ? `(${needy}) ctxkeel` : "ctxkeel";
    tools.hidden = !words && !live.length && !past.length;
    more.hidden = Boolean(older.path) && (!found?.left_out || wanted >= most);
    more.textContent = older.path ? `Show more of the ${grouped(found?.left_out ?? 0)} left` : "Show older sessions";
    patch(headline, (words || !none) && summary(recent.sessions, needy));
    patch(recentView, problems(recent.problems), live.length > 0 && table(live), none && (words ? nothingMatches(words) : welcome(recent.roots)));
    patch(olderView, older.path && !none && (!words || searching || past.length > 0) && [
      h("h2", "older", "Older than a day"),
      h("div", {}, past.length > 0 && table(past, true)),
      searching ? h("p", "quiet tally", found?.reading?.total ? `Reading session ${found.reading.done} of ${grouped(found.reading.total)}. More may turn up.` : "Reading…")
        : !past.length && h("p", "quiet", "There are none."),
      wanted >= most && Boolean(found?.left_out) && h("p", "quiet tally", `${count(found?.left_out ?? 0, "more session")} can be found with the filter.`),
    ], found && problems(found.problems));
    if (!searching || past.length) returnToPlace();
  }

  function changeView() {
    const view = Object.entries({ q: filter.value, order: order.selectedIndex ? order.value : "", older: wanted ? `${wanted}` : "" });
    history.replaceState(null, "", `/?${new URLSearchParams(view.filter(([, value]) => value))}`.replace(/\?$/, ""));
    draw();
  }

  more.addEventListener("click", () => ((wanted = older.path ? Math.min(most, 2 * (wanted || page)) : page), changeView()));
  tools.addEventListener("input", changeView);
  main.addEventListener("click", ({ target }) => {
    const url = target instanceof HTMLElement && target.dataset.fold;
    if (!url) return;
    if (!unfolded.delete(url)) unfolded.add(url);
    draw();
  });
  follow("/api/sessions", (listing) => ((recent = listing), draw()));
}

/** The server filters the older sessions in the same way, but for their health. @param {Row} row @param {string} words */
function matches(row, words) {
  const health = row.ended ? [] : [row.level, row.stuck && `stuck ${row.stuck}`, ...row.signals.map((signal) => `drifting ${signal.kind}`)];
  const text = [row.title, row.opening, row.stopped, row.open, row.branch, row.project, row.host, row.id, row.key, row.workspace, row.model, row.role, health].join(" ").toLowerCase();
  return words.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

/** @param {string} words */
function nothingMatches(words) {
  return h("p", "card quiet", "No session matches. ", h("a", { href: `/recall?${new URLSearchParams({ q: words })}` }, "Search all that was said"), ".");
}

/** @param {Row[]} rows @param {number} needy */
function summary(rows, needy) {
  if (!rows.length) return [h("h1", {}, "No session was active in the last day")];
  /** @type {[string, (row: Row) => unknown][]} */
  const groups = [
    ["stuck", (row) => troubled(row) && row.stuck],
    ["filling up", (row) => troubled(row) && !row.stuck && row.level !== "ok"],
    ["drifting", (row) => troubled(row) && !row.stuck && row.level === "ok"],
    ["healthy", (row) => !troubled(row) && !row.ended],
    ["ended", (row) => row.ended],
  ];
  const tally = groups.map(([name, holds]) => ({ name, n: rows.filter(holds).length })).filter(({ n }) => n).map(({ name, n }) => `${n} ${name}`);
  return [
    h("h1", {}, needy ? `${count(needy, "session")} need${needy === 1 ? "s" : ""} attention` : "All is well"),
    h("p", "quiet", `${rows.length} active in the last day: ${tally.join(", ")}`),
  ];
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

/** Gives each session with its sub-agents, where the first of them stood. Those that have ended come last, and so lift nobody. @param {Row[]} rows */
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

/** The sessions whose ended sub-agents the reader has asked to see. @type {Set<string>} */
const unfolded = new Set();

/** Sub-agents that have ended would bury their parent, so they are folded away. @param {Row} parent @param {Row[]} children @param {typeof line} draw */
function family(parent, children, draw) {
  const [url, ended] = [sessionURL(parent.host, parent.id), children.filter((child) => child.ended)];
  const open = unfolded.has(url);
  return [draw(parent, false), ...children.filter((child) => !child.ended).map((child) => draw(child, true)),
    ended.length > 0 && h("div", { class: "row fold", role: "row" }, h("div", { role: "cell" },
      h("button", { type: "button", "data-fold": url, "aria-expanded": `${open}` }, count(ended.length, "ended sub-agent")))),
    ...(open ? ended.map((child) => draw(child, true)) : [])];
}

/** @param {Row[]} rows @param {boolean} [past] shows the work in place of the health */
function table(rows, past) {
  const titles = past ? { who: "Session", stopped: "Where it stopped", seen: "Active" }
    : { state: "State", who: "Session", context: "Context", trend: "Trend", left: "Compacts in", request: "Request", cycle: "Cycle", seen: "Active" };
  return h("div", { class: past ? "sessions past" : "sessions", role: "table", "aria-label": past ? "Older sessions" : "Sessions" },
    h("div", { class: "row titles", role: "row" }, Object.entries(titles).map(([name, title]) => h("div", { class: name, role: "columnheader" }, title))),
    families(rows).flatMap(([parent, children]) => family(parent, children, past ? pastLine : line)));
}

/** @param {string} name @param {...(Child | Child[])} content */
const cell = (name, ...content) => h("div", { class: name, role: "cell" }, ...content);

/** @param {Row} r */
function who(r) {
  const url = sessionURL(r.host, r.id);
  return cell("who", h("a", { href: url, "data-stop": url, dir: "auto", title: r.title }, called(r, r.title)),
    r.opening && h("small", { dir: "auto" }, `Began: ${r.opening}`),
    h("small", {}, [r.role, r.key ? r.title && r.key : project(r), r.branch, r.host, r.model].filter(Boolean).join(" · ")));
}

/** @param {Row} r @param {boolean} child */
function pastLine(r, child) {
  return h("div", { class: child ? "row child" : "row", role: "row" }, who(r),
    cell("stopped", h("p", { dir: "auto" }, r.stuck && h("span", "tag", "stuck"), prose(r.stopped)), r.open?.[0] && h("small", { dir: "auto" }, `Open: ${r.open.join(" · ")}`)),
    cell("seen", ago(r.updated)));
}

/** @param {Row} r @param {boolean} child */
function line(r, child) {
  const f = r.stuck || r.ended ? null : r.forecast;
  const unsaid = [...new Set(r.signals.filter(({ evidence }) => !r.advice.includes(evidence)).map(({ kind }) => kind))];
  return h("div", { class: `row ${tone(r)}${child ? " child" : ""}`, role: "row" },
    cell("state", badge(r)),
    who(r),
    cell("context", h("div", "figures", h("b", {}, percent(r)), h("span", "quiet", `${tokens(r, short)} of ${r.context.window_source === "assumed" ? "~" : ""}${short(r.context.window)}`)), gauge(r)),
    cell("trend", sparkline(r.history)),
    cell("left", f ? ["~" + count(f.steps, "request"), h("small", {}, f.minutes === null ? `${f.low} to ${f.high}` : `about ${duration(f.minutes)}`)] : "–"),
    cell("request", r.request.bytes === null ? "–" : "~" + size(r.request.bytes), r.request.images > 0 && h("small", {}, count(r.request.images, "image"))),
    cell("cycle", count(r.cycle.tool_calls, "call"), h("small", {}, count(r.cycle.prompts, "prompt"))),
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
