// Sorts a table by the column whose heading is pressed. It reads the figures as they are shown.
const UNITS = { "µs": 1e-3, ms: 1, s: 1e3, min: 6e4, k: 1e3, M: 1e6, B: 1e9 };
const FIGURE = /^[≥<±$]*([-+]?[\d,.]+(?:e[-+]?\d+)?) ?(µs|ms|s|min|k|M|B)?/;

function valueOf(cell, isFigure) {
  const text = cell.textContent.trim();
  const match = isFigure && FIGURE.exec(text);
  if (match) return parseFloat(match[1].replaceAll(",", "")) * (UNITS[match[2]] ?? 1);
  return text === "–" || text === "" ? null : text;
}

export function sortBy(heading, order) {
  const body = heading.closest("table").tBodies[0];
  const [sign, isFigure] = [order === "ascending" ? 1 : -1, heading.matches(".number")];
  for (const each of heading.parentNode.cells) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const rows = [...body.rows].map((row) => [valueOf(row.cells[heading.cellIndex], isFigure), row]);
  rows.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    if (typeof a === "number" && typeof b === "number") return sign * (a - b);
    return sign * String(a).localeCompare(String(b), undefined, { numeric: true });
  });
  body.append(...rows.map(([, row]) => row));
}

export function makeSortable() {
  for (const heading of document.querySelectorAll(".sortable th:not(.picture, :has(button))")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const now = heading.getAttribute("aria-sort");
      const falls = now ? now === "ascending" : heading.matches(".number");
      sortBy(heading, falls ? "descending" : "ascending");
    });
  }
}

makeSortable();
