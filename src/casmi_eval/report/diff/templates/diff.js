const oldAndNew = (title, key, options = {}) => ["Old", "New"].map((side) => ({
  title: `${side} ${title}`,
  value: (row) => row[`${side.toLowerCase()}_${key}`],
  ...options,
}));
const signed = (value) => (value > 0 ? "+" : "") + fixed(3)(value);
const OUTCOME_TONES = { improved: "good", worsened: "bad" };

moleculeTable({
  rows: data.rows,
  columns: [
    { title: "Molecule", value: (row) => row.molecule_id },
    { title: "Outcome", value: (row) => (row.close_call ? "close call" : row.outcome), show: (text) => tag(text, OUTCOME_TONES[text]), filter: true },
    { title: "Change", value: (row) => row.delta, show: signed, numeric: true },
    { title: "Change in probability", value: (row) => row.probability_change, show: signed, numeric: true },
    { title: "Class", value: (row) => row.novelty_class, numeric: true, filter: true },
    ...oldAndNew("rank", "rank", { numeric: true }),
    ...oldAndNew("ranks by fit", "ranks_by_fit"),
    ...oldAndNew("route", "route"),
    ...oldAndNew("category", "category", { show: words }),
    ...oldAndNew("Tanimoto", "top_tanimoto", { show: fixed(2), numeric: true }),
    { title: "First guess", value: (row) => (row.first_guess_changed ? "changed" : "same"), filter: true },
    ...(data.scored ? [] : oldAndNew("first guess", "top_smiles")),
  ],
  tags: (row) => [
    `outcome: ${row.outcome}`,
    row.close_call && "close call",
    row.close_call === false && `reliably ${row.outcome}`,
    `move: ${row.old_category} → ${row.new_category}`,
    row.old_rank === 1 && row.new_rank !== 1 && "first place lost",
    row.old_rank !== 1 && row.new_rank === 1 && "first place gained",
    (row.old_leaks || row.new_leaks) && "leak",
    row.first_guess_changed && "first guess changed",
    row.old_route && row.new_route && row.old_route !== row.new_route && "route changed",
  ],
  searchText: (row) => [row.molecule_id, row.answer_smiles, row.old_top_smiles, row.new_top_smiles],
  open: (row) => {
    const [old, fresh, answer] = [row.old_top_smiles, row.new_top_smiles, row.answer_smiles?.split(",")[0]];
    const model = graphOf(old);
    return html("div", { class: "structures" },
      answer && structureCard("Answer", answer, { right: true, graph: alignedGraph(answer, model) }),
      structureCard("Old first guess", old, { right: row.old_rank === 1, graph: markedAgainst(model, graphOf(fresh)) }),
      structureCard("New first guess", fresh, { right: row.new_rank === 1, graph: alignedGraph(fresh, model) }));
  },
});
