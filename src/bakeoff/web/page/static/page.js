// Every view is whole without this. It keeps one up to date, and confirms what changes traffic.
import { makeSortable, sortBy } from "./sorting.js";

const PAUSE_MS = 2000;
const main = () => document.querySelector("main");
const all = (selector) => [...main().querySelectorAll(selector)];
const FOCUSABLE = "a, button, select, summary, [tabindex]";

// Redrawing now would lose a choice, a selection or a question that is not finished with.
function isInUse() {
  const hasUnsentChoice = all("select").some((list) =>
    [...list.options].some((option) => option.index && option.selected !== option.defaultSelected),
  );
  const isChoosing = document.activeElement?.matches("select");
  return hasUnsentChoice || isChoosing || all("dialog[open]").length || !getSelection().isCollapsed;
}

function redraw(fresh) {
  const sorted = all("table").map((table) => table.querySelector("[aria-sort]"));
  const scrolled = all(".scroll, pre").map((box) => [box.scrollLeft, box.scrollTop]);
  const opened = all("details").map((fold) => fold.open);
  const focused = all(FOCUSABLE).indexOf(document.activeElement);
  const position = [scrollX, scrollY];
  main().replaceWith(fresh);
  makeSortable();
  all("details").forEach((fold, place) => (fold.open = opened[place]));
  all("table").forEach((table, place) => {
    const old = sorted[place];
    const heading = [...table.rows[0].cells].find((each) => each.textContent === old?.textContent);
    if (heading) sortBy(heading, old.getAttribute("aria-sort"));
  });
  all(".scroll, pre").forEach((box, place) => box.scrollTo(...(scrolled[place] ?? [0, 0])));
  all(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  scrollTo(...position);
}

async function refresh() {
  let trouble = "";
  try {
    const headers = { "if-none-match": `"${main().dataset.version}"` };
    const response = await fetch(location.href, { headers, cache: "no-store" });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    // A fault of the server's may pass, and the figures that are showing are better than none.
    const fresh = response.status < 500 && page.querySelector("main[data-version]");
    if (fresh && fresh.dataset.version !== main().dataset.version && !isInUse()) {
      document.querySelector(".tabs")?.replaceChildren(...(page.querySelector(".tabs")?.children ?? []));
      redraw(fresh);
    }
    if (!fresh && response.status !== 304) trouble = "Not updating: reload";
  } catch {
    trouble = "Offline";
  }
  document.querySelector("#connection").textContent = trouble;
}

async function watch() {
  if (!document.hidden && !isInUse()) await refresh();
  setTimeout(watch, PAUSE_MS);
}

function confirmAction(button) {
  const { post, variant, question } = button.dataset;
  const [dialog] = all("dialog");
  const [alert, confirm] = [dialog.querySelector("[role=alert]"), dialog.querySelector(".primary")];
  dialog.querySelector("h2").textContent = `${button.textContent}?`;
  dialog.querySelector(".question").textContent = question;
  alert.textContent = "";
  confirm.onclick = async () => {
    confirm.disabled = true; // a second rollback would undo a second promotion
    try {
      const body = variant && JSON.stringify({ variant });
      const headers = { "content-type": "application/json" };
      const response = await fetch(post, { method: "POST", headers, body });
      if (response.ok) return location.reload();
      alert.textContent = (await response.json()).error;
    } catch {
      alert.textContent = "The server did not answer. Check the history before trying again.";
    }
    confirm.disabled = false;
  };
  dialog.showModal();
}

// Among many variants, a square opens its own beside the best other.
function openSquare(square) {
  const table = square.closest("table");
  const address = new URL(square.parentNode.querySelector("a").href);
  if (table.matches(".dense")) {
    const names = table.rows[0].cells;
    address.searchParams.set("a", names[square.cellIndex].title);
    address.searchParams.set("b", names[square.cellIndex === 1 ? 2 : 1].title);
  }
  location.assign(address);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-post]")) confirmAction(target);
  else if (target.matches(".grid td")) openSquare(target);
});
document.addEventListener("keydown", (event) => {
  const step = { k: "prev", j: "next" }[event.key];
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select"));
  if (step && isPlain) all(`a[rel=${step}]`)[0]?.click();
});
setTimeout(watch, PAUSE_MS);
