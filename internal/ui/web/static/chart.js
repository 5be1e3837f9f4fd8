// A session's context over time. Each model request is one step along the axis, so that a night's pause takes no room.
import { h, patch, svg } from "./dom.js";
import { clock, count, deeds, grouped, levels, short } from "./parts.js";

/** @import {Detail, Mark, Point} from "./api.js" */
/** @typedef {ReturnType<typeof measure>} Frame */

export class Chart {
  /** @type {Detail | undefined} */
  #detail;
  /** @type {Frame | undefined} */
  #frame;
  /** The step that the pointer or the keys have picked. It is half a step on for the marks that follow a request. @type {number | undefined} */
  #picked;
  #plot = h("div", { class: "plot", tabindex: 0, role: "group", "aria-label": "Context over time. Left and right move through the requests, up and down through the marks." });
  #readout = h("p", "readout");
  #cuts = h("div", "cuts");
  #cycleOnly = h("input", { type: "checkbox" });
  #range = h("label", "quiet", this.#cycleOnly, "This cycle only");
  node = h("section", "card chart", h("header", {}, h("h2", {}, "Context over time"), this.#range), this.#plot, this.#readout, legend(), this.#cuts);

  constructor() {
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(this.#plot);
    this.#cycleOnly.addEventListener("change", () => this.#draw());
    this.#plot.addEventListener("pointerdown", (event) => this.#point(event));
    this.#plot.addEventListener("pointermove", (event) => this.#point(event));
    this.#plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#pick(undefined));
    this.node.addEventListener("focusin", () => this.#readout.setAttribute("aria-live", "polite"));
    this.node.addEventListener("focusout", () => this.#readout.removeAttribute("aria-live"));
    this.#plot.addEventListener("keydown", (event) => {
      const points = this.#frame?.points ?? [];
      if (!points.length) return;
      const [now, stride] = [this.#picked ?? Infinity, event.shiftKey ? 10 : 1];
      const [steps, stops] = [points.map(({ step }) => step), this.#stops()];
      const to = {
        ArrowLeft: steps.filter((step) => step < (this.#picked ?? steps[steps.length - 1])).at(-stride) ?? steps[0],
        ArrowRight: steps.filter((step) => step > now).at(stride - 1) ?? steps.at(-1),
        ArrowUp: stops.findLast((stop) => stop < now), ArrowDown: stops.find((stop) => stop > now),
        Home: steps[0], End: steps.at(-1),
      }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      this.#pick(to);
    });
    this.#cuts.addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      this.#cycleOnly.checked = false;
      this.#pick(Number(target.value));
    });
  }

  /** Where the marks in view stand, in order. */
  #stops() {
    const marks = this.#detail ? [...this.#detail.events, ...this.#detail.actions] : [];
    return marks.map(({ step }) => step + 0.5).filter((stop) => stop > (this.#frame?.first ?? 0) - 1).sort((a, b) => a - b);
  }

  /** Near a mark's symbol, above or below the plot, the mark wins over the requests beside it. @param {PointerEvent} event */
  #point(event) {
    const [f, box, reach] = [this.#frame, this.#plot.getBoundingClientRect(), event.pointerType === "mouse" ? 8 : 20];
    if (!f) return;
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    const away = (/** @type {number} */ stop) => Math.abs(Math.max(f.left, f.x(stop)) - x);
    const stop = (y < f.top + reach || y > f.bottom - reach) && this.#stops().filter((stop) => away(stop) <= reach).sort((a, b) => away(a) - away(b))[0];
    this.#pick(stop || Math.round(f.stepAt(x)));
  }

  /** @param {Detail} detail */
  show(detail) {
    this.#detail = detail;
    this.#draw();
  }

  /** @param {number | undefined} step */
  #pick(step) {
    this.#picked = step;
    this.#draw();
  }

  #draw() {
    const detail = this.#detail;
    if (!detail) return;
    const cycleStart = detail.events.findLast((event) => event.kind !== "failure")?.step ?? 0;
    const points = detail.points.filter((point) => !this.#cycleOnly.checked || point.step > cycleStart);
    this.#range.hidden = cycleStart === 0;
    const cuts = detail.events.filter(({ kind }) => kind !== "failure");
    this.#cuts.hidden = !cuts.length;
    patch(this.#cuts, h("span", "quiet", "Compactions"), cuts.map(({ step, at, kind }) =>
      h("button", { type: "button", value: step + 0.5, "aria-pressed": `${this.#picked === step + 0.5}` }, clock(at) || `after request ${step}`, kind === "reset" && " (reset)")));
    if (!points.length) {
      this.#frame = undefined;
      patch(this.#plot, h("p", "quiet", "No model request has been measured yet."));
      return patch(this.#readout);
    }
    const f = (this.#frame = measure(detail, points, this.#plot.clientWidth, this.#plot.clientHeight));
    const [point, marked] = [nearest(points, this.#picked), this.#stops().find((stop) => stop === this.#picked)];
    patch(this.#plot, svg("svg", { width: f.width, height: f.height, "aria-hidden": "true" },
      svg("g", {}, bands(f, detail)), svg("g", {}, axes(f)), svg("g", {}, series(f), forecast(f, detail), estimate(f, detail)), svg("g", {}, marks(f, detail)),
      this.#picked !== undefined && svg("path", { class: "cursor", d: `M${Math.max(f.left, f.x(marked ?? point.step))} ${f.top}V${f.bottom}` }),
      svg("circle", { class: "point", cx: f.x(point.step), cy: f.y(point.tokens), r: 4 })));
    patch(this.#readout, marked ? markReadout(detail, Math.floor(marked)) : readout(detail, points, point));
  }
}

/** @param {Point[]} points @param {number} [step] by default, the latest */
function nearest(points, step = Number.MAX_SAFE_INTEGER) {
  return points.reduce((best, point) => (Math.abs(point.step - step) < Math.abs(best.step - step) ? point : best), points[0]);
}

/** @param {Detail} detail @param {Point[]} points @param {number} width @param {number} height */
function measure({ session }, points, width, height) {
  const [left, right, top, bottom] = [42, width - 6, 20, height - 38];
  const [first, last] = [points[0].step, points[points.length - 1].step];
  const past = Math.max(1, last - first);
  // The forecast may reach far beyond a short history, which must stay readable.
  const ahead = Math.max(1, past / 25, session.forecast && !session.stuck ? Math.min(session.forecast.high * 1.04, past * 0.7) : 0);
  // A session far below its window is drawn to a scale of its own.
  const peak = Math.max(1, session.context.tokens ?? 0, ...points.map((point) => point.tokens));
  const ceiling = peak < session.context.window / 4 ? peak * 1.6 : Math.max(session.context.window, peak * 1.03);
  const stepWidth = (right - left) / (past + ahead);
  return {
    points, width, height, left, right, top, bottom, first, last, ceiling,
    x: (/** @type {number} */ step) => +(left + (step - first) * stepWidth).toFixed(1),
    y: (/** @type {number} */ tokens) => +(bottom - (tokens / ceiling) * (bottom - top)).toFixed(1),
    stepAt: (/** @type {number} */ x) => first + (x - left) / stepWidth,
  };
}

/** @param {Frame} f @param {Detail} detail */
function bands(f, { session: { context } }) {
  const drawn = context.levels.flatMap((start, i) => {
    const [low, high] = [f.y(start), f.y(Math.min(context.levels[i + 1] ?? Infinity, f.ceiling))];
    return low <= high ? [] : [
      svg("rect", { class: `band ${levels[i]}`, x: f.left, y: high, width: f.right - f.left, height: low - high }),
      low - high >= 11 && svg("text", { class: "level", x: f.left + 6, y: low - Math.min(5, (low - high - 7) / 2) }, levels[i]),
    ];
  });
  const compactsAt = context.compacts_at ?? Infinity;
  const above = [context.levels[0] > f.ceiling && `warning at ${short(context.levels[0])}`, context.compacts_at !== null && `compacts at ${short(compactsAt)}`].filter(Boolean);
  return [...drawn,
    compactsAt <= f.ceiling && svg("path", { class: "threshold", d: `M${f.left} ${f.y(compactsAt)}H${f.right}` }),
    compactsAt <= f.ceiling && svg("text", { x: f.right - 4, y: f.y(compactsAt) - 4, "text-anchor": "end" }, `compacts at ${short(compactsAt)}`),
    context.levels[0] > f.ceiling && svg("text", { x: f.right - 4, y: f.top - 8, "text-anchor": "end" }, `↑ ${above.join(", ")}`)];
}

/** @param {Frame} f */
function axes(f) {
  const magnitude = 10 ** Math.floor(Math.log10(f.ceiling / 5));
  const unit = Math.max(1, magnitude * ([1, 2, 5].find((n) => n * magnitude >= f.ceiling / 5) ?? 10));
  const drawn = [];
  for (let tokens = 0; tokens <= f.ceiling; tokens += unit) {
    drawn.push(svg("path", { class: "grid", d: `M${f.left} ${f.y(tokens)}H${f.right}` }), svg("text", { x: f.left - 7, y: f.y(tokens) + 4, "text-anchor": "end" }, short(tokens)));
  }
  let [free, day] = [0, new Date().toDateString()];
  for (const { step, at } of f.points) {
    if (f.x(step) < free || f.x(step) > f.right - 80) continue;
    const date = new Date(at ?? 0).toDateString();
    drawn.push(svg("text", { x: f.x(step) + 4, y: f.height - 6 }, clock(at, date !== day) || `#${step}`), svg("path", { class: "tick", d: `M${f.x(step)} ${f.bottom}V${f.height - 4}` }));
    [free, day] = [f.x(step) + 110, date];
  }
  return drawn;
}

/** @param {Frame} f */
function series(f) {
  const points = f.points.map((point) => `${f.x(point.step)},${f.y(point.tokens)}`).join(" ");
  return [svg("polygon", { class: "area", points: `${f.left},${f.bottom} ${points} ${f.x(f.last)},${f.bottom}` }), svg("polyline", { class: "line", points })];
}

/** Where the context stands now, if that is visibly off the last measurement. @param {Frame} f @param {Detail} detail */
function estimate(f, { session: { context } }) {
  const [x, from, to] = [f.x(f.last), f.y(f.points[f.points.length - 1].tokens), f.y(context.tokens ?? 0)];
  return context.tokens !== null && Math.abs(from - to) > 8 && [
    svg("path", { class: "expected", d: `M${x} ${from}V${to}` }), svg("circle", { class: "estimate", cx: x, cy: to, r: 3 }),
    svg("text", { x: x - 8, y: to + (from > to ? 14 : 4), "text-anchor": "end" }, `now ~${short(context.tokens)}`)];
}

/** A fan from the latest request to the compaction point, cut off by the plot's edges. @param {Frame} f @param {Detail} detail */
function forecast(f, { session: { forecast, stuck, context } }) {
  if (!forecast || stuck || !context.compacts_at || context.tokens === null) return null;
  const now = `${f.x(f.last)},${f.y(context.tokens)}`;
  /** @param {number} steps */
  const reach = (steps) => `${f.x(f.last + steps)},${f.y(context.compacts_at ?? 0)}`;
  const [width, height] = [f.right - f.left, f.bottom - f.top];
  return svg("svg", { x: f.left, y: f.top, width, height, viewBox: `${f.left} ${f.top} ${width} ${height}` },
    svg("polygon", { class: "fan", points: `${now} ${reach(forecast.low)} ${reach(forecast.high)}` }),
    svg("polyline", { class: "expected", points: `${now} ${reach(forecast.steps)}` }));
}

/** @param {string} kind @param {number} x @param {number} y */
function symbol(kind, x, y) {
  const shape = { action: "m0-5l5 5-5 5-5-5z", failure: "m-4-4l8 8m0-8l-8 8", prompt: "m0-3v6" }[kind] ?? "m-5-4h10l-5 8z";
  return svg("path", { class: `mark ${kind}`, d: `M${x} ${y}${shape}` });
}

/** @param {Frame} f @param {Detail} detail */
function marks(f, { events, actions, prompts }) {
  /** @param {Mark[]} list */
  const inView = (list) => list.filter((mark) => mark.step >= f.first - 1).map((mark) => ({ kind: mark.kind, x: Math.max(f.left, f.x(mark.step + 0.5)) }));
  return [
    ...inView(events).flatMap(({ kind, x }) => kind === "failure" ? [symbol(kind, x, f.bottom + 11)]
      : [svg("path", { class: "cut", d: `M${x} ${f.top}V${f.bottom}` }), symbol("compaction", x, f.top - 4)]),
    ...inView(prompts).map(({ x }) => symbol("prompt", x, f.bottom - 4)),
    ...inView(actions).map(({ x }) => symbol("action", x, f.bottom + 11)),
  ];
}

/** @param {Detail} detail @param {Point[]} points @param {Point} point */
function readout({ session, events, actions, prompts }, points, point) {
  const until = points[points.indexOf(point) + 1]?.step ?? Infinity;
  /** @param {Mark[]} list */
  const next = (list) => list.filter(({ step }) => step >= point.step && step < until);
  const then = [...[...next(events), ...next(actions)].map((mark) => dated(mark).replace(/^./, (first) => first.toLowerCase())), ...next(prompts).map(({ text }) => `“${text}”`)];
  const level = levels[session.context.levels.findLastIndex((start) => point.tokens >= start)];
  return [h("b", {}, count(point.tokens, "token")), h("span", "quiet", " · ",
    [`request ${grouped(point.step)}`, clock(point.at), level, then.length && `then ${[...new Set(then)].join(", ")}`].filter(Boolean).join(" · "))];
}

/** A mark goes by its own time, which can be hours after the request before it. @param {Mark} mark */
const dated = ({ kind, at }) => [{ compaction: "Compaction", reset: "Reset", failure: "Request failed", ...deeds }[kind] ?? kind, clock(at)].filter(Boolean).join(" at ");

/** @param {Detail} detail @param {number} step that the marks follow */
function markReadout({ points, events, actions }, step) {
  const marks = [...events, ...actions].filter((mark) => mark.step === step);
  const [before, after] = [points.findLast((point) => point.step <= step), points.find((point) => point.step > step)];
  const cut = marks.some(({ kind }) => kind === "compaction" || kind === "reset") && before && `from ${grouped(before.tokens)}${after ? ` to ${grouped(after.tokens)}` : ""} tokens`;
  return [h("b", {}, [...new Set(marks.map(dated))].join(", ")), h("span", "quiet", " · ", [cut, `after request ${grouped(step)}`, marks.at(-1)?.text].filter(Boolean).join(" · "))];
}

function legend() {
  /** @type {[string, SVGElement][]} */
  const keys = [
    ["Tokens at each request", svg("path", { class: "line", d: "M0 6h14" })],
    ["Forecast, 80% range", svg("path", { class: "fan", d: "M0 12L6 0h8z" })],
    ["Compaction or reset", symbol("compaction", 7, 6)],
    ["ctxkeel acted", symbol("action", 7, 6)],
    ["Request failed", symbol("failure", 7, 6)],
    ["Prompt", symbol("prompt", 7, 6)],
  ];
  return h("ul", "legend", keys.map(([name, shape]) => h("li", {}, svg("svg", { width: 14, height: 12, "aria-hidden": "true" }, shape), name)));
}
