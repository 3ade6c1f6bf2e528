const [OLD, NEW] = [0, 1];
const OUTCOME_TONES = { improved: "good", worsened: "bad" };
const signed = (value) => (value > 0 ? "+" : "") + fixed(3)(value);
const inWords = (text) => html("span", { class: "quiet" }, text);
const hasAnswers = data.rows.some((row) => row.outcome);
const oldAndNew = (title, key, options) => ["Old", "New"].map((side) => ({
  title: `${side} ${title}`,
  value: (row) => row[`${side.toLowerCase()}_${key}`],
  ...options,
}));

const rankColumn = (side) => ({
  title: side === "old" ? "Old rank" : "New rank",
  value: (row) => row[`${side}_rank`],
  numeric: true,
  isKeptEmpty: hasAnswers,
});
const newGuess = guessColumn("New first guess", (row) => ({ ...runOf(row, NEW), model: hasAnswers ? null : row.old_top_smiles }));

// A structure is drawn once in a row.
function answerCell(label, row) {
  const right = [row.old_rank === 1 && "old", row.new_rank === 1 && "new"].filter(Boolean);
  if (!right.length) return ANSWER_COLUMN.show(label, row);
  return inWords(right.length === 2 ? "the guess of both" : `the ${right[0]} guess`);
}

moleculeTable({
  rows: data.rows,
  columns: [
    MZ_COLUMN,
    guessColumn("Old first guess", (row) => runOf(row, OLD)),
    { ...newGuess, show: (label, row) => (row.first_guess_changed ? newGuess.show(label, row) : inWords("the same")) },
    { ...ANSWER_COLUMN, show: answerCell },
    rankColumn("old"),
    rankColumn("new"),
    {
      title: "Outcome",
      value: (row) => (row.close_call ? "close call" : row.outcome),
      show: (text, row) => withNote(tag(text, OUTCOME_TONES[text]), row.delta !== 0 && signed(row.delta)),
      filter: true,
    },
    { ...CLASS_COLUMN, optional: true },
    { title: "First guess", value: (row) => (row.first_guess_changed ? "changed" : "same"), filter: true, optional: true },
    { title: "Change", help: "In reciprocal rank", value: (row) => row.delta, show: signed, numeric: true, optional: true },
    { title: "Change in probability", value: (row) => row.probability_change, show: signed, numeric: true, optional: true },
    ...oldAndNew("ranks by fit", "ranks_by_fit", { optional: true }),
    ...oldAndNew("route", "route", { show: routeInWords, optional: hasAnswers }),
    ...oldAndNew("category", "category", { show: words, optional: true }),
    ...oldAndNew("Tanimoto", "top_tanimoto", { show: fixed(2), numeric: true, optional: true }),
  ],
  tags: (row) => [
    `outcome: ${row.outcome}`,
    row.close_call && "close call",
    row.close_call === false && `reliably ${row.outcome}`,
    words(`move: ${row.old_category} → ${row.new_category}`),
    row.old_rank === 1 && row.new_rank !== 1 && "first place lost",
    row.old_rank !== 1 && row.new_rank === 1 && "first place gained",
    (row.old_leaks || row.new_leaks) && "leak",
    row.first_guess_changed && "first guess changed",
    row.old_route && row.new_route && row.old_route !== row.new_route && "route changed",
    ...sliceTags(row),
  ],
  searchText: (row) => [row, row.run_0, row.run_1].flatMap(searchedText),
  open: (row) => [
    row.old_ranks_by_fit && html("p", { class: "facts" },
      html("span", {}, "The answer's rank in each old fit ", html("b", {}, row.old_ranks_by_fit)),
      html("span", {}, "In each new fit ", html("b", {}, row.new_ranks_by_fit))),
    openRuns([{ title: `Old: ${data.names[OLD]}`, row: runOf(row, OLD) }, { title: `New: ${data.names[NEW]}`, row: runOf(row, NEW) }]),
  ],
});
