const given = (value, show = String) => (value == null ? null : show(value));

function factLine(facts) {
  const known = facts.filter(([, value]) => value != null);
  return known.length > 0 && html("p", { class: "facts" }, known.map(([name, value]) => html("span", {}, `${name} `, html("b", {}, String(value)))));
}

// The ions that were measured, if there is more to say than the guess's adduct.
function measuredIons(row) {
  const ions = [...new Set((row.spectra ?? []).map(ionInWords))];
  const text = ions.length ? ions.join("; ") : row.stated_adduct;
  return text === row.adduct ? null : text;
}

function mainFacts(row) {
  return factLine([
    ["Confidence", given(row.confidence, chance)],
    ["q-value", given(row.q_value, fixed(3))],
    ["Route", given(row.route, routeInWords)],
    ["Class", row.novelty_class],
    ["Pool", row.pool_size],
    ["m/z", given(row.precursor_mz, fixed(4))],
    ["Guessed ion", row.adduct],
    [row.has_one_stored_spectrum || row.n_spectra_left_out ? "Shown here as" : "Measured as", measuredIons(row)],
    ["Time (s)", given(row.retention_time_s, fixed(1))],
    ["Adduct right", row.adduct_confidence < 0.995 ? given(row.adduct_confidence, chance) : null],
    ["Not the spectrum of any candidate", row.p_no_candidate >= 0.05 ? chance(row.p_no_candidate) : null],
    ["Inseparable isomers", row.n_inseparable || null],
    ["Fallback", row.fallback],
    ["Tie", row.tied ? "broken by a hash" : null],
  ]);
}

function furtherFacts(row) {
  const mces = (name) => given(row[name], (value) => `${value} (${words(row[`${name}_status`])})`);
  return factLine([
    ["Formula right", given(row.formula_confidence, chance)],
    ["Answer in the first five", given(row.top5_confidence, chance)],
    ["Chances of classes 1, 2 and 3", given(row.p_class1, () => [row.p_class1, row.p_class2, row.p_class3].map(chance).join(", "))],
    ["Likeliest formula", given(row.likeliest_formula, (formula) =>
      `${formula} as ${row.likeliest_formula_adduct ?? "an unknown ion"}, ${chance(row.likeliest_formula_confidence)}`)],
    ["Feature", row.spectra?.some((spectrum) => spectrum.spectrum_id === row.feature_id) ? null : row.feature_id],
    ["Ion group", row.ion_group],
    ["Instrument", row.instrument],
    ["Spectra", row.n_spectra],
    ["Best library match in the pool", given(row.library_similarity, fixed(2))],
    ["Rank by library matching", row.class1_rank],
    ["Rank by candidate ranking", row.class2_rank],
    ["First guess is an isomer", given(row.isomer_kind, words)],
    ["Tanimoto@1", given(row.top_tanimoto, fixed(2))],
    ["Tanimoto@10", given(row.best_of_ten_tanimoto, fixed(2))],
    ["MCES@1", mces("top_mces")],
    ["MCES@10", mces("best_of_ten_mces")],
    ["Accepted answers", row.answer_smiles?.includes(",") ? row.answer_smiles.replaceAll(",", ", ") : null],
  ]);
}

// The row as a download has it.
function everyColumn(row) {
  const names = (data.csv_columns ?? []).filter((name) => row[name] != null);
  return names.length > 0 && html("details", { class: "every-column" },
    html("summary", {}, "Every column of this row"),
    html("dl", {}, names.map((name) => html("div", {}, html("dt", {}, name), html("dd", {}, String(row[name]))))));
}

const isJudged = (row) => row.rank != null || row.category != null || row.answer_smiles != null;

function outcomeInWords(row) {
  if (row.rank === 1) return "Correct";
  const place = row.rank == null ? "The answer is not among the guesses" : `The answer is at rank ${row.rank}`;
  return row.category ? `${place} (${words(row.category)})` : place;
}

// Only a right first guess is green.
function outcomeBanner(row) {
  if (!isJudged(row)) return null;
  const isMiss = row.rank == null || row.category === "beyond_cutoff";
  const tone = row.rank === 1 ? "good" : isMiss ? "bad" : "";
  const tautomer = row.answer?.given_smiles &&
    ` Guess ${row.rank} is drawn differently from the answer, but is a tautomer of it and counts as the same molecule.`;
  return html("p", { class: `notice outcome ${tone}` },
    html("b", {}, `${outcomeInWords(row)}.`), row.why_failed && ` ${row.why_failed}`, tautomer);
}
