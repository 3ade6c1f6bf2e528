"""The heavy-atom graph of an everyday SMILES, read from its text in a fraction of the time that RDKit takes.

It does not tell whether the text is a molecule. Salts, metals, hydrogen atoms and rare notations are left to RDKit.
"""

import re
from typing import NamedTuple

from casmi_eval.support import limits

_SYMBOL = "Cl|Br|[BCNOPSFIcnos]"
_BRACKET_ATOM = re.compile(rf"\[\d*({_SYMBOL})@{{0,2}}(?:H\d?)?(?:[+-]\d?)?\]")
# Each token becomes one character: a bond's order means nothing here, and the two halogens of two letters get one.
_ONE_LETTER = (("Cl", "L"), ("Br", "R"))
_PLAIN = re.compile(rf"(?:{_SYMBOL}|{_BRACKET_ATOM.pattern}|[-=#/\\()0-9])++", re.ASCII)
_WITHOUT_BONDS = str.maketrans("", "", "-=#/\\")
_ELEMENTS = {"B": 5, "C": 6, "N": 7, "O": 8, "F": 9, "P": 15, "S": 16, "L": 17, "R": 35, "I": 53}
_ELEMENTS |= {symbol.lower(): _ELEMENTS[symbol] for symbol in "CNOS"}


class PlainGraph(NamedTuple):
    elements: tuple[int, ...]
    bond_ends: tuple[int, ...]  # two atoms for each bond


def is_plain(smiles: str) -> bool:
    return _PLAIN.fullmatch(smiles) is not None


def plain_graph(smiles: str) -> PlainGraph | None:
    """None unless the text is plain. If RDKit reads it too, that is as this graph."""
    if not is_plain(smiles):
        return None
    text = _BRACKET_ATOM.sub(r"\1", smiles) if "[" in smiles else smiles
    for symbol, letter in _ONE_LETTER:
        text = text.replace(symbol, letter)
    elements: list[int] = []
    bond_ends: list[int] = []
    branches: list[int] = []
    open_rings: dict[str, int] = {}
    last, n_atoms = -1, 0
    for token in text.translate(_WITHOUT_BONDS):
        if token in _ELEMENTS:
            elements.append(_ELEMENTS[token])
            if n_atoms:
                bond_ends += (last, n_atoms)
            last, n_atoms = n_atoms, n_atoms + 1
        elif not n_atoms or (token == ")" and not branches):
            return None
        elif token == "(":
            branches.append(last)
        elif token == ")":
            last = branches.pop()
        elif token in open_rings:
            bond_ends += (open_rings.pop(token), last)
        else:
            open_rings[token] = last
    is_whole = not branches and not open_rings
    return PlainGraph(tuple(elements), tuple(bond_ends)) if is_whole and 0 < n_atoms <= limits.MAX_HEAVY_ATOMS else None


def without_side_chains(graph: PlainGraph) -> PlainGraph:
    """The rings and what links them. No atoms are left of a graph without a ring."""
    bonds = list(zip(graph.bond_ends[::2], graph.bond_ends[1::2], strict=True))
    neighbours: list[list[int]] = [[] for _ in graph.elements]
    for first, second in bonds:
        neighbours[first].append(second)
        neighbours[second].append(first)
    ends = [atom for atom, near in enumerate(neighbours) if len(near) == 1]
    while ends:
        end = ends.pop()
        if neighbours[end]:
            inner = neighbours[end].pop()
            neighbours[inner].remove(end)
            if len(neighbours[inner]) == 1:
                ends.append(inner)
    kept = {atom: number for number, atom in enumerate(atom for atom, near in enumerate(neighbours) if near)}
    bond_ends = [kept[atom] for bond in bonds if bond[0] in kept and bond[1] in kept for atom in bond]
    return PlainGraph(tuple(graph.elements[atom] for atom in kept), tuple(bond_ends))
