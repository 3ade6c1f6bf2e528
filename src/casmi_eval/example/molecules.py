"""The example's structures.

The structures, names and formulas in `molecules.csv` were written by a language model from its own knowledge, without
stereochemistry. Each structure agrees with its formula, but none was checked against a database, so a name may belong
to an isomer. All of the example's spectra and citation counts are simulated. None of this is reference data.
"""

import csv
from importlib.resources import files
from typing import NamedTuple


class Molecule(NamedTuple):
    name: str
    formula: str
    smiles: str


class Twin(NamedTuple):
    """A second database row for the molecule named `parent`, as real databases have."""

    name: str
    parent: str
    smiles: str


TWINS = (
    Twin("sodium salicylate", "salicylic acid", "O=C([O-])c1ccccc1O.[Na+]"),
    Twin("sodium ferulate", "ferulic acid", "COc1cc(C=CC(=O)[O-])ccc1O.[Na+]"),
    Twin("ephedrine hydrochloride", "ephedrine", "CNC(C)C(O)c1ccccc1.Cl"),
    Twin("papaverine hydrochloride", "papaverine", "COc1ccc(Cc2[nH+]ccc3cc(OC)c(OC)cc23)cc1OC.[Cl-]"),
    Twin("2-hydroxychromone", "4-hydroxycoumarin", "O=c1cc(O)oc2ccccc12"),
)

UNPARSEABLE_SMILES = ("O=c1ccc2ccc(O)cc2o", "CC(C)(C)(C)C(=O)O")


def load_molecules() -> list[Molecule]:
    """Every structure once, grouped by formula."""
    text = files("casmi_eval.example").joinpath("molecules.csv").read_text(encoding="utf-8")
    return [Molecule(**row) for row in csv.DictReader(text.splitlines())]
