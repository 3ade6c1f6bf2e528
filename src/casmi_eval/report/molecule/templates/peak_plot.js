// What the mirror plot and the plot of explained peaks share.
const PLOT = { width: 780, margin: 24, labelSize: 10, mostLabels: 14 };
const ruler = document.createElement("canvas").getContext("2d");

const legendKey = (colour, text) => html("span", {}, html("i", { class: `c${colour}` }), text);

// `across` gives the x of an m/z, and `ticks` the axis's numbers at a height.
function mzAxis(mzs) {
  const { width, margin } = PLOT;
  const known = mzs.filter(Number.isFinite);
  const [low, high] = [Math.min(...known) - 10, Math.max(...known) + 10];
  const across = (mz) => margin + ((width - 2 * margin) * (mz - low)) / (high - low);
  const step = [5, 10, 20, 50, 100, 200, 500, 1000].find((size) => (high - low) / size <= 10) ?? 10000;
  const round = [];
  for (let mz = Math.ceil(low / step) * step; mz <= high; mz += step) round.push(mz);
  return { across, ticks: (y) => round.map((mz) => svg("text", { x: across(mz), y, "text-anchor": "middle" }, String(mz))) };
}

// Each stick has an `x`, a `tip` and perhaps a `label`. The tallest are labelled first, where no label or stick is in the way.
function peakLabels(sticks, base) {
  const { width, labelSize, mostLabels } = PLOT;
  ruler.font = `${labelSize}px ${getComputedStyle(document.body).fontFamily}`;
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const taken = sticks.map(({ x, tip }) => ({ left: x - 1, right: x + 1, top: Math.min(tip, base), bottom: Math.max(tip, base) }));
  const tallestFirst = sticks.filter(({ label }) => label).sort((a, b) => Math.abs(b.tip - base) - Math.abs(a.tip - base));
  const labels = [];
  for (const { x, tip, label } of tallestFirst) {
    const [length, height] = [ruler.measureText(label).width + 6, 1.3 * labelSize];
    const top = tip < base ? tip - height - 1 : tip + 1;
    const boxes = [length / 2, 6, length - 6].map((inset) => ({ left: x - inset, right: x - inset + length, top, bottom: top + height }));
    const box = boxes.find((each) => each.left >= 0 && each.right <= width && !taken.some((other) => overlap(each, other)));
    if (!box || labels.length === mostLabels) continue;
    taken.push(box);
    labels.push(svg("text", { class: "label", x: box.left + 3, y: top + labelSize, "font-size": labelSize }, label));
  }
  return labels;
}

const peakPlot = (attributes, height, ...marks) =>
  html("div", { class: "wide-plot" }, svg("svg", { ...attributes, viewBox: `0 0 ${PLOT.width} ${height}`, role: "img" }, marks));

// A menu with the nodes of its choice below it. Each choice has a `title`.
function chooser(label, choices, show) {
  const body = html("div", {});
  const select = html("select", { "aria-label": label }, choices.map(({ title }) => html("option", {}, title)));
  select.onchange = () => body.replaceChildren(html("div", {}, show(choices[select.selectedIndex])));
  select.onchange();
  return [choices.length > 1 ? select : html("b", {}, choices[0].title), body];
}
