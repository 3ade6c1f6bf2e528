// One molecule in several runs. Each run has a `title` and its `row`. The answer is drawn once, also if runs found it.
function openRuns(runs) {
  const answer = runs.map(({ row }) => row.answer_smiles?.split(",")[0]).find(Boolean);
  const isJudgedHere = runs.some(({ row }) => isJudged(row));
  const model = graphOf(answer ?? runs.map(({ row }) => firstGuessOf(row)).find(Boolean));
  const drawnUnder = new Map(); // by SMILES, the title of the run whose card draws it

  function runCard({ title, row }) {
    const [smiles, isRight] = [firstGuessOf(row), row.rank === 1];
    const body = [
      isJudgedHere && html("div", { class: "strong" }, outcomeInWords(row)),
      html("div", {}, row.guesses?.[0]?.name ?? row.name),
      html("div", { class: "quiet" }, dotted(given(row.route, routeInWords), given(row.confidence, (share) => `confidence ${chance(share)}`))),
    ];
    const same = isRight && answer ? "the answer" : drawnUnder.has(smiles) && `as in ${drawnUnder.get(smiles)}`;
    if (!smiles || same) {
      return html("div", { class: isRight ? "card right" : "card" },
        html("b", {}, title), same && html("p", { class: "same" }, `Its first guess is ${same}.`), body);
    }
    drawnUnder.set(smiles, title);
    // Without an answer, the first guess that is drawn is set against the next that differs.
    const rival = runs.map((run) => firstGuessOf(run.row)).find((other) => other && other !== smiles);
    const isModel = !answer && drawnUnder.size === 1;
    const graph = isModel ? markedAgainst(model, graphOf(rival)) : alignedGraph(smiles, model);
    return structureCard(title, smiles, { right: isRight, body, graph });
  }

  // Its plots are drawn when it is first unfolded.
  function evidenceOf({ title, row }) {
    const fold = html("details", {}, html("summary", {}, `The evidence in ${title}`));
    fold.addEventListener("toggle", () => fold.append(openMolecule(row)), { once: true });
    return fold;
  }

  const cards = runs.map(runCard);
  return html("div", { class: "molecule" },
    html("div", { class: "structures" }, answer && structureCard("The answer", answer, { isAnswer: true }), cards),
    model && drawnUnder.size > (answer ? 0 : 1) &&
      html("p", { class: "help" }, `A run's card has its first guess. Shaded atoms ${answer ? "differ from the answer" : "set the guesses apart"}.`),
    runs.filter(({ row }) => row.spectra || row.guesses?.length > 1).map(evidenceOf));
}
