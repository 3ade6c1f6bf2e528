const drawings = new Map(data.drawings);
const ATOM_COLOURS = new Map(Object.entries({
  N: "#1f56c4", O: "#c8281e", S: "#9c7a00", P: "#c25e00", F: "#17803d", Cl: "#17803d", Br: "#8f3b12", I: "#7b2d9b",
}));

// The smallest ring through a bond, as its atoms; empty if the bond is in none.
function ringThrough(first, second, neighbours) {
  const paths = [[first]];
  const seen = new Set([first]);
  for (const path of paths) {
    for (const next of neighbours[path.at(-1)]) {
      if (next === second && path.length > 1) return [...path, second];
      if (next !== second && !seen.has(next) && path.length < 8) {
        seen.add(next);
        paths.push([...path, next]);
      }
    }
  }
  return [];
}

function bondPath([first, second, order], atoms, neighbours) {
  const [a, b] = [atoms[first], atoms[second]];
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const length = Math.hypot(dx, dy) || 1;
  const stroke = (offset, trim = 0) => {
    const [x, y] = [a.x - (dy * offset) / length, a.y + (dx * offset) / length];
    return `M${x + dx * trim} ${y + dy * trim}l${dx * (1 - 2 * trim)} ${dy * (1 - 2 * trim)}`;
  };
  if (order === 1) return stroke(0);
  if (order === 3) return stroke(0) + stroke(2.4) + stroke(-2.4);
  if (neighbours[first].length === 1 || neighbours[second].length === 1) return stroke(1.3) + stroke(-1.3);
  // The second line goes inside the ring, or else towards the substituents.
  const ring = ringThrough(first, second, neighbours);
  const near = ring.length ? ring : [...neighbours[first], ...neighbours[second]];
  const side = near.reduce((sum, index) => sum + dx * (atoms[index].y - a.y) - dy * (atoms[index].x - a.x), 0);
  return stroke(0) + stroke(side < 0 ? -2.7 : 2.7, 0.15);
}

function atomLabel([index, symbol, nHydrogens, charge], atoms, neighbours) {
  const { x, y } = atoms[index];
  const halfWidth = symbol.length > 1 ? 2.6 * symbol.length : 3.4;
  const hydrogens = nHydrogens ? "H" + (nHydrogens > 1 ? "₀₁₂₃₄₅₆₇₈₉"[nHydrogens] : "") : "";
  const sign = charge ? (" ²³⁴⁵⁶⁷⁸⁹"[Math.abs(charge) - 1] ?? "").trim() + (charge > 0 ? "⁺" : "⁻") : "";
  const hydrogensLeft = neighbours[index].reduce((sum, other) => sum + atoms[other].x - x, 0) > 2;
  const text = (content, dx, anchor) => content && svg("text", { x: x + dx, y: y + 3.2, "text-anchor": anchor }, content);
  return svg("g", { color: ATOM_COLOURS.get(symbol) ?? "#1d2733" },
    svg("circle", { cx: x, cy: y, r: 5 }),
    text(symbol, 0, "middle"),
    text(hydrogensLeft && hydrogens, -halfWidth, "end"),
    text((hydrogensLeft ? "" : hydrogens) + sign, halfWidth, "start"));
}

// Null for a structure without a drawing. An atom's `valence` is the sum of its bonds' orders.
function graphOf(smiles) {
  if (!drawings.get(smiles)) return null;
  const [positions, flatBonds, labels] = drawings.get(smiles);
  const atoms = [];
  for (let i = 0; i < positions.length; i += 2) atoms.push({ x: positions[i], y: -positions[i + 1], symbol: "C", valence: 0, inRing: false });
  const neighbours = atoms.map(() => []);
  const bonds = [];
  for (let i = 0; i < flatBonds.length; i += 3) {
    bonds.push(flatBonds.slice(i, i + 3));
    neighbours[flatBonds[i]].push(flatBonds[i + 1]);
    neighbours[flatBonds[i + 1]].push(flatBonds[i]);
  }
  for (const [index, symbol] of labels) atoms[index].symbol = symbol;
  for (const [first, second, order] of bonds) {
    const inRing = ringThrough(first, second, neighbours).length > 0;
    for (const atom of [atoms[first], atoms[second]]) {
      atom.valence += order;
      atom.inRing ||= inRing;
    }
  }
  return { atoms, bonds, neighbours, labels, marked: new Set() };
}

function drawStructure(smiles, graph = graphOf(smiles)) {
  if (!graph) return html("p", { class: "structure quiet" }, "This structure cannot be drawn.");
  const { atoms, bonds, neighbours, labels, marked } = graph;
  // The smallest frame keeps a small molecule from being blown up.
  const extent = (values, margin, smallest) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const size = Math.max(smallest, high - low + 2 * margin);
    return [(low + high - size) / 2, size];
  };
  const [left, width] = extent(atoms.map((atom) => atom.x), 16, 170);
  const [top, height] = extent(atoms.map((atom) => atom.y), 8, 120);
  return svg("svg", { class: "structure", viewBox: `${left} ${top} ${width} ${height}`, role: "img", "aria-label": smiles },
    svg("path", { d: bonds.map((bond) => bondPath(bond, atoms, neighbours)).join("") }),
    labels.map((label) => atomLabel(label, atoms, neighbours)),
    [...marked].map((atom) => svg("circle", { class: "marked", cx: atoms[atom].x, cy: atoms[atom].y, r: 7, "data-atom": atom })));
}

function structureCard(title, smiles, { right = false, body = [], graph, footer } = {}) {
  return html("div", { class: right ? "card right" : "card" },
    html("b", {}, title),
    smiles ? [drawStructure(smiles, graph), body, html("code", {}, smiles), footer] : html("p", { class: "quiet" }, "None."));
}
