const ROWS_PER_PAGE = 50;

// A table to sort, filter and search. A column has a `title` and a `value(row)`, and may have `show(value, row)`,
// `numeric` and `filter`. Links with a `data-tag` narrow the table to the rows whose `tags(row)` hold it.
// The address keeps its state.
function moleculeTable({ rows, columns: wanted, tags, searchText, open, rowsPerPage = ROWS_PER_PAGE }) {
  const columns = wanted.filter((column) => rows.some((row) => column.value(row) != null));
  const entries = rows.map((row) => ({ row, text: searchText(row).join("\n").toLowerCase(), tags: tags(row) }));
  const state = { sortBy: null, descending: false, tag: null, limit: rowsPerPage, opened: new Set() };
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
  const download = html("button", { title: "The rows that pass the filters, in this order" }, "Download CSV");
  const count = html("output", {});
  const more = document.getElementById("more");
  const body = html("tbody", {});
  const headings = columns.map((column) => {
    const button = html("button", {}, column.title);
    button.onclick = () => {
      state.descending = state.sortBy === column && !state.descending;
      state.sortBy = column;
      changed();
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
      if (state.opened.delete(row.molecule_id)) {
        line.setAttribute("aria-expanded", false);
        line.nextSibling.remove();
      } else {
        state.opened.add(row.molecule_id);
        expand();
      }
      remember();
    };
    line.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      line.click();
    };
    body.append(line);
    if (state.opened.has(row.molecule_id)) expand();
  }

  function filtered() {
    const found = entries.filter(matches);
    return state.sortBy ? found.sort(compare) : found;
  }

  function render() {
    const found = filtered();
    const shown = found.filter(({ row }, place) => place < state.limit || state.opened.has(row.molecule_id));
    body.replaceChildren();
    shown.forEach(appendRow);
    const direction = state.descending ? "descending" : "ascending";
    headings.forEach((heading, i) => heading.setAttribute("aria-sort", columns[i] === state.sortBy ? direction : "none"));
    count.textContent = `${found.length} of ${rows.length} molecules`;
    clearTag.hidden = state.tag === null;
    clearTag.textContent = `${state.tag ?? ""} ×`;
    more.hidden = found.length === shown.length;
    more.textContent = `Show more (${found.length - shown.length} left)`;
  }

  function remember(options) {
    const values = [
      ["search", search.value],
      ...filters.map(({ column, select }) => [`only ${column.title}`, select.value]),
      ["tag", state.tag],
      [state.descending ? "descending" : "sort", state.sortBy?.title],
    ].filter(([, value]) => value);
    const opened = [...state.opened].map((id) => ["open", id]);
    address.write("molecules", new URLSearchParams([...values, ...opened]), options);
  }

  function recall() {
    const kept = address.state();
    search.value = kept.get("search") ?? "";
    for (const { column, select } of filters) {
      select.value = kept.get(`only ${column.title}`) ?? "";
      if (select.selectedIndex < 0) select.value = "";
    }
    state.tag = kept.get("tag");
    state.descending = kept.has("descending");
    state.sortBy = columns.find((column) => column.title === (kept.get("descending") ?? kept.get("sort"))) ?? null;
    state.opened = new Set(kept.getAll("open"));
    render();
  }

  function changed(options) {
    remember(options);
    render();
  }

  function narrowTo(wantedTag) {
    state.tag = wantedTag;
    changed();
  }
  for (const link of document.querySelectorAll("[data-tag]")) {
    link.onclick = (event) => {
      event.preventDefault();
      for (const control of [search, ...filters.map(({ select }) => select)]) control.value = "";
      narrowTo(link.dataset.tag);
      document.getElementById("molecules").scrollIntoView();
      clearTag.focus({ preventScroll: true });
    };
  }
  clearTag.onclick = () => narrowTo(null);
  more.onclick = () => {
    state.limit += 10 * ROWS_PER_PAGE;
    render();
  };
  download.onclick = () => {
    const fields = data.csv_columns?.map((key) => ({ title: key, value: (row) => row[key] })) ?? columns;
    const lines = filtered().map(({ row }) => fields.map((field) => field.value(row)));
    downloadCsv("filtered_molecules.csv", [fields.map((field) => field.title), ...lines]);
  };
  // A search is one step of the history, however many keys it takes.
  search.oninput = () => changed({ replace: address.state().has("search") });
  for (const { select } of filters) select.oninput = () => changed();
  addEventListener("popstate", recall);

  fill(document.getElementById("controls"), {}, [search, filters.map(({ select }) => select), clearTag, download, count]);
  document.getElementById("table").append(html("thead", {}, html("tr", {}, headings)), body);
  recall();
  if (String(address.state())) {
    const openRow = address.section() === "molecules" && body.querySelector('[aria-expanded="true"]');
    (openRow || document.getElementById(address.section()))?.scrollIntoView();
  }
}
