"""Formulas as rows of counts: their masses, their unsaturation and their spelling."""

import re
from collections.abc import Iterable

import numpy as np

from casmi_eval.support.arrays import Array

SYMBOLS = ("C", "H", "N", "O", "S", "P", "F", "Cl", "Br", "I")
C, H, N, O, S, P, F, CL, BR, I = range(len(SYMBOLS))  # noqa: E741
N_SYMBOLS = len(SYMBOLS)
ATOM_DA = np.array(
    [12.0, 1.00782503207, 14.0030740048, 15.9949146196, 31.972071, 30.97376163, 18.99840322, 34.96885268, 78.9183371,
     126.904473]
)  # fmt: skip
# What an atom adds to twice the rings and double bonds, at its lowest valence.
UNSATURATION = np.array([2, -1, 1, 0, 0, 1, -1, -1, -1, -1])
_HILL_ORDER = (C, H, BR, CL, F, I, N, O, P, S)
_TERM = re.compile(r"([A-Z][a-z]?)(\d*)")
_CHARGE = re.compile(r"([+-])(\d*)$")


def masses_da(counts: Array) -> Array:
    return (counts * ATOM_DA).sum(axis=1)


def unsaturations(counts: Array) -> Array:
    """Rings and double bonds. A half is left for a radical or a permanent ion."""
    return 1 + (counts * UNSATURATION).sum(axis=1) / 2


def spell(counts: Array, polarities: Array) -> list[str]:
    """Spell formulas as a pool does. One that can only be a permanent ion gets the sign of its polarity."""
    texts = np.full(len(counts), "", object)
    for element in _HILL_ORDER:
        symbol, most = SYMBOLS[element], counts[:, element].max(initial=1)
        terms = np.array(["", symbol, *(f"{symbol}{count}" for count in range(2, most + 1))], object)
        texts += terms[counts[:, element]]
    is_ion = unsaturations(counts) % 1 != 0
    texts[is_ion] += np.where(polarities[is_ion] > 0, "+", "-").astype(object)
    return list(texts)


def parse(formulas: Iterable[str]) -> tuple[Array, Array]:
    """Return the counts and charges of formulas as a pool spells them. One with another element has no atoms."""
    rows, charges = [], []
    for formula in formulas:
        atoms = {symbol: int(count or 1) for symbol, count in _TERM.findall(formula)}
        is_known = atoms.keys() <= set(SYMBOLS)
        rows.append([atoms.get(symbol, 0) if is_known else 0 for symbol in SYMBOLS])
        charge = _CHARGE.search(formula)
        charges.append(int(charge[1] + (charge[2] or "1")) if charge else 0)
    return np.array(rows, np.int64).reshape(-1, N_SYMBOLS), np.array(charges, np.int64)


def neutralised(counts: Array, charges: Array) -> Array:
    """The neutral molecules that permanent ions are taken for, under [M+H]+ or [M-H]-."""
    neutral = counts.copy()
    neutral[:, H] -= charges
    return neutral


def neutral_spellings(formulas: Iterable[str]) -> list[str]:
    """Respell a pool's formulas or listed ones, so that a permanent ion equals the molecule that it is taken for."""
    formulas = list(formulas)
    counts, charges = parse(formulas)
    neutral = neutralised(counts, charges)
    rows = np.flatnonzero((charges != 0) & (counts[:, C] > 0) & (neutral[:, H] >= 0))
    for row, text in zip(rows, spell(neutral[rows], charges[rows]), strict=True):
        formulas[row] = text
    return formulas
