// One session: how it stands, how it got there, and what to do.
import { follow, sessionURL } from "./api.js";
import { Chart } from "./chart.js";
import { h, patch } from "./dom.js";
import { ago, badge, called, card, clock, copyable, count, deeds, divisions, duration, gauge, grouped, missing, percent, prose, shares, short, size, tokens, tone, troubled } from "./parts.js";
import { returnToPlace } from "./place.js";

/** @import {Detail, Item, Mark, Part, Report} from "./api.js" */
/** @import {Child} from "./dom.js" */

/** @param {HTMLElement} main @param {string} address the host and id, as they are in the page's URL */
export function showSession(main, address) {
  const [above, below, chart] = [h("div"), h("div"), new Chart()];
  main.append(above, below);
  patch(above, h("p", "quiet", "Reading the session…"));
  follow(`/api/sessions/${address}`, (/** @type {Detail | {error: string}} */ d) => {
    if ("error" in d) {
      chart.node.remove();
      patch(below);
      return patch(above, missing("No such session", "Its host may have deleted it, or the address may be mistyped."));
    }
    if (d.ended) d.session = { ...d.session, ended: true, forecast: null };
    document.title = `${percent(d.session)} ${called(d.session, d.title)} · ctxkeel`;
    patch(above, h("a", { class: "back", href: "/" }, "← All sessions"), heading(d), (!d.ended || d.session.stuck || d.session.partial || Object.keys(d.session.skipped).length > 0) && verdict(d.session), d.ended && work(d), figures(d.session));
    if (!chart.node.isConnected) above.after(chart.node);
    chart.show(d);
    patch(below, !d.ended && work(d),
      h("div", "columns", h("div", {}, breakdown(d)), h("div", {}, signals(d.session), actions(d.actions), audit(d))),
      draft("Handoff", "A draft from which another agent can carry on", d.handoff, command("handoff --save", d.session)),
      draft("Anchor", "What would come back after a compaction now", d.anchor));
    returnToPlace();
  });
}

/** @param {string} words @param {Report} r */
function command(words, { id }) {
  return copyable("code", `ctxkeel ${words} ${/^\w[\w.:-]*$/.test(id) ? id : `-- '${id.replaceAll("'", `'\\''`)}'`}`);
}

/** @param {Detail} detail */
function heading({ session: r, title, branch }) {
  return h("div", "heading", h("div", {},
    h("h1", { dir: "auto" }, called(r, title)),
    h("p", "quiet", [r.host, r.role, r.model, r.workspace, branch, r.key ?? r.id, ago(r.updated)].filter(Boolean).join(" · "),
      r.parent && [" · ", h("a", { href: sessionURL(r.host, r.parent) }, "parent session")])));
}

/** @param {Report} r */
function verdict(r) {
  const skipped = Object.entries(r.skipped).map(([kind, n]) => `${grouped(n)} ${kind}`).join(", ");
  return h("div", `notice verdict ${troubled(r) ? tone(r) : ""}`, badge(r), h("div", {},
    h("p", {}, prose(r.advice)),
    r.at_fault && h("p", {}, `At fault: ${r.at_fault}`),
    r.stuck && command("rescue", r),
    r.partial && h("p", "quiet", "An earlier file of this session is missing, so the counts are too low."),
    skipped && h("p", "quiet", `Records that could not be read were skipped: ${skipped}.`)));
}

/** @param {Report} r */
function figures(r) {
  /** @param {string} name @param {string} value @param {...Child} notes */
  const figure = (name, value, ...notes) => h("div", {}, h("dt", {}, name), h("dd", "value", value), notes.map((note) => note && h("dd", "quiet", note)));
  const { context: c, request, counts } = r;
  const f = r.stuck ? null : r.forecast;
  const room = c.compacts_at === null ? "The host's automatic compaction is off" : c.tokens !== null && `${c.estimated ? "~" : ""}${short(Math.max(0, c.compacts_at - c.tokens))} tokens to go`;
  return h("dl", "card figures",
    figure("Context", percent(r), gauge(r), `${tokens(r, grouped)} of ${grouped(c.window)}${c.window_source === "assumed" ? " (assumed)" : ""}`),
    figure("Compacts in", f ? "~" + count(f.steps, "request") : "–", f && `${f.low} to ${f.high}${f.minutes === null ? "" : `, about ${duration(f.minutes)}`}`, room),
    figure("Request", request.bytes === null ? "–" : "~" + size(request.bytes), request.limit === null ? "limit unknown" : `of ${size(request.limit)}`, count(request.images, "image")),
    figure("This cycle", count(r.cycle.tool_calls, "call"), count(r.cycle.prompts, "prompt")),
    figure("In all", count(counts.compactions, "compaction"), `${count(counts.prompts, "prompt")}, ${count(counts.tool_calls, "call")}`, count(counts.errors, "error")));
}

/** @param {Detail} d */
function breakdown(d) {
  const total = d.session.context.tokens ?? 0;
  /** @param {string} title @param {?Part[]} parts @param {boolean} [open] */
  const group = (title, parts, open) => h("details", { open: open === true && "", hidden: !parts?.length && "" }, h("summary", {}, title), shares(parts, total));
  return card("What fills the context", "estimated tokens",
    d.kinds?.length ? shares(d.kinds, total) : h("p", "quiet", "Nothing yet."),
    group("Largest items", d.largest, true), divisions(d).map(([title, parts]) => group(title, parts)), group("Read more than once", d.repeated_reads),
    (d.advice ?? []).map((advice) => h("p", "hint", prose(advice))));
}

/** @param {Detail} detail */
function audit({ audit, session }) {
  const items = (audit?.items ?? []).toSorted((a, b) => Number(a.kept) - Number(b.kept));
  const note = audit?.empty ? "The summary is empty or a placeholder." : audit ? !items.length && "There was nothing to check it against."
    : session.counts.compactions ? "The host's summary cannot be read." : "There has been no compaction.";
  return card("The last summary", items.length > 0 && `kept ${items.filter((item) => item.kept).length} of ${items.length}`,
    note && h("p", "quiet", note),
    h("ul", "log", items.map((item) => h("li", {}, h("span", `when fate ${item.kept ? "good" : "bad"}`, item.kept ? "✓ kept" : "✕ lost"), h("span", {}, h("span", "tag", item.kind), item.text)))));
}

/** @param {Report} r */
function signals(r) {
  return card("Signals", null, r.signals.length
    ? h("ul", "log", r.signals.map(({ kind, evidence }) => h("li", {}, h("span", "when fate warn", kind), h("span", {}, prose(evidence)))))
    : h("p", "quiet", "No sign of drift."));
}

/** The headings of the work, each with the kinds of item under it. @type {[string, string[]][]} */
const headings = [["Open", ["open", "plan"]], ["Errors", ["error"]], ["Done", ["done"]], ["Decisions", ["decision"]], ["Instructions", ["instruction"]], ["Notes", ["note"]]];

/** @param {Item} item */
function quoted({ text, answers, under, author, name, message, pin }) {
  const speaker = pin ? "pinned" : author === "member" ? `${name}, a member` : author === "user" ? name || "you" : author;
  return h("li", { dir: "auto" }, (answers || under) && h("small", {}, prose(answers || under || "")), prose(text),
    h("span", "source", " ", [speaker, message > 0 && `#${message}`].filter(Boolean).join("\u00a0")));
}

/** @param {Detail} detail */
function work({ work: { goal, waiting, items }, session, resume }) {
  const status = goal && (waiting || goal.status === "done" ? "answered" : session.ended ? "unfinished" : "in progress");
  return card("The work", h("a", { href: `/recall?${new URLSearchParams({ session: session.id })}` }, "Search this session"),
    h("div", "work goal", h("h3", {}, "Goal", status && h("span", "tag", status)), goal ? h("ul", {}, quoted(goal)) : h("p", "quiet", "Nobody has stated one.")),
    h("div", "flow", headings.map(([title, kinds]) => {
      const listed = items.filter(({ kind }) => kinds.includes(kind));
      return listed.length > 0 && h("div", "work", h("h3", {}, title), h("ul", {}, listed.map(quoted)));
    })),
    resume && !session.role && !session.stuck && h("div", "work", h("h3", {}, "Resume"), copyable("code", resume)));
}

/** @param {Mark[]} marks */
function actions(marks) {
  return card("What ctxkeel did", null, marks.length
    ? h("ul", { class: "log scrolls", tabindex: 0 }, marks.toReversed().map((mark) => h("li", {}, h("span", "when", clock(mark.at)), h("span", {}, deeds[mark.kind] ?? mark.kind, h("small", {}, mark.text)))))
    : h("p", "quiet", prose("Nothing. It acts once `ctxkeel init` has set the host up, and a session needs it.")));
}

/** @param {string} title @param {string} purpose @param {string} text @param {Child} [extra] */
function draft(title, purpose, text, extra) {
  return h("details", "card draft", h("summary", {}, h("h2", {}, title), h("span", "quiet", purpose)), text ? [copyable("pre", text), extra] : h("p", "quiet", "Nothing yet."));
}
