// Across sessions: what fills the context, what to change, and what ctxkeel did.
import { follow } from "./api.js";
import { h, patch } from "./dom.js";
import { card, count, divisions, grouped, problems, prose, shares, short } from "./parts.js";
import { returnToPlace } from "./place.js";

/** @import {Survey} from "./api.js" */

const periods = new Map([["1d", "day"], ["7d", "week"], ["30d", "30 days"]]);

/** @param {HTMLElement} main */
export function showReport(main) {
  const asked = new URLSearchParams(location.search).get("since") ?? "";
  const since = periods.has(asked) ? asked : "7d";
  const [summary, body] = [h("p", "quiet", "Reading…"), h("div")];
  document.title = "Report · ctxkeel";
  main.append(h("div", "heading", h("div", {}, h("h1", {}, "What fills your context"), summary),
    h("nav", { class: "periods", "aria-label": "Period" }, [...periods].map(([name, words]) => h("a", { href: `?since=${name}`, "aria-current": name === since && "true" }, `Last ${words}`)))), body);

  follow(`/api/report?since=${since}`, (/** @type {Survey} */ r) => {
    if (r.sessions === undefined) return patch(summary, r.reading?.total ? `Reading session ${r.reading.done} of ${grouped(r.reading.total)}…` : "Reading…");
    if (!r.sessions) return (patch(summary, `No session has made a request in the last ${periods.get(since)}.`), patch(body, problems(r.problems)));
    patch(summary, `${count(r.sessions, "session")} filled ${count(r.contexts, "context")} with ~${short(r.tokens)} tokens. The shares are estimates.`);
    patch(body, problems(r.problems),
      card("What would have freed most", null, r.changes?.length
        ? h("ul", "log", r.changes.map(({ what, tokens, contexts }) => h("li", {}, h("b", {}, "~" + short(tokens)), h("span", {}, prose(what), h("small", {}, `in ${count(contexts, "context")}`)))))
        : h("p", "quiet", "Nothing stands out.")),
      h("div", "flow",
        card("By kind", null, shares(r.kinds, r.tokens)),
        divisions(r).map(([title, parts]) => Boolean(parts?.length) && card(title, null, shares(parts, r.tokens))),
        card("What ctxkeel did", null, r.did.length
          ? h("ul", "log", r.did.map(({ what, count }) => h("li", {}, h("span", "when", `×${grouped(count)}`), h("span", {}, what))))
          : h("p", "quiet", "Nothing."))));
    returnToPlace();
  }, 1000);
}
