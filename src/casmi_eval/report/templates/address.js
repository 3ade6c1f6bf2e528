// The address holds a table's state after the section's name, as in #molecules?sort=Rank&open=m7.
const address = {
  section: () => location.hash.slice(1).split("?")[0],
  state: () => new URLSearchParams(location.hash.split("?")[1] ?? ""),
  write(section, state, { replace = false } = {}) {
    const hash = `#${section}${String(state) && "?"}${state}`;
    if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", hash);
  },
};

// A plain link to a section would drop the state.
for (const link of document.querySelectorAll('a[href^="#"]:not([data-tag])')) {
  link.onclick = (event) => {
    const section = link.getAttribute("href").slice(1);
    if (!String(address.state())) return;
    event.preventDefault();
    address.write(section, address.state());
    document.getElementById(section)?.scrollIntoView();
  };
}
