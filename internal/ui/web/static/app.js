import { logIn } from "./api.js";
import { element } from "./dom.js";
import { showOverview } from "./overview.js";
import { missing } from "./parts.js";
import { showRecall } from "./recall.js";
import { showReport } from "./report.js";
import { showSession } from "./session.js";

logIn();
const [main, path] = [element("view"), location.pathname];
const session = path.match(/^\/session\/([^/]+\/[^/]+)$/)?.[1];
for (const link of document.querySelectorAll("nav a")) {
  if (link.getAttribute("href") === (session ? "/" : path)) link.setAttribute("aria-current", "page");
}

if (session) showSession(main, session);
else if (path === "/recall") showRecall(main);
else if (path === "/report") showReport(main);
else if (path === "/") showOverview(main);
else main.append(missing("No such page", "The address may be mistyped."));

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) return;
  if (event.key === "/") {
    event.preventDefault();
    main.querySelector("input")?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const stops = [...main.querySelectorAll("[data-stop]")];
    const next = stops[stops.indexOf(document.activeElement ?? main) + (event.key === "j" ? 1 : -1)];
    if (next instanceof HTMLElement) next.focus();
  }
});

// Browsers offer the clipboard only on loopback and HTTPS. Elsewhere the text is selected instead.
main.addEventListener("click", async ({ target }) => {
  const source = target instanceof HTMLElement && target.matches("button.copy") && target.previousElementSibling;
  if (!source) return;
  getSelection()?.selectAllChildren(source);
  if (navigator.clipboard) await navigator.clipboard.writeText(source.textContent ?? "").then(() => {
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  }, () => {});
});
