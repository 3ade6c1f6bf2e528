function candidateCard(title, candidate, right, evidenceNames) {
  const evidence = candidate.evidence && html("table", { class: "evidence" }, evidenceNames.map((name) => {
    const value = candidate.evidence[name];
    return html("tr", {},
      html("td", { class: "quiet" }, words(name)),
      html("td", { class: "n" }, value == null ? MISSING : fixed(3)(value)));
  }));
  const identifiers = [candidate.formula, candidate.database_id].filter(Boolean).join(" · ");
  // Evidence comes before the name, whose length varies, so that the cards' figures line up.
  const body = [evidence, html("div", {}, candidate.name), html("div", { class: "quiet" }, identifiers)];
  return structureCard(title, candidate.smiles, { right, body });
}

function mirrorCards(mirror) {
  const similarity = mirror.similarity == null ? "" : `, similarity ${fixed(3)(mirror.similarity)}`;
  return html("div", { class: "structures" },
    html("div", { class: "card wide" },
      html("b", {}, `Query (up) and best ${mirror.kind ?? "reference"} (down)${similarity}`),
      drawMirror(mirror)),
    mirror.reference_smiles &&
      structureCard("Reference", mirror.reference_smiles, { body: html("div", {}, mirror.reference_source) }));
}

function openMolecule(row) {
  const candidates = [row.answer, ...row.guesses].filter(Boolean);
  const evidenceNames = [...new Set(candidates.flatMap((candidate) =>
    Object.entries(candidate.evidence ?? {}).filter(([, value]) => value != null).map(([name]) => name)))];
  const facts = [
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
  const answerTitle = row.rank == null ? "Answer, not in the pool" : `Answer, rank ${row.rank}`;
  return [
    row.leaks.map((leak) => html("p", { class: "notice bad" }, `Leak, ${words(leak.kind)}: ${leak.detail ?? ""}`)),
    html("p", { class: "facts" }, facts.map(([name, value]) => html("span", {}, `${name} `, html("b", {}, String(value))))),
    html("div", { class: "structures" },
      row.answer && candidateCard(answerTitle, row.answer, true, evidenceNames),
      row.guesses.map((guess, index) => {
        const rank = guess.rank ?? index + 1;
        return candidateCard(`Guess ${rank}${rank === row.rank ? ", right" : ""}`, guess, rank === row.rank, evidenceNames);
      })),
    row.mirror ? mirrorCards(row.mirror) : html("p", { class: "help" }, "There is no reference spectrum to show."),
  ];
}

const flags = (row) => [row.leaks.length && "leak", row.fallback && "fallback", row.tied && "tied"].filter(Boolean);

moleculeTable({
  rows: data.rows,
  columns: [
    { title: "Molecule", value: (row) => row.molecule_id },
    { title: "Answer", value: (row) => row.answer?.name || row.answer?.formula || null },
    { title: "Rank", value: (row) => row.rank, numeric: true },
    { title: "Pool", value: (row) => row.pool_size, numeric: true },
    {
      title: "Category",
      value: (row) => words(row.category),
      show: (text, row) => (row.rank === 1 ? tag(text, "good") : text),
      filter: true,
    },
    { title: "Class", value: (row) => row.novelty_class, numeric: true, filter: true },
    { title: "Route", value: (row) => row.route, filter: true },
    { title: "Similarity", value: (row) => row.library_similarity, show: fixed(2), numeric: true },
    { title: "Tanimoto", value: (row) => row.top_tanimoto, show: fixed(2), numeric: true },
    { title: "Confidence", value: (row) => row.confidence, show: fixed(2), numeric: true },
    { title: "Adduct", value: (row) => row.adduct, filter: true },
    { title: "Mass (Da)", value: (row) => row.neutral_mass_da, show: fixed(3), numeric: true },
    {
      title: "Flags",
      value: (row) => flags(row).join(" ") || null,
      show: (_, row) => flags(row).map((flag) => tag(flag, flag === "leak" ? "bad" : "")),
    },
  ],
  tags: (row) => [
    `category: ${row.category}`,
    `${words(row.category)}: ${row.isomer_kind ?? "different_skeleton"}`,
    ...Object.entries(row.slices).map(([variable, level]) => `${variable}: ${level}`),
    ...row.leaks.map((leak) => `leak: ${leak.kind}`),
    ...flags(row),
  ],
  searchText: (row) => [
    row.molecule_id, row.answer_smiles, row.instrument,
    ...[row.answer, ...row.guesses].flatMap((item) => [item?.smiles, item?.name, item?.formula, item?.database_id]),
  ],
  open: openMolecule,
});
