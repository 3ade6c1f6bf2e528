const flags = (row) => [row.leaks && "leak", row.fallback && "fallback", row.tied && "tied"].filter(Boolean);
const hasAnswers = data.rows.some((row) => row.category);
const hasRoutes = data.rows.some((row) => row.route && row.route !== "outside");
const onlyIf = (holds, ...columns) => (holds ? columns : []);

// The panel's molecules are not in the table.
for (const link of document.querySelectorAll("#panel [data-tag]")) link.replaceWith(link.textContent);
const passRates = [...document.querySelectorAll('[data-tag^="q-value"]')].map((link) => link.dataset.tag);

for (const link of document.querySelectorAll("[data-example]")) {
  const row = data.rows.find((each) => each.molecule_id === link.dataset.example);
  const [guess, answer] = [firstGuess(row), firstAnswer(row)];
  fill(link, {}, [
    guess && html("span", {}, thumbnail(guess, answer), "first guess"),
    html("span", {}, thumbnail(answer), "answer"),
  ]);
}
for (const place of document.querySelectorAll("#labels [data-smiles]")) place.append(drawStructure(place.dataset.smiles));

const flagTags = (row) => flags(row).map((flag) => [" ", tag(flag, flag === "leak" ? "bad" : "")]);
const optionalNumber = (title, key, show, help) => ({ title, value: (row) => row[key], show, help, numeric: true, optional: true });

moleculeTable({
  rows: data.rows,
  columns: [
    { ...MZ_COLUMN, show: (mz, row) => withNote(fixed(4)(mz), row.adduct && `as ${row.adduct}`) },
    { ...optionalNumber("Time (s)", "retention_time_s", fixed(1)), optional: hasAnswers },
    guessColumn("First guess"),
    {
      title: "Confidence",
      help: "The chance that the first guess is right, and its q-value",
      value: (row) => row.confidence,
      show: (share, row) => withNote(chance(share), row.q_value != null && `q ${fixed(3)(row.q_value)}`),
      numeric: true,
    },
    {
      ...ANSWER_COLUMN,
      show: (label, row) => (row.rank === 1 ? html("span", { class: "quiet" }, "the first guess") : ANSWER_COLUMN.show(label, row)),
    },
    { title: "Rank", help: "The answer's place in the pool", value: (row) => row.rank, numeric: true },
    {
      title: "Category",
      value: (row) => row.category && words(row.category),
      show: (text, row) => [row.rank === 1 ? tag(text, "good") : text, flagTags(row)],
      filter: true,
    },
    CLASS_COLUMN,
    { title: "Origin", value: (row) => row.origin && originInWords(row.origin), filter: true, optional: hasAnswers },
    ...onlyIf(hasRoutes, { title: "Route", value: (row) => row.route && routeInWords(row.route), filter: true }),
    { title: "Stated adduct", value: (row) => row.stated_adduct, filter: true, optional: true },
    { title: "Guess's adduct", value: (row) => row.adduct, filter: !hasAnswers, optional: true },
    ...onlyIf(!hasAnswers, { title: "Flags", value: (row) => flags(row).join(" ") || null, show: (_, row) => flagTags(row) }),
    optionalNumber("q-value", "q_value", fixed(3)),
    optionalNumber("Pool size", "pool_size", String),
    optionalNumber("Best library match", "library_similarity", fixed(2), "Of any candidate in the pool"),
    optionalNumber("Tanimoto", "top_tanimoto", fixed(2), "Between the first guess and the answer"),
    optionalNumber("Neutral mass", "neutral_mass_da", fixed(4)),
  ],
  tags: (row) => [
    ...(row.category ? [`category: ${row.category}`, `${row.category}: ${row.isomer_kind ?? "different_skeleton"}`].map(words) : []),
    ...sliceTags(row),
    ...(row.leaks ?? []).map((leak) => `leak: ${words(leak.kind)}`),
    ...passRates.filter((label) => row.q_value <= Number(label.split(" ").at(-1))),
    ...(row.novelty_class === 3 ? [`class 3: ${data.class3_outcomes?.[row.category]}`] : []),
    ...flags(row),
  ],
  searchText: searchedText,
  open: openMolecule,
});
