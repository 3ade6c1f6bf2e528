// The address holds a table's state after the section's name, as in #molecules?sort=Rank&open=m7.
const address = {
  section: () => location.hash.slice(1).split("?")[0],
  state: () => new URLSearchParams(location.hash.split("?")[1] ?? ""),
  ofMolecule: (id) => `#molecules?${new URLSearchParams({ open: id })}`,
  write(section, state, { replace = false } = {}) {
    const hash = `#${section}${String(state) && "?"}${state}`;
    if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", hash);
  },
};

// Scrolls to a part of the page, and unfolds it if it is folded.
function reveal(id) {
  const target = document.getElementById(id);
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target?.scrollIntoView();
}

// A plain link to a section would drop the state.
for (const link of document.querySelectorAll('a[href^="#"]:not([data-tag], [href*="?"])')) {
  link.onclick = (event) => {
    const section = link.getAttribute("href").slice(1);
    event.preventDefault();
    address.write(section, address.state());
    reveal(section);
  };
}
