const SPECTRUM = { base: 130, reach: 112 };
const LOSS_NAMES = { H2O: "water", CO: "CO", H4O2: "two waters" };

function fragmentAtoms(hex) {
  const bits = [...hex].flatMap((digit) => [8, 4, 2, 1].map((bit) => parseInt(digit, 16) & bit));
  return new Set([...bits.keys()].filter((atom) => bits[atom]));
}

function fragmentInWords({ atoms, cuts, loss }) {
  if (!atoms) return "formula only";
  return ["whole molecule", "one cut", "two cuts", "three cuts"][cuts] + (loss ? `, less ${LOSS_NAMES[loss] ?? loss}` : "");
}

function toleranceInWords([ppm, leastDa, mostDa]) {
  return leastDa >= mostDa ? `${mostDa} Da` : `${ppm} ppm (at least ${leastDa} Da, at most ${mostDa} Da)`;
}

// The peaks that a shown candidate explains, strongest first. Null if it cannot be fragmented.
function explainedBy({ rank }, spectrum) {
  return spectrum.explained[rank]
    ?.map(([peak, formula, errorPpm, atoms, cuts, loss]) => ({ peak, formula, errorPpm, atoms, cuts, loss }))
    .sort((a, b) => spectrum.peaks[b.peak][1] - spectrum.peaks[a.peak][1]) ?? null;
}

function fragmentsInWords(explained, spectrum) {
  const peaks = explained.filter((found) => found.atoms).map((found) => spectrum.peaks[found.peak]);
  const total = (some) => some.reduce((sum, [, intensity]) => sum + intensity, 0);
  return `${peaks.length} of ${counted(spectrum.peaks.length, "peak")}, with ${percent(total(peaks) / total(spectrum.peaks))} of the intensity`;
}

function drawSpectrum(spectrum, explained, choose) {
  const { base, reach } = SPECTRUM;
  const { across, ticks } = mzAxis([spectrum.precursor_mz, ...spectrum.peaks.map(([mz]) => mz)]);
  const sticks = spectrum.peaks.map(([mz, intensity], peak) => {
    const found = explained.find((each) => each.peak === peak);
    return { mz, found, x: across(mz), tip: base - reach * Math.sqrt(intensity), label: found?.formula };
  });
  const lines = sticks.map(({ mz, found, x, tip }, peak) => {
    const line = svg("path", { class: `line c${found ? (found.atoms ? 3 : 5) : 0}`, d: `M${x} ${base}V${tip}`, "data-peak": peak },
      svg("title", {}, `m/z ${mz}${found ? `, ${found.formula}` : ""}`));
    if (found) line.onclick = () => choose(found);
    return line;
  });
  return peakPlot({ class: "spectrum", "aria-label": "Explained peaks" }, base + 20,
    svg("path", { class: "tick", d: `M0 ${base}H${PLOT.width}` }),
    svg("path", { class: "mark", d: `M${across(spectrum.precursor_mz)} ${base}v${-reach}` }),
    ticks(base + 16), lines, peakLabels(sticks, base));
}

// Which of the other shown candidates have a fragment for a peak.
function rivalsFor({ peak, atoms: hasFragment }, spectrum, others) {
  const able = others.filter(({ rank }) => spectrum.explained[rank]?.some(([own, , , atoms]) => own === peak && atoms));
  if (able.length) return able.map(({ rank }) => rank).join(", ");
  return hasFragment ? html("b", {}, "no other") : MISSING;
}

function explainedPeaks(spectrum, chosen, others) {
  const explained = explainedBy(chosen, spectrum);
  const ion = (found) => found.formula + (spectrum.polarity > 0 ? "⁺" : "⁻");
  const fragment = html("div", { class: "fragment", "aria-live": "polite" });
  const found = explained ?? [];
  const buttons = found.map((each) => {
    const button = html("button", {}, spectrum.peaks[each.peak][0].toFixed(4));
    button.onclick = () => choose(each);
    return button;
  });
  const plot = drawSpectrum(spectrum, found, choose);

  function choose(peak) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", found[index] === peak));
    for (const line of plot.querySelectorAll(".line")) line.classList.toggle("chosen", line.dataset.peak === String(peak.peak));
    fragment.replaceChildren(
      drawStructure(chosen.candidate.smiles, chosen.graph && { ...chosen.graph, marked: fragmentAtoms(peak.atoms) }),
      html("div", {}, html("b", {}, ion(peak)), ` ${fragmentInWords(peak)}`));
  }

  if (found.length) choose(found.find((each) => each.atoms) ?? found[0]);
  const lines = found.map((each, index) => html("tr", {},
    html("td", {}, buttons[index]),
    html("td", { class: "n" }, percent(spectrum.peaks[each.peak][1])),
    html("td", {}, ion(each)),
    html("td", { class: "n" }, fixed(1)(each.errorPpm)),
    html("td", {}, fragmentInWords(each)),
    others.length > 0 && html("td", {}, rivalsFor(each, spectrum, others))));
  const headings = [["m/z", ""], ["Intensity", "n"], ["Ion", ""], ["Error, ppm", "n"], ["Fragment", ""]];
  if (others.length) headings.push(["Other guesses with a fragment", ""]);
  return [
    html("p", { class: "caption" }, spectrumCaption(spectrum)),
    html("p", {}, explained ? `Its fragments explain ${fragmentsInWords(explained, spectrum)}.` : "This structure cannot be fragmented."),
    plot,
    html("div", { class: "legend" }, legendKey(3, "a fragment"), legendKey(5, "a formula only"), legendKey(0, "unexplained"),
      html("span", {}, `Within ${toleranceInWords(spectrum.tolerance)}.`)),
    found.length > 0 && html("div", { class: "peaks" },
      html("div", { class: "peak-list" }, html("table", { class: "compact" },
        html("tr", {}, headings.map(([text, align]) => html("th", { class: align }, text))), lines)),
      fragment),
  ];
}

function explainedCard(spectrum, shown) {
  const choices = shown.map((candidate) => ({ title: candidate.mention, candidate }));
  const show = ({ candidate }) => explainedPeaks(spectrum, candidate, shown.filter((other) => other !== candidate));
  return html("div", { class: "card evidence-card explained" },
    html("b", {}, "Peaks explained by "), chooser("Candidate that explains the peaks", choices, show));
}

function oneSpectrum(spectrum, shown) {
  const captioned = (...body) => html("div", { class: "card evidence-card" }, html("p", { class: "caption" }, spectrumCaption(spectrum)), body);
  if (!spectrum.peaks.length) return captioned(html("p", {}, "Cleaning left it no peaks."));
  const candidates = shown.filter(({ rank }) => rank in (spectrum.explained ?? {}));
  const [best] = spectrum.references;
  const mirror = best ? mirrorCard(spectrum, shown, shown[0]?.graph) : html("p", { class: "help" }, "No library spectrum matches this one.");
  const explained = candidates.length ? explainedCard(spectrum, candidates) : !best && captioned(drawSpectrum(spectrum, []));
  return best && !doubtAbout(spectrum, best) ? [mirror, explained] : [explained, mirror];
}

// A table of the molecule's spectra, and below it the evidence of the one that is chosen.
function spectraOf(spectra, shown) {
  const body = html("div", {});
  const buttons = spectra.map((spectrum) => html("button", {}, spectrumId(spectrum)));
  function choose(place) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === place));
    body.replaceChildren(html("div", {}, oneSpectrum(spectra[place], shown)));
  }
  choose(0);
  if (spectra.length === 1) return body;

  const isExplained = shown.length > 0 && "explained" in spectra[0];
  const cellsOf = (spectrum) => {
    const explained = isExplained && spectrum.peaks.length > 0 && explainedBy(shown[0], spectrum);
    const [best] = spectrum.references;
    const cells = [ionInWords(spectrum), spectrum.precursor_mz.toFixed(4), energyInWords(spectrum.energies_ev), best ? referenceInBrief(best, shown) : MISSING];
    return isExplained ? [...cells, explained ? fragmentsInWords(explained, spectrum) : MISSING] : cells;
  };
  const lines = spectra.map((spectrum, place) => {
    const line = html("tr", {}, html("td", {}, buttons[place]), cellsOf(spectrum).map((cell) => html("td", {}, cell)));
    line.onclick = () => choose(place);
    return line;
  });
  const headings = ["Spectrum", "Adduct", "Precursor m/z", "Energy", "Library spectrum of", isExplained && "Guess 1 explains"].filter(Boolean);
  return [
    html("div", { class: "card evidence-card" },
      html("b", {}, `${spectra.length} spectra`),
      html("span", { class: "quiet" }, shown.length ? " · The one that best supports guess 1 is at the top. Choose one to see it." : " · Choose one to see it."),
      html("div", { class: "spectrum-list" }, html("table", { class: "compact" }, html("tr", {}, headings.map((text) => html("th", {}, text))), lines))),
    body,
  ];
}
