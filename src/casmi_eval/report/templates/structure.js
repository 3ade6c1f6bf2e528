const drawings = new Map(data.drawings);
const ATOM_COLOURS = new Map(Object.entries({
  N: "#1f56c4", O: "#c8281e", S: "#9c7a00", P: "#c25e00", F: "#17803d", Cl: "#17803d", Br: "#8f3b12", I: "#7b2d9b",
}));

const untangledAtoms = new Map(); // by SMILES

// Where two bonds without a common atom cross, as a share of the way along the first; else null.
function crossingOf([a, b], [c, d], atoms) {
  if (a === c || a === d || b === c || b === d) return null;
  const side = (p, q, r) => (atoms[q].x - atoms[p].x) * (atoms[r].y - atoms[p].y) - (atoms[q].y - atoms[p].y) * (atoms[r].x - atoms[p].x);
  const [start, end] = [side(c, d, a), side(c, d, b)];
  return start * end < 0 && side(a, b, c) * side(a, b, d) < 0 ? start / (start - end) : null;
}

{% include "untangling.js" %}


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

// A bond that crosses an earlier one lies in front of it, on a strip of the background.
function overpasses({ atoms, bonds, neighbours }) {
  return bonds.flatMap((bond, place) => {
    const crossings = bonds.slice(0, place).map((other) => crossingOf(bond, other, atoms)).filter(Boolean);
    if (!crossings.length) return [];
    const [a, b] = [atoms[bond[0]], atoms[bond[1]]];
    const at = (share) => `${a.x + share * (b.x - a.x)} ${a.y + share * (b.y - a.y)}`;
    const strips = crossings.map((share) => `M${at(Math.max(0.1, share - 0.15))}L${at(Math.min(0.9, share + 0.15))}`);
    return [svg("path", { class: "gap", d: strips.join("") }), svg("path", { d: bondPath(bond, atoms, neighbours) })];
  });
}

// Hydrogens go where no bond or atom is: beside the symbol if there is room, else above or below it.
function placeOfHydrogens(index, atoms, neighbours) {
  const { x, y, symbol } = atoms[index];
  if (!neighbours[index].length) return ["O", "S", "F", "Cl", "Br", "I"].includes(symbol) ? "left" : "right";
  const obstacles = [
    ...atoms.filter((_, other) => other !== index),
    ...neighbours[index].map((other) => ({ x: (x + atoms[other].x) / 2, y: (y + atoms[other].y) / 2 })),
  ];
  const room = (dx, dy) => Math.min(12, ...obstacles.map((point) => Math.hypot(x + dx - point.x, y + dy - point.y)));
  const rooms = { right: room(8, 0) + 0.5, left: room(-8, 0), below: room(0, 9) - 3, above: room(0, -9) - 3 };
  return Object.keys(rooms).reduce((best, place) => (rooms[place] > rooms[best] ? place : best));
}

function atomLabel([index, symbol, nHydrogens, charge], atoms, neighbours) {
  const { x, y } = atoms[index];
  const halfWidth = symbol.length > 1 ? 2.6 * symbol.length : 3.4;
  const hydrogens = nHydrogens ? "H" + (nHydrogens > 1 ? "₀₁₂₃₄₅₆₇₈₉"[nHydrogens] : "") : "";
  const sign = charge ? (" ²³⁴⁵⁶⁷⁸⁹"[Math.abs(charge) - 1] ?? "").trim() + (charge > 0 ? "⁺" : "⁻") : "";
  const place = hydrogens && placeOfHydrogens(index, atoms, neighbours);
  const text = (content, dx, anchor, dy = 0) => content && svg("text", { x: x + dx, y: y + dy + 3.2, "text-anchor": anchor }, content);
  return svg("g", { color: ATOM_COLOURS.get(symbol) ?? "#1d2733" },
    svg("circle", { cx: x, cy: y, r: 5 }),
    text(symbol, 0, "middle"),
    text(place === "left" && hydrogens, -halfWidth, "end"),
    text(place === "above" && hydrogens, -3.3, "start", -8),
    text(place === "below" && hydrogens, -3.3, "start", 8),
    text((place === "right" ? hydrogens : "") + sign, halfWidth, "start"));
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
  for (const [index, symbol] of labels) Object.assign(atoms[index], { symbol, isLabelled: true });
  for (const [first, second, order] of bonds) {
    const inRing = ringThrough(first, second, neighbours).length > 0;
    for (const atom of [atoms[first], atoms[second]]) {
      atom.valence += order;
      atom.inRing ||= inRing;
    }
  }
  if (!untangledAtoms.has(smiles)) {
    untangle({ atoms, bonds, neighbours });
    untangledAtoms.set(smiles, atoms);
  }
  // A copy, since a graph is turned to lie like another.
  return { atoms: untangledAtoms.get(smiles).map((atom) => ({ ...atom })), bonds, neighbours, labels, marked: new Set() };
}

function drawStructure(smiles, graph = graphOf(smiles)) {
  // A large page has no drawings of its last molecules.
  if (!graph) return html("p", { class: "undrawn quiet" }, drawings.has(smiles) ? "This structure cannot be drawn." : "Not drawn on this page.");
  const { atoms, bonds, neighbours, labels, marked } = graph;
  // The smallest frame keeps a small molecule from being blown up.
  const extent = (values, margin, smallest) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const size = Math.max(smallest, high - low + 2 * margin);
    return [(low + high - size) / 2, size];
  };
  const [left, width] = extent(atoms.map((atom) => atom.x), 16, 170);
  const [top, height] = extent(atoms.map((atom) => atom.y), 13, 120);
  return svg("svg", { class: "structure", viewBox: `${left} ${top} ${width} ${height}`, role: "img", "aria-label": smiles },
    svg("path", { d: bonds.map((bond) => bondPath(bond, atoms, neighbours)).join("") }),
    overpasses(graph),
    labels.map((label) => atomLabel(label, atoms, neighbours)),
    [...marked].map((atom) => svg("circle", { class: "marked", cx: atoms[atom].x, cy: atoms[atom].y, r: 7, "data-atom": atom })));
}

function structureCard(title, smiles, { right = false, isAnswer = false, body = [], graph, footer } = {}) {
  return html("div", { class: right ? "card right" : isAnswer ? "card answer" : "card" },
    html("b", {}, title),
    smiles ? [drawStructure(smiles, graph), body, html("code", {}, smiles), footer] : html("p", { class: "quiet" }, "None."));
}
