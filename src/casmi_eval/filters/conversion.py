"""A row of `schema.SPECTRA` as a matchms spectrum's metadata, and back."""

import math
from functools import lru_cache
from typing import Any

from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.chem.canonical import parents_and_causes
from casmi_eval.chem.identity.keys import structure_key
from casmi_eval.io.fields.modes import MODE_NAMES

Row = dict[str, Any]
Metadata = dict[str, Any]
_POLARITIES = {name: sign for sign, name in MODE_NAMES.items()}
_KEYS_READ_BACK = ("precursor_mz", "adduct", "ionmode")
_LABELS_KEPT = 20_000


def _stated(metadata: Metadata) -> Metadata:
    return {key: value for key, value in metadata.items() if value is not None}


def measured_metadata(row: Row) -> Metadata:
    """All that a filter is told of a query: no id, name or structure."""
    return _stated(
        {
            "precursor_mz": row["precursor_mz"],
            "adduct": row["adduct"],
            "ionmode": MODE_NAMES[row["polarity"]],
            "charge": parse_adduct(row["adduct"]).charge if row["adduct"] else row["polarity"],
            "retention_time": row["retention_time_s"],
            "ms_level": "2",  # The readers take no other.
        }
    )


def parent_mass(row: Row) -> Metadata:
    """The readers keep no file's own, so it is the one that the precursor and the adduct give."""
    if row["precursor_mz"] is None:
        return {}
    adduct = row["adduct"] or ("[M+H]+" if row["polarity"] > 0 else "[M-H]-")
    return {"parent_mass": float(parse_adduct(adduct).neutral_mass_da(row["precursor_mz"]))}


@lru_cache(maxsize=_LABELS_KEPT)
def structure_metadata(label: str) -> Metadata:
    """The readers keep one notation of a structure, so the others are derived from it."""
    is_inchi = label.startswith("InChI=")
    mol = Chem.MolFromInchi(label) if is_inchi else Chem.MolFromSmiles(label)
    if mol is None:
        return {"inchi" if is_inchi else "smiles": label}
    inchi = label if is_inchi else Chem.MolToInchi(mol)
    return _stated(
        {
            "smiles": Chem.MolToSmiles(mol) if is_inchi else label,
            "inchi": inchi or None,
            "inchikey": Chem.InchiToInchiKey(inchi) if inchi else None,
            "formula": CalcMolFormula(mol),
        }
    )


@lru_cache(maxsize=_LABELS_KEPT)
def _is_one_structure(first: str, second: str) -> bool:
    parents = [parent for parent, _ in parents_and_causes([first, second])]
    return len({structure_key(parent, "inchikey14") for parent in parents}) == 1


def is_relabelled(before: Metadata, after: Metadata) -> bool:
    """Whether it now names another structure. Another spelling or salt of the same one is none."""
    old, new = before.get("smiles"), after.get("smiles")
    return bool(old and new and old != new and not _is_one_structure(old, new))


def changed_columns(before: Metadata, after: Metadata) -> Row:
    """The new precursor, adduct and polarity, if any changed. Raise `ValueError` if no spectrum can have them."""
    if all(before.get(key) == after.get(key) for key in _KEYS_READ_BACK):
        return {}
    precursor_mz, text, mode = (after.get(key) for key in _KEYS_READ_BACK)
    if mode not in _POLARITIES:
        raise ValueError(f"it gave the ionization mode {mode!r}")
    if precursor_mz != before.get("precursor_mz") and not (precursor_mz and 0 < precursor_mz < math.inf):
        raise ValueError(f"it gave the precursor m/z {precursor_mz!r}")
    polarity = _POLARITIES[mode]
    adduct = parse_adduct(text, polarity) if text else None
    if adduct and adduct.charge * polarity < 0:
        raise ValueError(f"it gave the adduct {text} to a {mode} spectrum")
    return {"precursor_mz": precursor_mz, "adduct": adduct.name if adduct else None, "polarity": polarity}
