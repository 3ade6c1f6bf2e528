// The cells and columns that the tables of all pages share.
const THUMBNAIL = { marginX: 17, marginY: 10, leastWidth: 110, leastHeight: 62 };

const withNote = (content, note) => [content, note && html("small", {}, note)];
const firstAnswer = (row) => row.answer_smiles?.split(",")[0];
const firstGuess = (row) => (row.no_guess_reason ? null : row.smiles ?? row.top_smiles);

// It lies like the `model`, from which its shaded atoms differ. Unlike a card, it has no room for a wide frame.
function thumbnail(smiles, model) {
  const aligned = alignedGraph(smiles, graphOf(model));
  if (!aligned) return html("span", { class: "thumbnail quiet" }, "not drawn");
  // With little in common, to turn it would only make it smaller.
  const isUnlike = aligned.marked.size > aligned.atoms.length / 2;
  const graph = isUnlike ? { ...graphOf(smiles), marked: aligned.marked } : aligned;
  const extent = (axis, margin, least) => {
    const values = graph.atoms.map((atom) => atom[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const size = Math.max(least, high - low + 2 * margin);
    return [(low + high - size) / 2, size];
  };
  const [left, width] = extent("x", THUMBNAIL.marginX, THUMBNAIL.leastWidth);
  const [top, height] = extent("y", THUMBNAIL.marginY, THUMBNAIL.leastHeight);
  const drawing = fill(drawStructure(smiles, graph), { viewBox: `${left} ${top} ${width} ${height}` }, []);
  return html("span", { class: "thumbnail" }, drawing);
}

// Aligning takes time, so a row's structures are drawn only as it nears the screen, or for printing.
const awaitedThumbnails = new WeakMap();
function drawAwaited(place) {
  nearTheScreen.unobserve(place);
  place.replaceWith(awaitedThumbnails.get(place)());
}
const nearTheScreen = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => drawAwaited(entry.target)),
  { rootMargin: "800px" });
addEventListener("beforeprint", () => document.querySelectorAll(".thumbnail:empty").forEach(drawAwaited));

function awaitedThumbnail(smiles, model) {
  const place = html("span", { class: "thumbnail" });
  awaitedThumbnails.set(place, () => thumbnail(smiles, model));
  nearTheScreen.observe(place);
  return place;
}

// Text that is no structure has neither drawing nor formula, and is shown as it is.
function compoundCell({ smiles, name, formula, model, tags = [] }) {
  return html("div", { class: "compound" },
    awaitedThumbnail(smiles, model),
    html("div", {},
      html("div", { class: "name", title: name ?? smiles }, name ?? (formula ? null : smiles)),
      formula && html("div", { class: name ? "quiet" : "" }, formulaNodes(formula)),
      tags));
}

const guessOf = (row) => ({
  smiles: firstGuess(row),
  name: row.name ?? row.database_id,
  formula: row.formula,
  model: row.model ?? (row.rank === 1 ? undefined : firstAnswer(row)),
  tags: [isProposal(row) && tag("proposal", "proposal"), row.origin === "wide" && tag("wide database")],
});
const answerOf = (row) => ({ smiles: firstAnswer(row), name: row.answer_name ?? row.answer?.database_id, formula: row.answer_formula });
const labelOf = ({ smiles, name, formula }) => smiles && (name ?? formula ?? smiles);

// On a page of several runs: what one of them made of a row's molecule.
const runOf = (row, place) => {
  const { evidence, ...listed } = row[`run_${place}`];
  const { molecule_id, answer_smiles, answer_name, answer_formula, novelty_class } = row;
  return { ...listed, ...evidence, molecule_id, answer_smiles, answer_name, answer_formula, novelty_class };
};

const guessColumn = (title, own = (row) => row) => ({
  title,
  value: (row) => labelOf(guessOf(own(row))),
  show: (_, row) => compoundCell(guessOf(own(row))),
  missing: "no guess",
});

const ANSWER_COLUMN = { title: "Answer", value: (row) => labelOf(answerOf(row)), show: (_, row) => compoundCell(answerOf(row)) };
const MZ_COLUMN = { title: "m/z", value: (row) => row.precursor_mz, show: fixed(4), numeric: true };
const CLASS_COLUMN = { title: "Class", value: (row) => row.novelty_class, numeric: true, filter: true };

const searchedText = (row) => [
  row.feature_id, row.answer_smiles, row.answer_name, row.answer_formula, row.instrument, row.inchikey14, row.top_smiles,
  ...[row, row.answer, ...(row.guesses ?? [])].flatMap((item) => [item?.smiles, item?.name, item?.formula, item?.database_id]),
];
const sliceTags = (row) => Object.entries(row.slices ?? {}).map(([variable, level]) => `${variable}: ${level}`);
