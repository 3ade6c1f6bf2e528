const MIRROR = { middle: 115, reach: 98 };

// The query points up and the reference down. Coloured peaks have a partner, in place or moved by the mass shift.
function drawMirror(spectrum, reference) {
  const { middle, reach } = MIRROR;
  const toleranceDa = data.tolerance_da;
  const gapDa = spectrum.precursor_mz - reference.precursor_mz;
  const shiftDa = reference.kind === "analog" && Math.abs(gapDa) > toleranceDa ? gapDa : null;
  const { across, ticks } = mzAxis([spectrum, reference].flatMap((each) => [each.precursor_mz, ...each.peaks.map(([mz]) => mz)]));

  function side(own, other, direction) {
    const hasPartner = (mz) => other.peaks.some(([theirs]) => Math.abs(theirs - mz) <= toleranceDa);
    const sticks = own.peaks.map(([mz, intensity]) =>
      ({ mz, intensity, x: across(mz), tip: middle + direction * reach * Math.sqrt(intensity), label: intensity >= 0.05 && mz.toFixed(3) }));
    const lines = sticks.map(({ mz, intensity, x, tip }) => {
      const colour = hasPartner(mz) ? 1 : shiftDa !== null && hasPartner(mz + direction * shiftDa) ? 2 : 0;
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
      legendKey(1, `shared within ${toleranceDa} Da`),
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
      reference.is_weak && html("p", { class: "weak" }, "This match is so weak that it may be chance."),
      html("div", { class: "mirrored" }, html("div", {}, drawMirror(spectrum, reference)), structure),
    ];
  };
  return html("div", { class: "card evidence-card" }, html("b", {}, "Against a library spectrum of "), chooser("Reference spectrum", choices, show));
}
