const MIRROR = { middle: 115, reach: 98 };
const LEAST_TELLING_PEAKS = 3;

// Only an analog's peaks may be moved by the difference of the precursors.
function shiftDaOf(spectrum, reference) {
  const gapDa = spectrum.precursor_mz - reference.precursor_mz;
  return reference.kind === "analog" && Math.abs(gapDa) > data.tolerance_da ? gapDa : null;
}

const hasPeakAt = ({ peaks }, mz) => peaks.some(([own]) => Math.abs(own - mz) <= data.tolerance_da);

// Why a match may be chance, if it may. Sparse spectra reach a high similarity with one or two peaks.
function doubtAbout(spectrum, reference) {
  if (reference.is_weak) return "This match is so weak that it may be chance.";
  const shiftDa = shiftDaOf(spectrum, reference);
  const matching = spectrum.peaks.filter(([mz]) => hasPeakAt(reference, mz) || (shiftDa !== null && hasPeakAt(reference, mz - shiftDa)));
  return matching.length < LEAST_TELLING_PEAKS ? `This match rests on ${counted(matching.length, "peak")}, so it may be chance.` : null;
}

// The query points up and the reference down. Coloured peaks have a partner, in place or moved by the mass shift.
function drawMirror(spectrum, reference) {
  const { middle, reach } = MIRROR;
  const shiftDa = shiftDaOf(spectrum, reference);
  const { across, ticks } = mzAxis([spectrum, reference].flatMap((each) => [each.precursor_mz, ...each.peaks.map(([mz]) => mz)]));

  function side(own, other, direction) {
    const sticks = own.peaks.map(([mz, intensity]) =>
      ({ mz, intensity, x: across(mz), tip: middle + direction * reach * Math.sqrt(intensity), label: intensity >= 0.05 && mz.toFixed(3) }));
    const lines = sticks.map(({ mz, intensity, x, tip }) => {
      const colour = hasPeakAt(other, mz) ? 1 : shiftDa !== null && hasPeakAt(other, mz + direction * shiftDa) ? 2 : 0;
      return svg("path", { class: `peak c${colour}`, d: `M${x} ${middle}V${tip}` }, svg("title", {}, `m/z ${mz}, ${(100 * intensity).toFixed(1)}%`));
    });
    const precursor = own.precursor_mz != null && svg("path", { class: "mark", d: `M${across(own.precursor_mz)} ${middle}v${direction * reach}` });
    return [precursor, lines, peakLabels(sticks, middle)];
  }

  return [
    peakPlot({ class: "mirror", "aria-label": "Mirror plot" }, 2 * middle + 16,
      svg("path", { class: "tick", d: `M0 ${middle}H${PLOT.width}` }),
      ticks(2 * middle + 12),
      side(spectrum, reference, -1),
      side(reference, spectrum, 1)),
    html("div", { class: "legend" },
      legendKey(1, `shared within ${data.tolerance_da} Da`),
      shiftDa !== null && legendKey(2, `shifted by ${fixed(3)(shiftDa)} Da`),
      legendKey(0, "unmatched"),
      html("span", {}, "Dotted: precursor m/z. Height: square root of intensity.")),
  ];
}

// `owner` is the shown candidate whose spectrum it is, and `proposal` the one that was made from its structure.
function ownersOf(reference, shown) {
  return {
    owner: shown.find(({ candidate }) => candidate.smiles === reference.smiles),
    proposal: shown.find(({ candidate }) => candidate.parent_smiles === reference.smiles),
  };
}

function whoseReference(reference, shown) {
  const { owner, proposal } = ownersOf(reference, shown);
  if (owner) return reference.kind === "analog" ? `${owner.mention}, as another ion` : owner.mention;
  if (proposal) return `the seed of ${proposal.mention}`;
  if (reference.rank != null) return `another candidate, at rank ${reference.rank}`;
  return reference.kind === "analog" ? "an analog" : "another candidate";
}

const referenceInBrief = (reference, shown) => `${whoseReference(reference, shown)} (similarity ${fixed(2)(reference.similarity)})`;

function referenceCaption(reference, candidate) {
  const accession = reference.accession ? `accession ${reference.accession}` : "accession not stored";
  const energy = reference.energy_ev != null && energyInWords([reference.energy_ev]);
  return dotted(reference.name ?? candidate?.name ?? candidate?.database_id ?? "An unnamed compound", accession, reference.source, reference.adduct, precursorInWords(reference),
    energy, instrumentInWords(reference));
}

function mirrorCard(spectrum, shown, model) {
  const choices = spectrum.references.map((reference) => ({ title: referenceInBrief(reference, shown), reference }));
  const show = ({ reference }) => {
    const { owner } = ownersOf(reference, shown);
    const structure = !owner && reference.smiles && html("div", { class: "reference" },
      drawStructure(reference.smiles, alignedGraph(reference.smiles, model)), html("code", {}, reference.smiles));
    return [
      html("p", { class: "caption" }, html("span", {}, "Up"), spectrumCaption(spectrum)),
      html("p", { class: "caption" }, html("span", {}, "Down"), referenceCaption(reference, owner?.candidate)),
      given(doubtAbout(spectrum, reference), (doubt) => html("p", { class: "weak" }, doubt)),
      html("div", { class: "mirrored" }, html("div", {}, drawMirror(spectrum, reference)), structure),
    ];
  };
  return html("div", { class: "card evidence-card" }, html("b", {}, "Against a library spectrum of "), chooser("Reference spectrum", choices, show));
}
