const isProposal = (candidate) => candidate.origin === "generated";

function candidateCard({ title, candidate, graph, right }, evidenceNames) {
  const evidence = candidate.evidence && html("table", { class: "evidence" }, evidenceNames.map((name) => {
    const value = candidate.evidence[name];
    return html("tr", {},
      html("td", { class: "quiet" }, words(name)),
      html("td", { class: "n" }, value == null ? MISSING : fixed(3)(value)));
  }));
  const identifiers = [candidate.formula, candidate.database_id, !isProposal(candidate) && candidate.origin];
  const parent = candidate.parent_smiles && html("div", { class: "parent" },
    html("div", {}, "In no source. Made from this parent by: ", html("b", {}, candidate.edit ?? "an edit")),
    drawStructure(candidate.parent_smiles, alignedGraph(candidate.parent_smiles, graph)),
    html("code", {}, candidate.parent_smiles));
  // Evidence comes before the name, whose length varies, so that the cards' figures line up.
  const body = [evidence, html("div", {}, candidate.name), html("div", { class: "quiet" }, identifiers.filter(Boolean).join(" · "))];
  return structureCard([title, isProposal(candidate) && [" ", tag("proposal", "proposal")]], candidate.smiles, { right, body, graph, footer: parent });
}

function mirrorCards(mirror, model) {
  const similarity = mirror.similarity == null ? "" : `, similarity ${fixed(3)(mirror.similarity)}`;
  const body = [html("div", {}, mirror.reference_name), html("div", { class: "quiet" }, mirror.reference_source)];
  return html("div", { class: "structures" },
    html("div", { class: "card wide" },
      html("b", {}, `Query (up) and ${mirror.kind ?? "reference"} (down)${similarity}`),
      drawMirror(mirror)),
    mirror.reference_smiles &&
      structureCard("Reference", mirror.reference_smiles, { body, graph: alignedGraph(mirror.reference_smiles, model) }));
}

function factsOf(row) {
  const classes = [row.p_class1, row.p_class2, row.p_class3];
  const facts = [
    ["Feature", row.feature_id],
    ["m/z", row.precursor_mz?.toFixed(4)],
    ["Time (s)", row.retention_time_s?.toFixed(1)],
    ["Confidence", row.confidence == null ? null : chance(row.confidence)],
    ["q-value", row.q_value?.toFixed(3)],
    ["Formula right", row.formula_confidence == null ? null : chance(row.formula_confidence)],
    ["Answer in the first five", row.top5_confidence == null ? null : chance(row.top5_confidence)],
    ["Chances of the three classes", row.p_class1 == null ? null : classes.map(chance).join(", ")],
    ["Not the spectrum of any candidate", row.p_no_candidate >= 0.05 ? chance(row.p_no_candidate) : null],
    ["Likeliest formula", row.likeliest_formula &&
      `${row.likeliest_formula} as ${row.likeliest_formula_adduct ?? "an unknown ion"}, ${chance(row.likeliest_formula_confidence)}`],
    ["Inseparable isomers", row.n_inseparable || null],
    ["Adduct", row.adduct],
    ["Adduct right", row.adduct_confidence < 0.995 && row.adduct_confidence != null ? chance(row.adduct_confidence) : null],
    ["Ion group", row.ion_group],
    ["Instrument", row.instrument],
    ["Spectra", row.n_spectra],
    ["Rank by library matching", row.class1_rank],
    ["Rank by candidate ranking", row.class2_rank],
    ["First guess is an isomer", row.isomer_kind && words(row.isomer_kind)],
    ["Tanimoto@10", row.best_of_ten_tanimoto?.toFixed(2)],
    ["MCES@1", row.top_mces == null ? null : `${row.top_mces} (${words(row.top_mces_status)})`],
    ["MCES@10", row.top_mces == null ? null : `${row.best_of_ten_mces} (${words(row.best_of_ten_mces_status)})`],
    ["Fallback", row.fallback],
    ["Tie", row.tied ? "broken by a hash" : null],
    ["Accepted answers", row.answer_smiles?.includes(",") ? row.answer_smiles.replaceAll(",", ", ") : null],
  ].filter(([, value]) => value != null);
  return html("p", { class: "facts" }, facts.map(([name, value]) => html("span", {}, `${name} `, html("b", {}, String(value)))));
}

// The answer and the guesses, each lying like the first guess.
function shownCandidates(row, first) {
  const guesses = row.guesses.map((candidate, index) => {
    const rank = candidate.rank ?? index + 1;
    const graph = index ? alignedGraph(candidate.smiles, first) : markedAgainst(first, graphOf(row.guesses[1]?.smiles));
    return { title: `Guess ${rank}${rank === row.rank ? ", correct" : ""}`, candidate, graph, right: rank === row.rank };
  });
  const answer = row.answer && {
    title: row.rank == null ? "Answer, not in the pool" : `Answer, rank ${row.rank}`,
    candidate: row.answer,
    graph: alignedGraph(row.answer.smiles, first),
    right: true,
  };
  return { guesses, answer };
}

function answerCard(answer, first, evidenceNames) {
  const smiles = answer.candidate.given_smiles;
  const asGiven = smiles && { candidate: { smiles, evidence: answer.candidate.evidence }, graph: alignedGraph(smiles, first) };
  return candidateCard({ ...answer, ...asGiven }, evidenceNames);
}

function leftOut(row) {
  const missing = row.guesses ? "reasons and explained peaks" : "drawings, reasons and spectra";
  return html("p", { class: "notice plain" },
    `To stay small, this page leaves out the ${missing} of this molecule. With the report's folder as RESULT, this writes them: `,
    html("code", {}, `casmi-eval show RESULT ${row.shell_id}`));
}

function inFull(row) {
  const first = graphOf(row.guesses[0]?.smiles);
  const { guesses, answer } = shownCandidates(row, first);
  const all = [...guesses, answer].filter(Boolean);
  const evidenceNames = [...new Set(all.flatMap(({ candidate }) =>
    Object.entries(candidate.evidence ?? {}).filter(([, value]) => value != null).map(([name]) => name)))];
  const explaining = all.filter(({ candidate }) => "explained" in candidate);
  return [
    row.answer?.given_smiles && html("p", { class: "notice good" },
      `Guess ${row.rank} is correct, although it is drawn differently: it is a tautomer of the answer, and counts as the same molecule.`),
    html("div", { class: "structures" },
      answer && answerCard(answer, first, evidenceNames),
      guesses.map((guess) => candidateCard(guess, evidenceNames))),
    all.length > 1 && html("p", { class: "help" },
      "Shaded atoms differ from guess 1. In guess 1 they differ from guess 2, and in a parent they were edited.",
      all.some(({ candidate }) => isProposal(candidate)) && " A proposal's score compares only with another proposal's."),
    (row.reasons ?? []).map(([question, text]) => html("p", { class: "reason" }, html("b", {}, question), ` ${text}`)),
    row.spectrum && explaining.length > 0 && spectrumCard(row.spectrum, explaining),
    row.mirror ? mirrorCards(row.mirror, first) : html("p", { class: "help" }, "There is no reference spectrum to show."),
  ];
}

function openMolecule(row) {
  return [
    (row.leaks ?? []).map((leak) => html("p", { class: "notice bad" }, `Leak, ${words(leak.kind)}: ${leak.detail ?? ""}`)),
    row.no_guess_reason && html("p", { class: "notice" }, `No guess: ${row.no_guess_reason}.`),
    factsOf(row),
    row.guesses ? inFull(row) : row.smiles && html("p", {}, "First guess: ", html("code", {}, row.smiles)),
    !row.guesses && row.answer_smiles && html("p", {}, "Answer: ", html("code", {}, row.answer_smiles)),
    row.shell_id && leftOut(row),
  ];
}
