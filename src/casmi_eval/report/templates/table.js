const ROWS_PER_PAGE = 50;

// A table to sort, filter and search. A column has a `title` and a `value(row)`, and may have `show(value, row)`,
// `numeric` and `filter`. Links with a `data-tag` narrow the table to the rows whose `tags(row)` hold it.
function moleculeTable({ rows, columns: wanted, tags, searchText, open }) {
  const columns = wanted.filter((column) => rows.some((row) => column.value(row) != null));
  const entries = rows.map((row) => ({ row, text: searchText(row).join("\n").toLowerCase(), tags: tags(row) }));
  const state = { sortBy: null, descending: false, tag: null, limit: ROWS_PER_PAGE, opened: new Set() };
  const collator = new Intl.Collator("en", { numeric: true });
  const align = (column) => ({ class: column.numeric ? "n" : "" });

  const search = html("input", { type: "search", placeholder: "Search ids, names, SMILES", "aria-label": "Search" });
  const filters = columns.filter((column) => column.filter).map((column) => {
    const values = [...new Set(rows.map(column.value))].filter((value) => value != null).sort(collator.compare);
    const select = html("select", { "aria-label": column.title },
      html("option", { value: "" }, `${column.title}: all`),
      values.map((value) => html("option", { value }, String(value))));
    return { column, select };
  });
  const clearTag = html("button", { title: "Remove this filter" });
  const count = html("output", {});
  const more = document.getElementById("more");
  const body = html("tbody", {});
  const headings = columns.map((column) => {
    const button = html("button", {}, column.title);
    button.onclick = () => {
      state.descending = state.sortBy === column && !state.descending;
      state.sortBy = column;
      render();
    };
    return html("th", align(column), button);
  });

  // A missing value comes last, whichever way the table is sorted.
  function compare(first, second) {
    const [a, b] = [first, second].map((entry) => state.sortBy.value(entry.row));
    if (a == null || b == null) return (a == null) - (b == null);
    return (state.sortBy.numeric ? a - b : collator.compare(a, b)) * (state.descending ? -1 : 1);
  }

  function matches(entry) {
    return entry.text.includes(search.value.trim().toLowerCase()) &&
      (state.tag === null || entry.tags.includes(state.tag)) &&
      filters.every(({ column, select }) => !select.value || String(column.value(entry.row)) === select.value);
  }

  function appendRow({ row }) {
    const line = html("tr", { class: "row", tabindex: 0, "aria-expanded": false }, columns.map((column) => {
      const value = column.value(row);
      const content = value == null ? MISSING : (column.show ?? String)(value, row);
      return html("td", { ...align(column), title: value ?? "" }, content);
    }));
    const expand = () => {
      line.setAttribute("aria-expanded", true);
      line.after(html("tr", { class: "opened" }, html("td", { colspan: columns.length }, html("div", {}, open(row)))));
    };
    line.onclick = () => {
      if (state.opened.delete(row)) {
        line.setAttribute("aria-expanded", false);
        line.nextSibling.remove();
      } else {
        state.opened.add(row);
        expand();
      }
    };
    line.onkeydown = (event) => event.key === "Enter" && line.click();
    body.append(line);
    if (state.opened.has(row)) expand();
  }

  function render() {
    const found = entries.filter(matches);
    if (state.sortBy) found.sort(compare);
    body.replaceChildren();
    found.slice(0, state.limit).forEach(appendRow);
    const direction = state.descending ? "descending" : "ascending";
    headings.forEach((heading, i) => heading.setAttribute("aria-sort", columns[i] === state.sortBy ? direction : "none"));
    count.textContent = `${found.length} of ${rows.length} molecules`;
    clearTag.hidden = state.tag === null;
    clearTag.textContent = `${state.tag ?? ""} ×`;
    more.hidden = found.length <= state.limit;
    more.textContent = `Show more (${found.length - state.limit} left)`;
  }

  function narrowTo(wantedTag) {
    state.tag = wantedTag;
    render();
  }
  for (const link of document.querySelectorAll("[data-tag]")) {
    link.onclick = () => {
      for (const control of [search, ...filters.map(({ select }) => select)]) control.value = "";
      narrowTo(link.dataset.tag);
    };
  }
  clearTag.onclick = () => narrowTo(null);
  more.onclick = () => {
    state.limit += 10 * ROWS_PER_PAGE;
    render();
  };
  const controls = document.getElementById("controls");
  fill(controls, {}, [search, filters.map(({ select }) => select), clearTag, count]).oninput = render;
  document.getElementById("table").append(html("thead", {}, html("tr", {}, headings)), body);
  render();
}
