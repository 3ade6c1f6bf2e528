const isSolved = (rank) => rank != null && rank <= data.k;

// A large comparison comes without drawings.
function card(title, smiles, right) {
  if (data.drawings.length) return structureCard(title, smiles, { right });
  return html("div", { class: right ? "card right" : "card" }, html("b", {}, title), html("code", {}, smiles ?? MISSING));
}

moleculeTable({
  rows: data.rows,
  columns: [
    { title: "Molecule", value: (row) => row.molecule_id },
    { title: "Class", value: (row) => row.novelty_class, numeric: true, filter: true },
    { title: "Solved by", value: (row) => row.n_runs_solved, numeric: true, filter: true },
    ...data.names.map((name, run) => ({ title: name, value: (row) => row.ranks[run], numeric: true })),
  ],
  tags: (row) => [
    row.n_runs_solved === 0 && "never solved",
    row.n_runs_solved === 1 && `solved only by ${data.names[row.ranks.findIndex(isSolved)]}`,
    row.n_runs_first === 1 && `first only in ${data.names[row.ranks.indexOf(1)]}`,
  ],
  searchText: (row) => [row.molecule_id, row.answer_smiles],
  open: (row) => html("div", { class: "structures" },
    row.answer_smiles && card("Answer", row.answer_smiles.split(",")[0], true),
    data.names.map((name, run) => (data.has_guesses[run]
      ? card(name, row.guesses[run], row.ranks[run] === 1)
      : html("div", { class: "card" }, html("b", {}, name), `Published rank: ${row.ranks[run] ?? MISSING}`)))),
});
