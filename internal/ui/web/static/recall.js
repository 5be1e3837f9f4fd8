// Search over everything that was said, compacted parts included.
import { get, sentence, sessionURL, sleep } from "./api.js";
import { h, patch } from "./dom.js";
import { clock, count } from "./parts.js";
import { returnToPlace } from "./place.js";

/** @import {Found, Hit, Passage} from "./api.js" */

/** @param {HTMLElement} main */
export async function showRecall(main) {
  const asked = new URLSearchParams(location.search);
  const [query, session] = [asked.get("q")?.trim() ?? "", asked.get("session")];
  const results = h("div", { "aria-live": "polite" });
  const input = h("input", { type: "search", name: "q", value: query, maxlength: 1000, placeholder: "A decision, an error, a file name…", "aria-label": "Words to search for" });
  document.title = `${query || "Recall"} · ctxkeel`;
  main.classList.add("narrow");
  main.append(
    h("div", "heading", h("div", {}, h("h1", {}, "Recall"), h("p", "quiet", "Search what was said in your sessions and notes, compacted parts included."))),
    h("form", { class: "search", role: "search", action: "/recall" }, input, h("button", "primary", "Search"),
      session && h("label", "quiet", h("input", { type: "checkbox", name: "session", value: session, checked: "" }), `Only session ${session}`)),
    results);
  if (!query) return input.focus();

  /** @param {HTMLDetailsElement} section */
  async function fill(section) {
    if (!section.open || !section.lastElementChild) return;
    /** @type {Found} */
    const { hits, error } = (await get(`/api/recall/${section.dataset.hit}`)).body;
    patch(section.lastElementChild, error ? h("li", {}, sentence(error))
      : hits.map((hit) => h("li", `${hit.id}` === section.dataset.hit ? "found" : "", h("small", {}, origin(hit)), excerpt(hit, query))));
  }
  results.addEventListener("toggle", ({ target }) => target instanceof HTMLDetailsElement && fill(target), true);

  // A passage that is being read stays where it is.
  const reading = () => results.querySelector("details[open]");
  patch(results, h("p", "quiet tally", "Searching…"));
  for (let more = true; more; await sleep(700)) {
    if (reading()) continue;
    /** @type {Found} */
    const found = (await get(`/api/recall?${asked}`)).body;
    if (found.error) return patch(results, h("p", "notice warn tally", sentence(found.error)));
    if (reading()) continue;
    const { hits, indexing, warning } = found;
    more = Boolean(indexing);
    patch(results,
      h("p", "quiet tally", indexing ? `Indexing: ${indexing.done} of ${count(indexing.total, "session")}. More may turn up.`
        : hits.length ? `The best ${count(hits.length, "passage")}` : "Nothing found. Try fewer or other words."),
      h("ol", "hits", hits.map((hit) => result(hit, query))),
      warning && h("p", "notice warn", warning));
    if (hits.length) await returnToPlace(fill);
  }
}

/** @param {Passage} passage */
function origin(passage) {
  return { user: "You", agent: "Agent", summary: "Summary", tool: "Tool" }[passage.origin] ?? passage.origin.split(/[\\/]/).at(-1);
}

/** @param {Hit} hit @param {string} query */
function result(hit, query) {
  /** @param {Passage} [passage] */
  const beside = (passage) => passage && h("p", { class: "beside", dir: "auto" }, `${origin(passage)}: ${passage.excerpt}`);
  const about = [clock(hit.at), hit.project?.split(/[\\/]/).findLast(Boolean), hit.similar && `${hit.similar} more like it`, hit.missing?.length && `without “${hit.missing.join("”, “")}”`];
  return h("li", "card",
    h("header", {}, h("span", {}, h("b", { title: hit.origin }, origin(hit)), h("span", "quiet", " ", about.filter(Boolean).join(" · "))),
      hit.host && hit.session && h("a", { href: sessionURL(hit.host, hit.session), dir: "auto" }, hit.title || `${hit.host} ${hit.session.slice(0, 8)}`)),
    beside(hit.before), excerpt(hit, query), beside(hit.after),
    h("details", { "data-hit": hit.id }, h("summary", { "data-stop": hit.id }, "In context"), h("ol", "around")));
}

/** Marks the query's words, whatever their ending. They hold only letters and digits, so none can be an operator. @param {Passage} hit @param {string} query */
function excerpt(hit, query) {
  const words = query.match(/[\p{L}\p{N}]{2,}/gu)?.map((word) => word.replace(/(?<=...)(ing|ed|s)$/i, "")).sort((a, b) => b.length - a.length);
  const pieces = words ? hit.excerpt.trim().split(new RegExp(`(?<![A-Za-z0-9])((?:${words.join("|")})(?:ing|ed|s)?)`, "iu")) : [hit.excerpt];
  return h("p", { class: "excerpt", dir: "auto" }, pieces.map((piece, i) => (i % 2 ? h("mark", {}, piece) : piece)));
}
