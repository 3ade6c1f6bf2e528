const firstGuessOf = (row) => row.guesses?.[0]?.smiles ?? row.top_smiles ?? row.smiles;
const firstAnswerOf = (row) => row.answer?.smiles ?? row.answer_smiles?.split(",")[0];
// A wrong first guess is shaded as in its row.
const isSetAgainstTheAnswer = (row) => row.rank !== 1 && Boolean(firstAnswerOf(row));

// The guesses, and the answer if it is none of them. Each lies like the first guess, and `mention` names it in a sentence.
function shownCandidates(row) {
  const guesses = row.guesses ?? [firstGuessOf(row)].filter(Boolean).map((smiles) => ({ smiles }));
  const first = graphOf(guesses[0]?.smiles);
  const smiles = firstAnswerOf(row);
  const rival = graphOf(isSetAgainstTheAnswer(row) ? smiles : guesses[1]?.smiles);
  const shown = guesses.map((candidate, index) => {
    const rank = candidate.rank ?? index + 1;
    const graph = index ? alignedGraph(candidate.smiles, first) : markedAgainst(first, rival);
    const isAnswer = rank === row.rank;
    const role = isAnswer ? ", the answer" : rank > 3 ? ", the best known structure" : "";
    return { rank, candidate, graph, isAnswer, title: `Guess ${rank}${role}`, mention: `guess ${rank}${isAnswer ? ", the answer" : ""}` };
  });
  if (!smiles || shown.some(({ isAnswer }) => isAnswer)) return shown;
  const title = row.rank == null ? "The answer" : `The answer, at rank ${row.rank}`;
  const candidate = row.answer ?? { smiles };
  return [...shown, { rank: row.rank, candidate, graph: alignedGraph(smiles, first), isAnswer: true, title, mention: "the answer" }];
}

// A seed that has a card of its own is not drawn again.
function seedOf(label, smiles, name, proposal, shown) {
  const drawn = shown.find(({ candidate }) => candidate.smiles === smiles);
  const identity = [name, drawn && `which is ${drawn.mention}`].filter(Boolean).join(", ") || "a known structure";
  return [
    html("div", {}, html("span", { class: "quiet" }, `${label} `), identity),
    !drawn && [drawStructure(smiles, alignedGraph(smiles, proposal.graph)), html("code", {}, smiles)],
  ];
}

function howItWasMade(proposal, shown) {
  const { edit, parent_smiles: seed, parent_name: name, donor_smiles: donor, donor_name: donorName } = proposal.candidate;
  return seed && html("div", { class: "parent" },
    edit && html("div", {}, html("span", { class: "quiet" }, "Edit "), html("b", {}, edit)),
    seedOf("Seed", seed, name, proposal, shown),
    donor && seedOf("Second seed", donor, donorName, proposal, shown));
}

function evidenceTable({ evidence }, names) {
  return evidence && names.length > 0 && html("table", { class: "evidence" }, names.map((name) => html("tr", {},
    html("td", { class: "quiet" }, evidenceInWords(name)),
    html("td", { class: "n" }, evidence[name] == null ? MISSING : fixed(name === "mass_error_ppm" ? 1 : 3)(evidence[name])))));
}

function candidateCards(shown, row) {
  const evidenceNames = [...new Set(shown.flatMap(({ candidate }) =>
    Object.entries(candidate.evidence ?? {}).filter(([, value]) => value != null).map(([name]) => name)))];
  return shown.map((each) => {
    const { title, candidate, graph, isAnswer } = each;
    const origin = !isProposal(candidate) && candidate.origin && originInWords(candidate.origin);
    const otherIon = candidate.adduct && candidate.adduct !== row.adduct && `as ${candidate.adduct}`;
    const asGiven = isAnswer && row.answer?.given_smiles;
    // Evidence comes before the name, whose length varies, so that the cards' figures line up.
    const body = [
      evidenceTable(candidate, evidenceNames),
      html("div", {}, candidate.name),
      formulaLine(candidate.formula, otherIon, candidate.database_id, origin),
    ];
    const footer = [
      howItWasMade(each, shown),
      asGiven && html("details", {}, html("summary", {}, "As the solution draws it"),
        drawStructure(asGiven, alignedGraph(asGiven, graph)), html("code", {}, asGiven)),
    ];
    const heading = [title, isProposal(candidate) && [" ", tag("proposal", "proposal")]];
    return structureCard(heading, candidate.smiles, { right: isAnswer && row.rank === 1, isAnswer, body, graph, footer });
  });
}

function howToRead(shown, row) {
  const hasProposal = shown.some(({ candidate }) => isProposal(candidate));
  return shown.filter(({ graph }) => graph).length > 1 && html("p", { class: "help" },
    `Shaded atoms differ from guess 1, or in guess 1 from ${isSetAgainstTheAnswer(row) ? "the answer" : "guess 2"}.`,
    hasProposal && " A proposal is in no source: it was made by editing the shaded atoms of a known structure, its seed. " +
      "Its ranker's score compares only with another proposal's.");
}

const showCommand = (row) => html("code", { class: "command" }, `casmi-eval show RESULT ${row.shell_id}`);

function leftOut(row) {
  const missing = [
    !row.guesses && "candidates and spectra",
    row.guesses && !row.reasons && "reasons and explained peaks",
    row.n_spectra_left_out && counted(row.n_spectra_left_out, "further spectrum", "further spectra"),
  ].filter(Boolean).join(", and the ");
  return html("p", { class: "notice plain" },
    `To stay small, this page leaves out the ${missing} of this molecule. With the result's folder as RESULT, this writes them: `,
    showCommand(row));
}

function openMolecule(row) {
  const shown = shownCandidates(row);
  return html("div", { class: "molecule" },
    (row.leaks ?? []).map((leak) => html("p", { class: "notice bad" }, `Leak, ${words(leak.kind)}: ${leak.detail ?? ""}`)),
    outcomeBanner(row),
    row.no_guess_reason && html("p", { class: "notice" }, `No guess: ${row.no_guess_reason}.`),
    mainFacts(row),
    shown.length > 0 && html("div", { class: "structures" }, candidateCards(shown, row)),
    howToRead(shown, row),
    (row.reasons ?? []).map(([question, text]) => html("p", { class: "reason" }, html("b", {}, question), ` ${text}`)),
    row.spectra?.length > 0 && spectraOf(row.spectra, shown),
    row.has_one_stored_spectrum && row.spectra.length > 0 && row.n_spectra !== 1 &&
      html("p", { class: "help" }, "An earlier release wrote this result, and kept one spectrum of each molecule. Run it again to see them all."),
    furtherFacts(row),
    everyColumn(row),
    row.shell_id && leftOut(row));
}
