const MOST_LEVEL_HEADINGS = 4;
const isSolved = (rank) => rank != null && rank <= data.k;
const runsOf = (row) => data.names.map((_, place) => row[`run_${place}`]);
const nameOfThe = (row, holds) => data.names[runsOf(row).findIndex((run) => holds(run.rank))];

function showPair(pair) {
  for (const line of document.querySelectorAll("#pair-list [data-pair]")) line.hidden = line.dataset.pair !== pair;
  for (const cell of document.querySelectorAll("#matrix button")) cell.setAttribute("aria-pressed", cell.dataset.pair === pair);
}
if (document.getElementById("matrix")) {
  for (const cell of document.querySelectorAll("#matrix button")) cell.onclick = () => showPair(cell.dataset.pair);
  showPair(document.querySelector("#pair-list [data-pair]:not([hidden])").dataset.pair);
}

const rankColumn = (name, place) => ({
  title: `Rank in ${name}`,
  value: (row) => row[`run_${place}`].rank,
  show: (rank) => html("span", { class: `place ${rank === 1 ? "good" : isSolved(rank) ? "faint" : ""}` }, String(rank)),
  numeric: true,
  upright: data.names.length > MOST_LEVEL_HEADINGS,
  isKeptEmpty: true,
});
const withGuesses = [...data.names.entries()].filter(([place]) => data.has_guesses[place]);

moleculeTable({
  rows: data.rows,
  columns: [
    MZ_COLUMN,
    ANSWER_COLUMN,
    ...withGuesses.map(([place, name]) => ({ ...guessColumn(`First guess of ${name}`, (row) => runOf(row, place)), optional: true })),
    CLASS_COLUMN,
    { title: "Solved by", value: (row) => row.n_runs_solved, numeric: true, filter: true },
    ...data.names.map(rankColumn),
  ],
  downloaded: [
    ...data.names.map((name, place) => ({ title: `rank: ${name}`, value: (row) => row[`run_${place}`].rank })),
    ...withGuesses.map(([place, name]) => ({ title: `top_smiles: ${name}`, value: (row) => row[`run_${place}`].top_smiles })),
  ],
  tags: (row) => [
    row.n_runs_solved === 0 && "never solved",
    row.n_runs_solved === 1 && `solved only by ${nameOfThe(row, isSolved)}`,
    row.n_runs_first === 1 && `first only in ${nameOfThe(row, (rank) => rank === 1)}`,
  ],
  searchText: (row) => [row, ...runsOf(row)].flatMap(searchedText),
  open: (row) => openRuns(data.names.map((title, place) => ({ title, row: runOf(row, place) }))),
});
