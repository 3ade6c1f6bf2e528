for (const place of document.querySelectorAll("#labels [data-smiles]")) {
  place.append(drawStructure(place.dataset.smiles));
}

// The table of molecules follows the address. Its filters are dropped, since they might hide this row.
for (const link of document.querySelectorAll("#labels [data-molecule]")) {
  link.onclick = (event) => {
    event.preventDefault();
    address.write("molecules", new URLSearchParams({ open: link.dataset.molecule }));
    dispatchEvent(new PopStateEvent("popstate"));
    const row = document.querySelector('#table [aria-expanded="true"]');
    row.scrollIntoView();
    row.focus({ preventScroll: true });
  };
}
