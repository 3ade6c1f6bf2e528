// The common core of two structures, grown outwards from atoms with like surroundings. It is quick, not the largest.
const ALIGNMENT = { radius: 4, seeds: 40, leastCore: 3 };

// For each radius, a number for each atom that is equal where the surroundings are.
function surroundings(graph, palette) {
  const numbered = (text) => palette.get(text) ?? palette.set(text, palette.size).get(text);
  const rounds = [graph.atoms.map((atom) => numbered(atom.symbol))];
  rounds.push(graph.atoms.map((atom, index) => numbered(`${rounds[0][index]} ${atom.inRing}`)));
  for (let radius = 0; radius < ALIGNMENT.radius; radius++) {
    const inner = rounds.at(-1);
    rounds.push(graph.neighbours.map((near, atom) => numbered(`${inner[atom]}:${near.map((n) => inner[n]).sort()}`)));
  }
  return rounds;
}

// A map from the atoms of `own` to those of `other`.
function commonCore(own, other) {
  const palette = new Map();
  const [mine, theirs] = [own, other].map((graph) => surroundings(graph, palette));
  const likeness = (a, b) => mine.filter((round, radius) => round[a] === theirs[radius][b]).length;
  const pairs = (as, bs) => as.flatMap((a) => bs.map((b) => [a, b, likeness(a, b)])).filter((pair) => pair[2]);
  const everyPair = pairs([...own.atoms.keys()], [...other.atoms.keys()]).sort((p, q) => q[2] - p[2]);

  function grow(core, taken, seed) {
    const open = [seed];
    while (open.length) {
      const [a, b] = open.sort((p, q) => p[2] - q[2]).pop();
      if (core.has(a) || taken.has(b)) continue;
      core.set(a, b);
      taken.add(b);
      open.push(...pairs(own.neighbours[a], other.neighbours[b]));
    }
  }

  const grown = everyPair.slice(0, ALIGNMENT.seeds).map((seed) => {
    const [core, taken] = [new Map(), new Set()];
    grow(core, taken, seed);
    return { core, taken, worth: core.size - differing(own, other, core).size };
  });
  return grown.reduce((best, each) => (each.worth > best.worth ? each : best), grown[0])?.core ?? new Map();
}

// Atoms outside the core, and those in it whose hydrogens, charge or bonds within the core are not their partner's.
function differing(own, other, core) {
  const partners = new Set(core.values());
  return new Set([...own.atoms.keys()].filter((a) => {
    if (!core.has(a)) return true;
    const b = core.get(a);
    const near = own.neighbours[a].filter((n) => core.has(n)).map((n) => core.get(n));
    const theirNear = other.neighbours[b].filter((n) => partners.has(n));
    const isRewired = near.length !== theirNear.length || near.some((n) => !theirNear.includes(n));
    const gainsNoGroup = own.neighbours[a].length === near.length;
    return isRewired || (gainsNoGroup && own.atoms[a].valence !== other.atoms[b].valence);
  }));
}

// Turn, and if it fits better flip, `own` so that its core lies like that of `other`.
function turnOnto(own, other, core) {
  if (core.size < ALIGNMENT.leastCore) return;
  const centred = (atoms) => {
    const [x, y] = ["x", "y"].map((axis) => atoms.reduce((sum, atom) => sum + atom[axis], 0) / atoms.length);
    return atoms.map((atom) => ({ x: atom.x - x, y: atom.y - y }));
  };
  const from = centred([...core.keys()].map((a) => own.atoms[a]));
  const to = centred([...core.values()].map((b) => other.atoms[b]));
  const fits = [1, -1].map((flip) => {
    const along = from.reduce((sum, p, i) => sum + p.x * to[i].x + flip * p.y * to[i].y, 0);
    const across = from.reduce((sum, p, i) => sum + p.x * to[i].y - flip * p.y * to[i].x, 0);
    return { flip, angle: Math.atan2(across, along), overlap: Math.hypot(along, across) };
  });
  const { flip, angle } = fits[1].overlap > fits[0].overlap + 1e-6 ? fits[1] : fits[0];
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (const atom of own.atoms) [atom.x, atom.y] = [atom.x * cos - flip * atom.y * sin, atom.x * sin + flip * atom.y * cos];
}

// The graph of `smiles`, lying like `model`, with the atoms that set it apart as `marked`.
function alignedGraph(smiles, model) {
  const graph = graphOf(smiles);
  if (!graph || !model) return graph;
  const core = commonCore(graph, model);
  turnOnto(graph, model, core);
  return { ...graph, marked: differing(graph, model, core) };
}

// `graph` as it lies, with the atoms that set it apart from `other`.
const markedAgainst = (graph, other) =>
  graph && other ? { ...graph, marked: differing(graph, other, commonCore(graph, other)) } : graph;
