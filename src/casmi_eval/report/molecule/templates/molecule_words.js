const ROUTE_WORDS = new Map([["class1", "library matching"], ["class2", "candidate ranking"], ["outside", "outside model"]]);
const ORIGIN_WORDS = new Map([
  ["library", "spectral library"],
  ["database", "structure database"],
  ["wide", "wide database only"],
  ["listed", "given list"],
  ["outside", "outside model"],
  ["generated", "proposal"],
]);
const routeInWords = (route) => ROUTE_WORDS.get(route) ?? route;
const originInWords = (origin) => ORIGIN_WORDS.get(origin) ?? origin;

const EVIDENCE_WORDS = new Map([["mass_error_ppm", "mass error, ppm"], ["score", "ranker's score"]]);
const evidenceInWords = (name) => EVIDENCE_WORDS.get(name) ?? words(name);
const isProposal = (candidate) => candidate.origin === "generated";
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const formulaLine = (formula, ...facts) =>
  html("div", { class: "quiet" }, formula && formulaNodes(formula), formula && facts.some(Boolean) ? " · " : null, dotted(...facts));
const counted = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

const ionInWords = ({ adduct, polarity }) => adduct ?? `${polarity > 0 ? "positive" : "negative"}, no stated adduct`;
const precursorInWords = ({ precursor_mz: mz }) => mz != null && `m/z ${mz.toFixed(4)}`;
const instrumentInWords = ({ instrument }) => !["unstated", "other"].includes(instrument) && instrument;

function energyInWords(energiesEv) {
  const known = (energiesEv ?? []).filter((energy) => energy != null);
  return known.length ? `${known.map((energy) => Number(energy.toFixed(1))).join(", ")} eV` : "energy unknown";
}

const spectrumId = (spectrum) => spectrum.spectrum_id ?? "without an id";
const spectrumCaption = (spectrum) => dotted(`Spectrum ${spectrumId(spectrum)}`, ionInWords(spectrum), precursorInWords(spectrum),
  energyInWords(spectrum.energies_ev), instrumentInWords(spectrum));
