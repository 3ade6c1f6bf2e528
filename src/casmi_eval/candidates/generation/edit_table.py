"""Edits as a table. Each replaces a group, or a hydrogen, with another; a group is a SMILES with a `*` for its site."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from casmi_eval.chem.graphs.reading import read_graphs
from casmi_eval.io.files.small_tables import filled, read_rows
from casmi_eval.support.errors import InputError

BUILT_IN = Path(__file__).with_name("biotransformations.csv")
HYDROGEN = "*[H]"
SITES = ("C", "c", "N", "n", "O", "S")  # the atoms that may bear a group, as SMILES writes them
ANCHOR = "I"  # It stands in for the `*`, since a graph has only real atoms.


class Edit(NamedTuple):
    name: str
    old: str
    new: str
    sites: int  # a bit for each of `SITES`
    is_listed: bool = True  # in a table, and not only mined


def spelt_group(text: str) -> str | None:
    """Canonical, and starting at its `*`; None unless it is an uncharged group of plain atoms on one single bond."""
    mol = Chem.MolFromSmiles(text)
    stars = [atom for atom in mol.GetAtoms() if atom.GetAtomicNum() == 0] if mol and "." not in text else []
    if len(stars) != 1 or Chem.GetFormalCharge(mol):
        return None
    if mol.GetNumHeavyAtoms() == 0:
        return HYDROGEN
    if [bond.GetBondType() for bond in stars[0].GetBonds()] != [Chem.BondType.SINGLE]:
        return None
    spelt = str(Chem.MolToSmiles(mol, isomericSmiles=False, rootedAtAtom=stars[0].GetIdx()))
    is_plain = np.diff(read_graphs([spelt.replace("*", ANCHOR)]).atom_starts)[0] > 0
    return spelt if is_plain else None


def _group(text: str, where: str) -> str:
    if (group := spelt_group(text)) is None:
        raise InputError(
            f"{where}: {text!r} is no group. Write its SMILES with one * for the atom that bears it, such as *OC or "
            f"{HYDROGEN}. It needs a single bond to the *, no net charge, and no metal, silicon or isotope."
        )
    return group


def _sites(text: str, where: str) -> int:
    if unknown := sorted(set(text.split()) - set(SITES)):
        raise InputError(f"{where}: {unknown[0]!r} is no site. Write some of {' '.join(SITES)}, with spaces between.")
    return sum(1 << SITES.index(site) for site in set(text.split() or SITES))


def read_edits(path: Path) -> Iterator[Edit]:
    """Each row gives an edit and its reverse."""
    for row in read_rows(path, ("name", "from", "to"), ("sites",)):
        name, sites = filled(row, "name"), _sites(row.cells["sites"], row.where)
        old, new = (_group(filled(row, column), row.where) for column in ("from", "to"))
        if old == new:
            raise InputError(f"{row.where}: `from` and `to` are the same group. Correct one.")
        if HYDROGEN in (old, new):
            group = new if old == HYDROGEN else old
            yield Edit(f"add {name}", HYDROGEN, group, sites)
            yield Edit(f"remove {name}", group, HYDROGEN, sites)
        else:
            yield Edit(f"make {name}", old, new, sites)
            yield Edit(f"undo {name}", new, old, sites)


def mined_edit(old: str, new: str, sites: int) -> Edit:
    name = f"add {new}" if old == HYDROGEN else f"remove {old}" if new == HYDROGEN else f"replace {old} with {new}"
    return Edit(name, old, new, sites, is_listed=False)
