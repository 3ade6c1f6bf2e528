// RDKit's quick layout leaves atoms on top of each other in bridged rings and crowded branches. Its better one takes
// about 30 times as long for those, so a structure is untangled here, once someone looks at it.
const untangle = (() => {
  // In the units of a drawing, whose bonds are 15 long.
  const BOND = 15, LONGEST_BOND = 23, CLASH = 8.5, ATOM_ROOM = 12, LABEL_ROOM = 15, BOND_ROOM = 7;
  const CROSSING_COST = 30, TURN_COST = 6, ROUNDS = 3, RELAXING_STEPS = 150, MOST_ATOMS = 120;
  const TURNS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 6, -6, 8, -8, 10, -10, 12].map((steps) => (steps * Math.PI) / 12);

  const distance = (a, b) => Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);
  const roomFor = (a, b) => (a.isLabelled && b.isLabelled ? LABEL_ROOM : ATOM_ROOM);
  const shortfall = (room, gap) => (gap < room ? (room - gap) ** 2 : 0);

  function nearestOnBond(atom, a, b) {
    const [dx, dy] = [b.x - a.x, b.y - a.y];
    const along = Math.max(0, Math.min(1, ((atom.x - a.x) * dx + (atom.y - a.y) * dy) / (dx * dx + dy * dy || 1)));
    return { x: a.x + along * dx, y: a.y + along * dy };
  }

  function isTangled({ atoms, bonds }) {
    const liesOnBond = (atom, a, b) => atom !== a && atom !== b && distance(atom, nearestOnBond(atom, a, b)) < BOND_ROOM / 2;
    const clashes = (a, b) => distance(a, b) < CLASH + roomFor(a, b) - ATOM_ROOM;
    return atoms.some((atom, index) => atoms.slice(0, index).some((other) => clashes(atom, other))) ||
      bonds.some(([a, b]) => distance(atoms[a], atoms[b]) > LONGEST_BOND || atoms.some((atom) => liesOnBond(atom, atoms[a], atoms[b])));
  }

  // The atoms beyond the bond from `root` to `first`. Null if the bond is in a ring.
  function branchOf(root, first, neighbours) {
    const branch = new Set([first]);
    for (const atom of branch) {
      for (const next of neighbours[atom]) {
        if (next === root && atom !== first) return null;
        if (next !== root) branch.add(next);
      }
    }
    return branch;
  }

  // How badly the atoms of `branch` and the others are in each other's way.
  function crowding(atoms, bonds, branch, root) {
    const moves = ([a, b]) => branch.has(a) || branch.has(b);
    const [ownBonds, otherBonds] = [bonds.filter(moves), bonds.filter((bond) => !moves(bond))];
    const others = atoms.filter((_, index) => !branch.has(index) && index !== root);
    const onBonds = (atom, near) =>
      near.reduce((sum, [a, b]) => sum + shortfall(BOND_ROOM, distance(atom, nearestOnBond(atom, atoms[a], atoms[b]))), 0);
    let cost = 0;
    for (const index of branch) {
      cost += onBonds(atoms[index], otherBonds);
      for (const other of others) cost += shortfall(roomFor(atoms[index], other), distance(atoms[index], other));
    }
    for (const other of others) cost += onBonds(other, ownBonds);
    for (const own of ownBonds) cost += CROSSING_COST * otherBonds.filter((other) => crossingOf(own, other, atoms)).length;
    return cost;
  }

  function swung(atoms, branch, root, first, turn, isFlipped) {
    const pivot = atoms[root];
    const axis = Math.atan2(atoms[first].y - pivot.y, atoms[first].x - pivot.x);
    return atoms.map((atom, index) => {
      if (!branch.has(index)) return atom;
      const fromAxis = Math.atan2(atom.y - pivot.y, atom.x - pivot.x) - axis;
      const [angle, radius] = [axis + turn + (isFlipped ? -fromAxis : fromAxis), distance(atom, pivot)];
      return { ...atom, x: pivot.x + radius * Math.cos(angle), y: pivot.y + radius * Math.sin(angle) };
    });
  }

  // Flip or turn each crowded branch about the atom that bears it. Large ones go first, since a flip of one costs nothing.
  function swingBranches({ atoms, bonds, neighbours }) {
    const branches = bonds.flatMap(([a, b]) => [[a, b], [b, a]])
      .map(([root, first]) => ({ root, first, branch: branchOf(root, first, neighbours) }))
      .filter(({ branch }) => branch && 2 * branch.size <= atoms.length)
      .sort((p, q) => q.branch.size - p.branch.size);
    for (const turns of [[0], TURNS]) {
      for (const { root, first, branch } of branches) {
        let best = { atoms, cost: crowding(atoms, bonds, branch, root) };
        for (const turn of turns) {
          for (const isFlipped of branch.size > 1 ? [false, true] : [false]) {
            if (best.cost <= TURN_COST * Math.abs(turn) + 1) continue;
            const moved = swung(atoms, branch, root, first, turn, isFlipped);
            const cost = crowding(moved, bonds, branch, root) + TURN_COST * Math.abs(turn);
            if (cost < best.cost - 1) best = { atoms: moved, cost };
          }
        }
        for (const index of branch) Object.assign(atoms[index], best.atoms[index]);
      }
    }
  }

  // Each is two atoms, the distance that they should keep, and how firmly. Bonds keep their length and angles their size.
  function springsOf({ atoms, bonds, neighbours }) {
    const springs = bonds.map(([a, b]) => [atoms[a], atoms[b], BOND, 0.3]);
    neighbours.forEach((near, centre) => near.forEach((a, place) => near.slice(0, place).forEach((b) => {
      if (neighbours[a].includes(b)) return;
      const arms = (distance(atoms[a], atoms[centre]) + distance(atoms[b], atoms[centre])) / 2 || BOND;
      const span = (distance(atoms[a], atoms[b]) * BOND) / arms;
      springs.push([atoms[a], atoms[b], Math.max(1.2 * BOND, span), 0.12]);
    })));
    return springs;
  }

  // Move `a` and `b` towards lying `wanted` apart. Two points in one place part sideways.
  function pull(a, b, wanted, firmness) {
    const gap = distance(a, b);
    const [dx, dy] = gap > 1e-6 ? [(a.x - b.x) / gap, (a.y - b.y) / gap] : [0.8, 0.6];
    const step = (firmness * (wanted - gap)) / 2;
    [a.x, a.y, b.x, b.y] = [a.x + step * dx, a.y + step * dy, b.x - step * dx, b.y - step * dy];
  }

  function relax(graph) {
    const { atoms, bonds } = graph;
    const springs = springsOf(graph);
    for (let step = 0; step < RELAXING_STEPS; step++) {
      for (const spring of springs) pull(...spring);
      atoms.forEach((atom, index) => {
        for (let other = 0; other < index; other++) {
          const room = roomFor(atom, atoms[other]);
          if (distance(atom, atoms[other]) < room) pull(atom, atoms[other], room, 0.5);
        }
        for (const [a, b] of bonds) {
          if (a === index || b === index || distance(atom, atoms[a]) > 2 * BOND) continue;
          const nearest = nearestOnBond(atom, atoms[a], atoms[b]);
          if (distance(atom, nearest) >= BOND_ROOM) continue;
          const before = { ...nearest };
          pull(atom, nearest, BOND_ROOM, 0.5);
          for (const end of [atoms[a], atoms[b]]) [end.x, end.y] = [end.x + (nearest.x - before.x) / 2, end.y + (nearest.y - before.y) / 2];
        }
      });
    }
  }

  return (graph) => {
    for (let round = 0; round < ROUNDS && graph.atoms.length <= MOST_ATOMS && isTangled(graph); round++) {
      swingBranches(graph);
      if (!isTangled(graph)) return;
      relax(graph);
      swingBranches(graph);
    }
  };
})();
