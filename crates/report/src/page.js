"use strict";

// Nulls go last whichever way a column is sorted.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, text: cell.textContent, number: Number(cell.dataset.v ?? cell.textContent) };
  });
  const compare = heading.classList.contains("n")
    ? (a, b) => a.number - b.number
    : (a, b) => a.text.localeCompare(b.text, "en", { numeric: true });
  keyed.sort((a, b) => (a.text === "-") - (b.text === "-") || sign * compare(a, b));
  body.append(...keyed.map(({ row }) => row));
}

// A row stays if it has every word.
function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...document.getElementById(input.dataset.table).tBodies[0].rows];
  for (const row of rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById(`${input.dataset.table}-count`).value = words.length ? `${shown} of ${rows.length} rows` : "";
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
for (const input of document.querySelectorAll("input[data-table]")) input.addEventListener("input", () => filterBy(input));
