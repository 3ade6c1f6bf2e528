const ROWS_PER_PAGE = 20;
const MORE_ROWS = 100;
const MZ_TOLERANCE_PPM = 10;
const LINK_ICON = "M6.5 9.5l3-3M7 4.5l1-1a3 3 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1a3 3 0 0 1-4.5-4.5l1-1";

// A typed number finds an m/z that starts with it, rounds to it or lies within the tolerance of it.
function mzMatcher(typed) {
  const number = typed.replace(/^m\/z\s*/, "").replace(",", ".");
  if (!/^\d+\.?\d*$/.test(number)) return () => false;
  const wanted = Number(number);
  const lastDigit = 10 ** -(number.split(".")[1] ?? "").length;
  const tolerance = Math.max(lastDigit / 2, wanted * MZ_TOLERANCE_PPM * 1e-6);
  return (mz) => Math.abs(mz - wanted) <= tolerance || (mz >= wanted && mz < wanted + lastDigit);
}

// Where the clipboard is refused, the link is followed, so that the address bar has it.
function linkToCopy(id) {
  const icon = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: LINK_ICON }));
  const label = "Copy a link to this molecule";
  const link = html("a", { class: "copy", href: address.ofMolecule(id), title: label, "aria-label": label }, icon);
  link.onclick = async (event) => {
    event.stopPropagation();
    event.preventDefault();
    try {
      await navigator.clipboard.writeText(link.href);
      link.classList.add("copied");
      setTimeout(() => link.classList.remove("copied"), 1500);
    } catch {
      location.hash = link.hash;
    }
  };
  return link;
}

// A table to sort, filter and search, whose state the address keeps. Its first column is the molecule's id.
// A column has a `title` and a `value(row)`, and may have `show(value, row)`, `missing`, `help`, `numeric`, `filter` and
// `upright`, for a narrow column's heading. An `optional` column is shown only when asked for, so that the table fits.
// One without any value is left out, unless it `isKeptEmpty`. A download has `data.csv_columns` and the `downloaded` ones.
// Links with a `data-tag` narrow the table to the rows whose `tags(row)` hold it.
function moleculeTable({ rows, columns: wanted, tags, searchText, open, downloaded }) {
  const idColumn = {
    title: "Molecule",
    value: (row) => row.molecule_id,
    show: (id) => html("div", { class: "id" }, linkToCopy(id), id),
  };
  const columns = [idColumn, ...wanted].filter((column) => column.isKeptEmpty || rows.some((row) => column.value(row) != null));
  const entries = rows.map((row) => ({
    row,
    text: [row.molecule_id, ...searchText(row)].join("\n").toLowerCase(),
    tags: tags(row),
    mzs: [row.precursor_mz, ...(row.other_mzs ?? [])],
  }));
  const state = { sortBy: null, descending: false, tag: null, limit: ROWS_PER_PAGE, opened: new Set() };
  const collator = new Intl.Collator("en", { numeric: true });
  const align = (column) => ({ class: [column.numeric && "n", column.upright && "upright"].filter(Boolean).join(" ") });
  const menu = (label, first, values) => html("select", { "aria-label": label },
    html("option", { value: "" }, first),
    values.map((value) => html("option", { value }, String(value))));

  const searched = rows.some(MZ_COLUMN.value) ? "m/z, formula, name or id" : "formula, SMILES or id";
  const search = html("input", { type: "search", placeholder: `Search ${searched}`, "aria-label": "Search" });
  const filters = columns.filter((column) => column.filter).flatMap((column) => {
    const values = [...new Set(rows.map(column.value))].filter((value) => value != null).sort(collator.compare);
    return values.length > 1 ? [{ column, select: menu(column.title, `${column.title}: all`, values) }] : [];
  });
  const narrowing = [search, ...filters.map(({ select }) => select)];
  const optional = columns.filter((column) => column.optional);
  const addedColumn = menu("Add a column", "Add a column", optional.map((column) => column.title));
  const clearTag = html("button", { class: "chip", title: "Remove this filter" });
  const clearAll = html("button", {}, "Clear filters");
  const download = html("button", { title: "The rows that pass the filters, in this order, with their SMILES" }, "Download CSV");
  const count = html("output", {});
  const unknown = document.getElementById("unknown-molecule");
  const more = document.getElementById("more");
  const [head, body] = [html("tr", {}), html("tbody", {})];
  const headings = new Map(columns.map((column) => {
    const button = html("button", { title: column.help ?? column.title }, column.title);
    button.onclick = () => {
      state.descending = state.sortBy === column && !state.descending;
      state.sortBy = column;
      changed();
      button.focus({ preventScroll: true });
    };
    return [column, html("th", align(column), button)];
  }));
  const shownColumns = () => columns.filter((column) => !column.optional || column.title === addedColumn.value);

  // A missing value comes last, whichever way the table is sorted.
  function compare(first, second) {
    const [a, b] = [first, second].map((entry) => state.sortBy.value(entry.row));
    if (a == null || b == null) return (a == null) - (b == null);
    return (state.sortBy.numeric ? a - b : collator.compare(a, b)) * (state.descending ? -1 : 1);
  }

  function filtered() {
    const typed = search.value.trim().toLowerCase();
    const isTypedMz = mzMatcher(typed);
    const chosen = filters.filter(({ select }) => select.value);
    const found = entries.filter((entry) =>
      (entry.text.includes(typed) || entry.mzs.some(isTypedMz)) &&
      (state.tag === null || entry.tags.includes(state.tag)) &&
      chosen.every(({ column, select }) => String(column.value(entry.row)) === select.value));
    return state.sortBy ? found.sort(compare) : found;
  }

  const wholeRow = (kind, ...content) =>
    html("tr", { class: kind }, html("td", { colspan: shownColumns().length }, html("div", {}, content)));

  function appendRow(row) {
    const cells = shownColumns().map((column) => {
      const value = column.value(row);
      const missing = () => html("span", { class: "quiet" }, column.missing ?? MISSING);
      return html("td", align(column), value == null ? missing() : (column.show ?? String)(value, row));
    });
    const line = html("tr", { class: "row", tabindex: 0, "aria-expanded": false, "data-id": row.molecule_id }, cells);
    const expand = () => {
      line.setAttribute("aria-expanded", true);
      line.after(wholeRow("opened", open(row)));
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
      if (event.target !== line || (event.key !== "Enter" && event.key !== " ")) return;
      event.preventDefault();
      line.click();
    };
    body.append(line);
    if (state.opened.has(row.molecule_id)) expand();
  }

  // An open row is shown however far down it comes.
  function appendRows(found) {
    let next = 0;
    found.forEach(({ row }, place) => {
      if (place >= state.limit && !state.opened.has(row.molecule_id)) return;
      if (place > next) body.append(wholeRow("gap", `${(place - next).toLocaleString("en")} more in between`));
      appendRow(row);
      next = place + 1;
    });
    if (!found.length) body.append(wholeRow("gap", "No molecule passes the search and the filters."));
  }

  function render() {
    const found = filtered();
    head.replaceChildren(...shownColumns().map((column) => headings.get(column)));
    body.replaceChildren();
    body.classList.toggle("crowded", addedColumn.value !== "");
    nearTheScreen.disconnect();
    appendRows(found);
    const direction = state.descending ? "descending" : "ascending";
    headings.forEach((heading, column) => heading.setAttribute("aria-sort", column === state.sortBy ? direction : "none"));
    count.textContent = `${found.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} molecules`;
    clearTag.hidden = state.tag === null;
    clearTag.textContent = `${state.tag ?? ""} ×`;
    clearAll.hidden = state.tag === null && narrowing.every((control) => !control.value);
    const nLeft = found.length - body.querySelectorAll(":scope > .row").length;
    more.hidden = nLeft === 0;
    more.textContent = `Show more (${nLeft.toLocaleString("en")} left)`;
  }

  // The browser would undo the jump to an open row, by going back to where the page was scrolled.
  function keepTheJump() {
    history.scrollRestoration = state.opened.size ? "manual" : "auto";
  }

  function remember(options) {
    const values = [
      ["search", search.value],
      ...filters.map(({ column, select }) => [`only ${column.title}`, select.value]),
      ["tag", state.tag],
      ["column", addedColumn.value],
      [state.descending ? "descending" : "sort", state.sortBy?.title],
    ].filter(([, value]) => value);
    const opened = [...state.opened].map((id) => ["open", id]);
    address.write("molecules", new URLSearchParams([...values, ...opened]), options);
    keepTheJump();
  }

  function recall() {
    const kept = address.state();
    const choose = (select, value) => {
      select.value = value ?? "";
      if (select.selectedIndex < 0) select.value = "";
    };
    search.value = kept.get("search") ?? "";
    for (const { column, select } of filters) choose(select, kept.get(`only ${column.title}`));
    choose(addedColumn, kept.get("column"));
    state.tag = kept.get("tag");
    state.descending = kept.has("descending");
    state.sortBy = columns.find((column) => column.title === (kept.get("descending") ?? kept.get("sort"))) ?? null;
    state.opened = new Set(kept.getAll("open"));
    const absent = [...state.opened].filter((id) => !rows.some((row) => row.molecule_id === id));
    absent.forEach((id) => state.opened.delete(id));
    unknown.hidden = absent.length === 0;
    unknown.textContent = `The address names a molecule that this page does not have: ${absent.join(", ")}.`;
    render();
  }

  // Goes where the address points: to the row that was opened last, or else to its section.
  function land() {
    keepTheJump();
    const id = address.section() === "molecules" ? [...state.opened].at(-1) : undefined;
    const line = [...body.children].find((each) => id !== undefined && each.dataset.id === id);
    if (!line) return reveal(address.section());
    line.scrollIntoView();
    line.focus({ preventScroll: true });
  }

  function changed(options) {
    state.limit = ROWS_PER_PAGE;
    remember(options);
    render();
  }

  function narrowOnlyTo(wantedTag) {
    for (const control of narrowing) control.value = "";
    state.tag = wantedTag;
    changed();
  }
  for (const link of document.querySelectorAll("[data-tag]")) {
    link.onclick = (event) => {
      event.preventDefault();
      narrowOnlyTo(link.dataset.tag);
      reveal("molecules");
      clearTag.focus({ preventScroll: true });
    };
  }
  clearAll.onclick = () => {
    narrowOnlyTo(null);
    search.focus({ preventScroll: true });
  };
  clearTag.onclick = () => {
    state.tag = null;
    changed();
  };
  more.onclick = () => {
    state.limit += Math.max(MORE_ROWS, state.limit);
    render();
  };
  download.onclick = () => {
    const fields = [...data.csv_columns.map((key) => ({ title: key, value: (row) => row[key] })), ...(downloaded ?? [])];
    const lines = filtered().map(({ row }) => fields.map((field) => field.value(row)));
    downloadCsv("filtered_molecules.csv", [fields.map((field) => field.title), ...lines]);
  };
  // A search is one step of the history, however many keys it takes.
  search.oninput = () => changed({ replace: address.state().has("search") });
  for (const select of [addedColumn, ...filters.map((filter) => filter.select)]) select.oninput = () => changed();
  // This also fires when a link is followed or pasted.
  addEventListener("popstate", () => {
    recall();
    land();
  });

  fill(document.getElementById("table-tools"), {}, [count, optional.length > 0 && addedColumn, download]);
  fill(document.getElementById("controls"), {}, [narrowing, clearTag, clearAll]);
  document.getElementById("table").append(html("thead", {}, head), body);
  recall();
  keepHeadingsInView(document.getElementById("table"));
  land();
}

// Headings cannot stick inside a frame that scrolls sideways, so a table that fits its frame gets none.
function keepHeadingsInView(table) {
  const frame = table.parentElement;
  function adjust() {
    frame.classList.toggle("fits", table.offsetWidth <= frame.clientWidth);
    frame.style.setProperty("--menu-height", `${document.querySelector("nav")?.offsetHeight ?? 0}px`);
    frame.style.setProperty("--headings-height", `${table.tHead.offsetHeight}px`);
  }
  adjust();
  const observer = new ResizeObserver(adjust);
  [table, frame].forEach((element) => observer.observe(element));
}
