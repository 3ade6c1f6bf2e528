const MIRROR = { width: 780, middle: 125, reach: 98, margin: 24, toleranceDa: data.tolerance_da };

const legendKey = (colour, text) => html("span", {}, html("i", { class: `c${colour}` }), text);

function mzTicks(low, high, across, y) {
  const step = [5, 10, 20, 50, 100, 200, 500, 1000].find((size) => (high - low) / size <= 10) ?? 10000;
  const ticks = [];
  for (let mz = Math.ceil(low / step) * step; mz <= high; mz += step) {
    ticks.push(svg("text", { x: across(mz), y, "text-anchor": "middle" }, String(mz)));
  }
  return ticks;
}

// The query points up and the reference down. Coloured peaks have a partner, in place or moved by the mass shift.
function drawMirror(mirror) {
  const { width, middle, reach, margin, toleranceDa } = MIRROR;
  const precursors = [mirror.query_precursor_mz, mirror.reference_precursor_mz];
  const shift = mirror.kind === "analog" && precursors.every(Number.isFinite) ? precursors[0] - precursors[1] : null;
  const mzs = [...mirror.query, ...mirror.reference].map(([mz]) => mz).concat(precursors.filter(Number.isFinite));
  if (!mzs.length) return html("p", { class: "quiet" }, "There are no peaks to draw.");
  const [low, high] = [Math.min(...mzs) - 10, Math.max(...mzs) + 10];
  const across = (mz) => margin + ((width - 2 * margin) * (mz - low)) / (high - low);

  function side(peaks, others, direction, precursor) {
    const hasPartner = (mz) => others.some(([other]) => Math.abs(other - mz) <= toleranceDa);
    const labelled = [];
    const marks = peaks.map(([mz, intensity]) => {
      const colour = hasPartner(mz) ? 1 : shift !== null && hasPartner(mz + direction * shift) ? 2 : 0;
      const [x, tip] = [across(mz), middle + direction * reach * Math.sqrt(intensity)];
      const hasRoom = labelled.length < 8 && labelled.every((other) => Math.abs(other - x) > 48);
      if (hasRoom) labelled.push(x);
      return [
        svg("path", { class: `peak c${colour}`, d: `M${x} ${middle}V${tip}` },
          svg("title", {}, `m/z ${mz}, ${(100 * intensity).toFixed(1)}%`)),
        hasRoom && svg("text", { x, y: tip + (direction < 0 ? -4 : 12), "text-anchor": "middle" }, mz.toFixed(3)),
      ];
    });
    const precursorMark = Number.isFinite(precursor) &&
      svg("path", { class: "mark", d: `M${across(precursor)} ${middle}v${direction * reach}` });
    return [precursorMark, marks.reverse()];
  }

  return [
    html("div", { class: "wide-plot" }, svg("svg", { class: "mirror", viewBox: `0 0 ${width} ${2 * middle + 12}`, role: "img", "aria-label": "Mirror plot" },
      svg("path", { class: "tick", d: `M0 ${middle}H${width}` }),
      mzTicks(low, high, across, 2 * middle + 8),
      side(mirror.query, mirror.reference, -1, precursors[0]),
      side(mirror.reference, mirror.query, 1, precursors[1]))),
    html("div", { class: "legend" },
      legendKey(1, `shared within ${toleranceDa} Da`),
      shift !== null && legendKey(2, `shifted by ${fixed(3)(shift)} Da`),
      legendKey(0, "unmatched"),
      html("span", {}, "Dotted: precursor m/z. Height: square root of intensity.")),
  ];
}
