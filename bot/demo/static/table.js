// Slack's two tables. `content(cell)` gives what a cell shows.

import { el } from "./dom.js";

export function table(block, content) {
  const row = (cells, tag) =>
    el("tr", {}, cells.map((cell, column) => {
      const { align = "left", is_wrapped: wrapped } = block.column_settings?.[column] ?? {};
      return el(`${tag}.${align}${wrapped ? ".wrapped" : ""}`, {}, content(cell));
    }));
  const [head, ...body] = block.rows;
  const parts = [el("thead", {}, row(head, "th")), el("tbody", {}, body.map((cells) => row(cells, "td")))];
  return el("div.table", {}, el("table", {}, parts));
}

// A column is sorted by its values only if every cell of it is a number.
export function dataTable({ rows: [head, ...rows], caption, page_size: size = 5 }, content) {
  const numeric = head.map((_, column) => rows.every((row) => row[column].type === "raw_number"));
  const align = (column) => (numeric[column] ? "right" : "left");
  const pages = Math.ceil(rows.length / size);
  let page = 0;

  function sortBy(column) {
    const sign = headings[column].ariaSort === "ascending" ? -1 : 1;
    const order = (a, b) => (numeric[column] ? a.value - b.value : (a.text ?? "").localeCompare(b.text ?? ""));
    rows.sort((a, b) => sign * order(a[column], b[column]));
    headings.forEach((heading, at) => (heading.ariaSort = at !== column ? null : sign > 0 ? "ascending" : "descending"));
    turnTo(0);
  }

  function turnTo(wanted) {
    page = wanted;
    body.replaceChildren(...rows.slice(page * size, (page + 1) * size).map((cells) =>
      el("tr", {}, cells.map((cell, column) => el(`td.${align(column)}`, {}, content(cell))))));
    [back.disabled, next.disabled] = [page === 0, page === pages - 1];
    where.textContent = `Page ${page + 1} of ${pages}`;
  }

  const headings = head.map((cell, column) =>
    el(`th.${align(column)}`, {}, el("button.sort", { type: "button", onclick: () => sortBy(column) }, content(cell))));
  const body = el("tbody");
  const where = el("span");
  const back = el("button", { type: "button", ariaLabel: "Previous page", onclick: () => turnTo(page - 1) }, "‹");
  const next = el("button", { type: "button", ariaLabel: "Next page", onclick: () => turnTo(page + 1) }, "›");
  turnTo(0);
  return el("div.table", {}, el("table", { ariaLabel: caption }, el("thead", {}, el("tr", {}, headings)), body),
    pages > 1 && el("div.pager", {}, back, where, next));
}
