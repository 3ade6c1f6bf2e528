// One molecule in several runs. Each run has a `title` and its `row`. The answer is drawn once, also if runs found it.
function openRuns(runs) {
  const answer = runs.map(({ row }) => row.answer_smiles?.split(",")[0]).find(Boolean);
  const model = graphOf(answer ?? runs.map(({ row }) => firstGuessOf(row)).find(Boolean));
  const drawnUnder = new Map(); // by SMILES, the title of the run whose card draws it

  function runCard({ title, row }) {
    const [smiles, isRight] = [firstGuessOf(row), row.rank === 1];
    const body = [
      isJudged(row) && html("div", { class: "strong" }, outcomeInWords(row)),
      html("div", {}, row.guesses?.[0]?.name ?? row.name),
      formulaLine(row.formula, row.database_id, isProposal(row) && "proposal"),
      html("div", { class: "quiet" }, given(row.route, routeInWords)),
      html("div", { class: "quiet" }, given(row.confidence, (share) => `confidence ${chance(share)}`)),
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
    const fold = html("details", {}, html("summary", {}, row.spectra ? `The evidence in ${title}` : `The first guesses of ${title}`));
    fold.addEventListener("toggle", () => fold.append(openMolecule(row)), { once: true });
    return fold;
  }

  const cards = runs.map(runCard);
  const { answer_name: name, answer_formula: formula } = runs[0].row;
  const answerCard = answer && structureCard("The answer", answer, { isAnswer: true, body: [html("div", {}, name), formulaLine(formula)] });
  return html("div", { class: "molecule" },
    html("div", { class: "structures" }, answerCard, cards),
    model && drawnUnder.size > (answer ? 0 : 1) &&
      html("p", { class: "help" }, `A run's card has its first guess. Shaded atoms ${answer ? "differ from the answer" : "set the guesses apart"}.`),
    runs.filter(({ row }) => row.spectra || row.guesses?.length > 1).map(evidenceOf),
    runs.some(({ row }) => row.is_left_out) && leftOutOfRuns(runs));
}

// Runs that number their molecules apart need a command each.
function leftOutOfRuns(runs) {
  const folders = runs.filter(({ row }) => row.shell_id);
  const isOneId = new Set(folders.map(({ row }) => row.shell_id)).size === 1;
  const commands = isOneId ? showCommand(folders[0].row) : folders.map(({ title, row }) => html("div", {}, showCommand(row), ` for ${title}`));
  return html("div", { class: "notice plain left-out" },
    `To stay small, this page has more than the first guesses for only its first ${data.n_detailed} molecules.`,
    folders.length > 0 && [" With a run's folder as RESULT, this writes all its evidence for this one: ", commands]);
}
