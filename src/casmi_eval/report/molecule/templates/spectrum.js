const SPECTRUM = { width: 780, base: 130, reach: 108, margin: 24 };
const LOSS_NAMES = { H2O: "water", CO: "CO", H4O2: "two waters" };

function fragmentAtoms(hex) {
  const bits = [...hex].flatMap((digit) => [8, 4, 2, 1].map((bit) => parseInt(digit, 16) & bit));
  return new Set([...bits.keys()].filter((atom) => bits[atom]));
}

function fragmentInWords({ atoms, cuts, loss }) {
  if (!atoms) return "formula only";
  return ["whole molecule", "one cut", "two cuts", "three cuts"][cuts] + (loss ? `, less ${LOSS_NAMES[loss] ?? loss}` : "");
}

function drawSpectrum(spectrum, explained, choose) {
  const { width, base, reach, margin } = SPECTRUM;
  const mzs = [...spectrum.peaks.map(([mz]) => mz), spectrum.precursor_mz];
  const [low, high] = [Math.min(...mzs) - 10, Math.max(...mzs) + 10];
  const across = (mz) => margin + ((width - 2 * margin) * (mz - low)) / (high - low);
  const labelled = [];
  const strongestFirst = [...spectrum.peaks.entries()].sort((a, b) => b[1][1] - a[1][1]);
  const marks = strongestFirst.map(([peak, [mz, intensity]]) => {
    const found = explained.find((each) => each.peak === peak);
    const [x, tip] = [across(mz), base - reach * Math.sqrt(intensity)];
    const hasRoom = found && labelled.every((other) => Math.abs(other - x) > 62);
    if (hasRoom) labelled.push(x);
    const line = svg("path", { class: `line c${found ? (found.atoms ? 3 : 5) : 0}`, d: `M${x} ${base}V${tip}`, "data-peak": peak },
      svg("title", {}, `m/z ${mz}${found ? `, ${found.formula}` : ""}`));
    if (found) line.onclick = () => choose(found);
    return [line, hasRoom && svg("text", { x, y: tip - 4, "text-anchor": "middle" }, found.formula)];
  });
  return svg("svg", { class: "spectrum", viewBox: `0 0 ${width} ${base + 20}`, role: "img", "aria-label": "Explained peaks" },
    svg("path", { class: "tick", d: `M0 ${base}H${width}` }),
    svg("path", { class: "mark", d: `M${across(spectrum.precursor_mz)} ${base}v${-reach}` }),
    mzTicks(low, high, across, base + 16),
    marks.reverse());
}

function explainedPeaks(spectrum, { candidate, graph }) {
  if (!candidate.explained) return html("p", { class: "quiet" }, "This structure cannot be fragmented.");
  const explained = candidate.explained
    .map(([peak, formula, errorPpm, atoms, cuts, loss]) => ({ peak, formula, errorPpm, atoms, cuts, loss }))
    .sort((a, b) => spectrum.peaks[b.peak][1] - spectrum.peaks[a.peak][1]);
  const ion = (found) => found.formula + (spectrum.polarity > 0 ? "⁺" : "⁻");
  const fragment = html("div", { class: "fragment", "aria-live": "polite" });
  const buttons = explained.map((found) => {
    const button = html("button", {}, spectrum.peaks[found.peak][0].toFixed(4));
    button.onclick = () => choose(found);
    return button;
  });
  const plot = drawSpectrum(spectrum, explained, choose);

  function choose(found) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", explained[index] === found));
    for (const line of plot.querySelectorAll(".line")) line.classList.toggle("chosen", line.dataset.peak === String(found.peak));
    fragment.replaceChildren(
      drawStructure(candidate.smiles, graph && { ...graph, marked: fragmentAtoms(found.atoms) }),
      html("div", {}, html("b", {}, ion(found)), ` ${fragmentInWords(found)}`));
  }

  const withFragment = explained.filter((found) => found.atoms);
  if (explained.length) choose(withFragment[0] ?? explained[0]);
  const total = (peaks) => peaks.reduce((sum, [, intensity]) => sum + intensity, 0);
  const share = total(withFragment.map((found) => spectrum.peaks[found.peak])) / total(spectrum.peaks);
  const lines = explained.map((found, index) => html("tr", {},
    html("td", {}, buttons[index]),
    html("td", { class: "n" }, percent(spectrum.peaks[found.peak][1])),
    html("td", {}, ion(found)),
    html("td", { class: "n" }, fixed(1)(found.errorPpm)),
    html("td", {}, fragmentInWords(found))));
  const headings = [["m/z", ""], ["Intensity", "n"], ["Ion", ""], ["Error, ppm", "n"], ["Fragment", ""]];
  return [
    html("p", {}, `Fragments explain ${withFragment.length} of ${spectrum.peaks.length} peaks, with ${percent(share)} of the intensity.`),
    html("div", { class: "wide-plot" }, plot),
    html("div", { class: "legend" }, legendKey(3, "a fragment"), legendKey(5, "a formula only"), legendKey(0, "unexplained")),
    explained.length > 0 && html("div", { class: "peaks" },
      html("div", { class: "peak-list" }, html("table", { class: "compact" },
        html("tr", {}, headings.map(([text, align]) => html("th", { class: align }, text))), lines)),
      fragment),
  ];
}

// `choices` each have a `title`, a `candidate` and its `graph`.
function spectrumCard(spectrum, choices) {
  const body = html("div", {});
  const select = html("select", { "aria-label": "Candidate that explains the peaks" },
    choices.map(({ title }) => html("option", {}, title)));
  select.onchange = () => body.replaceChildren(html("div", {}, explainedPeaks(spectrum, choices[select.selectedIndex])));
  select.onchange();
  return html("div", { class: "card explained" }, html("b", {}, "Peaks explained by "), select, body);
}
