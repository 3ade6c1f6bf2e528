const flags = (row) => [row.leaks && "leak", row.fallback && "fallback", row.tied && "tied"].filter(Boolean);
const hasAnswers = data.rows.some((row) => row.category);
const onlyIf = (holds, ...columns) => (holds ? columns : []);

// Without answers, the figures below are a panel's, whose molecules are not in the table.
for (const link of hasAnswers ? [] : document.querySelectorAll("section:not(#top) [data-tag]")) {
  link.replaceWith(link.textContent);
}
const passRates = [...document.querySelectorAll("#forecast [data-tag]")].map((link) => link.dataset.tag);

moleculeTable({
  rows: data.rows,
  rowsPerPage: data.is_annotated ? 20 : undefined,
  columns: [
    { title: "Molecule", value: (row) => row.molecule_id },
    ...onlyIf(!hasAnswers,
      { title: "m/z", value: (row) => row.precursor_mz, show: fixed(4), numeric: true },
      { title: "Time (s)", value: (row) => row.retention_time_s, show: fixed(1), numeric: true }),
    {
      title: "First guess",
      value: (row) => (row.no_guess_reason ? "no guess" : row.name ?? row.smiles),
      show: (text, row) => [isProposal(row) && [tag("proposal", "proposal"), " "], text],
    },
    ...onlyIf(!hasAnswers,
      { title: "Formula", value: (row) => row.formula },
      { title: "Origin", value: (row) => row.origin, filter: true }),
    ...onlyIf(!data.is_annotated, { title: "Answer", value: (row) => row.answer?.name || row.answer?.formula || null }),
    { title: "Confidence", value: (row) => row.confidence, show: chance, numeric: true },
    { title: "q-value", value: (row) => row.q_value, show: fixed(3), numeric: true },
    { title: "Rank", value: (row) => row.rank, numeric: true },
    { title: "Pool", value: (row) => row.pool_size, numeric: true },
    {
      title: "Category",
      value: (row) => row.category && words(row.category),
      show: (text, row) => (row.rank === 1 ? tag(text, "good") : text),
      filter: true,
    },
    { title: "Class", value: (row) => row.novelty_class, numeric: true, filter: true },
    { title: "Route", value: (row) => row.route, filter: true },
    { title: "Similarity", value: (row) => row.library_similarity, show: fixed(2), numeric: true },
    { title: "Tanimoto", value: (row) => row.top_tanimoto, show: fixed(2), numeric: true },
    { title: "Adduct", value: (row) => row.adduct, filter: true },
    ...onlyIf(!data.is_annotated, { title: "Mass (Da)", value: (row) => row.neutral_mass_da, show: fixed(3), numeric: true }),
    {
      title: "Flags",
      value: (row) => flags(row).join(" ") || null,
      show: (_, row) => flags(row).map((flag) => tag(flag, flag === "leak" ? "bad" : "")),
    },
  ],
  tags: (row) => [
    ...(row.category ? [`category: ${row.category}`, `${words(row.category)}: ${row.isomer_kind ?? "different_skeleton"}`] : []),
    ...Object.entries(row.slices ?? {}).map(([variable, level]) => `${variable}: ${level}`),
    ...(row.leaks ?? []).map((leak) => `leak: ${leak.kind}`),
    ...passRates.filter((label) => row.q_value <= Number(label.split(" ").at(-1))),
    ...(row.novelty_class === 3 ? [`class 3: ${data.class3_outcomes?.[row.category]}`] : []),
    ...flags(row),
  ],
  searchText: (row) => [
    row.molecule_id, row.feature_id, row.answer_smiles, row.instrument, row.inchikey14,
    ...[row, row.answer, ...(row.guesses ?? [])].flatMap((item) => [item?.smiles, item?.name, item?.formula, item?.database_id]),
  ],
  open: openMolecule,
});
