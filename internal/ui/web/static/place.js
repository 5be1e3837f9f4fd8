// The pages draw themselves after they load, which is too late for the browser to put the reader back where they were.

const key = () => `place ${location.pathname}${location.search}`;
const sections = () => [...document.querySelectorAll("details")];
/** @param {HTMLDetailsElement} section */
const nameOf = (section) => section.dataset.hit ?? section.firstElementChild?.textContent ?? "";

let returned = false;
addEventListener("pagehide", () => {
  const open = sections().filter((section) => section.open).map(nameOf);
  if (returned) sessionStorage.setItem(key(), JSON.stringify({ open, scroll: scrollY, stop: document.activeElement?.getAttribute("data-stop") }));
});

/**
 * After Back or a reload, restores the open sections, the scrolling and the focus. Call it whenever the page is whole; only the first call counts.
 * @param {(section: HTMLDetailsElement) => Promise<void>} [fill] gives an open section its content
 */
export async function returnToPlace(fill) {
  if (returned) return;
  returned = true;
  const [arrival, left] = [performance.getEntriesByType("navigation")[0], sessionStorage.getItem(key())];
  if (!left || !(arrival instanceof PerformanceNavigationTiming) || arrival.type === "navigate") return;
  /** @type {{open: string[], scroll: number, stop: ?string}} */
  const { open, scroll, stop } = JSON.parse(left);
  await Promise.all(sections().map((section) => (section.open = open.includes(nameOf(section))) && fill?.(section)));
  const focused = stop && document.querySelector(`[data-stop="${CSS.escape(stop)}"]`);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  scrollTo(0, scroll);
}
