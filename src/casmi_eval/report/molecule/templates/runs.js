// One molecule in several runs. Each run has a `title` and its `row`.
function openRuns(runs) {
  const firstGuess = (row) => row.guesses?.[0]?.smiles ?? row.top_smiles;
  const answer = runs.map(({ row }) => row.answer_smiles?.split(",")[0]).find(Boolean);
  const model = graphOf(answer ?? firstGuess(runs[0].row));
  return html("div", { class: "structures" },
    answer && structureCard("Answer", answer, { right: true }),
    runs.map(({ title, row }) =>
      structureCard(title, firstGuess(row), { right: row.rank === 1, graph: alignedGraph(firstGuess(row), model) })));
}
