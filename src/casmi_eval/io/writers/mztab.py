"""Annotations as mzTab-M 2.0: a small molecule, a feature and, if it has a guess, an evidence row for each molecule."""

import re
from collections.abc import Sequence
from enum import IntEnum
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors

from casmi_eval.chem.adducts import ELECTRON_DA, parse_adduct
from casmi_eval.support.atomic import replacing

_SCANS = {"positive": "[MS, MS:1000130, positive scan, ]", "negative": "[MS, MS:1000129, negative scan, ]"}
_MEASURES = {
    "confidence": "[, , casmi-eval confidence (higher is better), ]",
    "q_value": "[, , casmi-eval q-value (lower is better), ]",
}
_UNQUANTIFIED = "[, , not quantified, ]"
# By a guess's origin: the prefix of its identifier, and the database's name.
_DATABASES = {
    "database": ("db", "structure database"),
    "library": ("lib", "spectral library"),
    "listed": ("list", "candidate lists"),
    "wide": ("wide", "wide structure database"),
    "generated": ("gen", "de novo"),
    "outside": ("out", "outside model"),
}
_IDENTITY = ("database_identifier", "chemical_formula", "smiles", "inchi", "chemical_name", "uri")
_OWN = ("molecule_id", "feature_id", "origin", "q_value", "no_guess_reason")
_HEADERS = {
    "SML": [
        *("SMH", "SML_ID", "SMF_ID_REFS", *_IDENTITY, "theoretical_neutral_mass", "adduct_ions", "reliability"),
        *("best_id_confidence_measure", "best_id_confidence_value", "abundance_assay[1]"),
        *("abundance_study_variable[1]", "abundance_variation_study_variable[1]"),
        *(f"opt_global_{name}" for name in _OWN),
    ],
    "SMF": [
        *("SFH", "SMF_ID", "SME_ID_REFS", "SME_ID_REF_ambiguity_code", "adduct_ion", "isotopomer"),
        *("exp_mass_to_charge", "charge", "retention_time_in_seconds", "retention_time_in_seconds_start"),
        *("retention_time_in_seconds_end", "abundance_assay[1]"),
    ],
    "SME": [
        *("SEH", "SME_ID", "evidence_input_id", *_IDENTITY, "derivatized_form", "adduct_ion", "exp_mass_to_charge"),
        *("charge", "theoretical_mass_to_charge", "spectra_ref", "identification_method", "ms_level"),
        *("id_confidence_measure[1]", "id_confidence_measure[2]", "rank"),
    ],
}
_Cells = dict[str, Any]
_LIKELY = 0.5  # More likely right than wrong.
_MATCHING_SIMILARITY = 0.75  # The routing threshold of a library that is too small to tune one.
_DESCRIPTION = (
    f"Computed annotations. Reliability 2: a known structure with a confidence of at least {_LIKELY} or, without a "
    f"confidence, with a library match of at least {_MATCHING_SIMILARITY}. 3: a generated structure that is as likely, "
    "or five candidates that together are. 4: any other guess, and any without fragment peaks."
)


class _Reliability(IntEnum):
    """The format's own levels. Level 1, an identified metabolite, needs the laboratory's own standard."""

    PUTATIVE_COMPOUND = 2
    PUTATIVE_CLASS = 3
    UNKNOWN = 4


class Study(NamedTuple):
    name: str
    spectra_uri: str  # of a file of the queries' spectra, in the order that `places` counts
    sources_uri: str  # of a file that names the library and the database
    places: dict[str, list[int]]  # by molecule id, its spectra in that file, from 0
    without_peaks: set[str]  # the ids of molecules that were ranked by their mass alone


def _cell(value: Any) -> str:
    """The format has no escapes, so a tab or a line break becomes a space."""
    if isinstance(value, float):  # Nor has it exponents.
        return np.format_float_positional(value, precision=8, trim="0")
    return "null" if value is None else " ".join(str(value).split()) or "null"


def _one_item(text: str | None) -> str | None:
    """A bar would start a second identification."""
    return text and text.replace("|", "/")


def _metadata(study: Study, polarities: Sequence[str]) -> list[tuple[str, str]]:
    fields = [
        ("mzTab-version", "2.0.0-M"),
        ("mzTab-ID", study.name),
        ("description", _DESCRIPTION),
        ("software[1]", f"[, , casmi-eval, {version('casmi-eval')}]"),
        ("quantification_method", _UNQUANTIFIED),
        ("ms_run[1]-location", study.spectra_uri),
        ("ms_run[1]-format", "[MS, MS:1001062, Mascot MGF file, ]"),
        ("ms_run[1]-id_format", "[MS, MS:1000774, multiple peak list nativeID format, ]"),
        *((f"ms_run[1]-scan_polarity[{number}]", _SCANS[name]) for number, name in enumerate(polarities, 1)),
        ("assay[1]", "queries"),
        ("assay[1]-ms_run_ref", "ms_run[1]"),
        ("study_variable[1]", "undefined"),
        ("study_variable[1]-assay_refs", "assay[1]"),
        ("study_variable[1]-description", "All query spectra"),
        ("cv[1]-label", "MS"),
        ("cv[1]-full_name", "PSI-MS controlled vocabulary"),
        ("cv[1]-version", "4.1.11"),
        ("cv[1]-uri", "https://raw.githubusercontent.com/HUPO-PSI/psi-ms-CV/master/psi-ms.obo"),
    ]
    for number, (prefix, name) in enumerate(_DATABASES.values(), 1):
        parts = {"": f"[, , {name}, ]", "-prefix": prefix, "-version": "Unknown", "-uri": study.sources_uri}
        fields += [(f"database[{number}]{part}", value) for part, value in parts.items()]
    fields += [
        (f"{table}-quantification_unit", _UNQUANTIFIED) for table in ("small_molecule", "small_molecule_feature")
    ]
    return fields + [(f"id_confidence_measure[{number}]", name) for number, name in enumerate(_MEASURES.values(), 1)]


def _identification(row: _Cells) -> _Cells:
    """Empty without a readable guess."""
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(row["smiles"]) if row["smiles"] else None
        if mol is None:
            return {}
        inchi = Chem.MolToInchi(mol)
    prefix, _ = _DATABASES[row["origin"] or "outside"]
    mass_da = Descriptors.ExactMolWt(mol)
    cells = {
        "database_identifier": _one_item(f"{prefix}:{row['database_id'] or row['inchikey14']}"),
        "chemical_formula": re.sub(r"[+-]\d*$", "", row["formula"] or ""),
        "smiles": _one_item(row["smiles"]),
        "inchi": inchi,
        "chemical_name": _one_item(row["name"]),
        "theoretical_neutral_mass": round(mass_da, 6),
        "best_id_confidence_measure": None if row["confidence"] is None else _MEASURES["confidence"],
        "best_id_confidence_value": row["confidence"],
    }
    if row["adduct"]:
        adduct = parse_adduct(row["adduct"])
        ion_mz = adduct.precursor_mz(mass_da + Chem.GetFormalCharge(mol) * ELECTRON_DA)
        name = re.sub(r"\]([+-])$", r"]1\1", adduct.name)
        cells |= {"adduct_ion": name, "adduct_ions": name, "charge": abs(adduct.charge)}
        cells["theoretical_mass_to_charge"] = round(ion_mz, 6)
    return cells


def _reliability(row: _Cells) -> _Reliability:
    """Of a guess that has peaks to rest on."""
    if row["confidence"] is None:
        is_own_match = row["reference_kind"] == "library match" and row["reference_smiles"] == row["smiles"]
        is_likely = is_own_match and row["reference_similarity"] >= _MATCHING_SIMILARITY
    else:
        is_likely = row["confidence"] >= _LIKELY
    if is_likely and row["origin"] != "generated":
        return _Reliability.PUTATIVE_COMPOUND
    if is_likely or (row["top5_confidence"] or 0) >= _LIKELY:
        return _Reliability.PUTATIVE_CLASS
    return _Reliability.UNKNOWN


def _cells(number: int, row: _Cells, study: Study) -> _Cells:
    """Those of all three tables. Without `SME_ID`, there is no evidence for this molecule."""
    cells = {"SML_ID": number, "charge": 1, **_identification(row)}
    has_evidence = "smiles" in cells and row["molecule_id"] not in study.without_peaks
    cells["reliability"] = int(_reliability(row) if has_evidence else _Reliability.UNKNOWN)
    cells |= {f"opt_global_{name}": row[name] for name in _OWN}
    cells |= {"SMF_ID": number, "SMF_ID_REFS": number, "exp_mass_to_charge": row["precursor_mz"]}
    cells["retention_time_in_seconds"] = row["retention_time_s"]
    if "theoretical_mass_to_charge" in cells:
        cells |= {
            "SME_ID": number,
            "SME_ID_REFS": number,
            "evidence_input_id": row["molecule_id"],
            "spectra_ref": "|".join(f"ms_run[1]:index={place}" for place in study.places[row["molecule_id"]]),
            "identification_method": "[, , casmi-eval, ]",
            "ms_level": f"[MS, MS:1000511, ms level, {1 if row['molecule_id'] in study.without_peaks else 2}]",
            "id_confidence_measure[1]": row["confidence"],
            "id_confidence_measure[2]": row["q_value"],
            "rank": 1,
        }
    return cells


def write_mztab(annotations: pd.DataFrame, study: Study, target: Path) -> None:
    rows: list[Any] = annotations.astype(object).where(annotations.notna(), None).to_dict("records")
    measured = [row for row in rows if row["precursor_mz"] is not None]
    molecules = [_cells(number, row, study) for number, row in enumerate(measured, 1)]
    polarities = [name for name in _SCANS if name in set(annotations["polarity"])]
    lines = [f"MTD\t{key}\t{_cell(value)}" for key, value in _metadata(study, polarities)]
    # Each molecule needs a feature, and a feature an m/z.
    lines += [f"COM\tNo readable spectrum: {_cell(row['molecule_id'])}" for row in rows if row["precursor_mz"] is None]
    for prefix, header in _HEADERS.items():
        if own := [cells for cells in molecules if f"{prefix}_ID" in cells]:
            lines += ["", "\t".join(header)]
            lines += ["\t".join([prefix, *(_cell(cells.get(name)) for name in header[1:])]) for cells in own]
    with replacing(target) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
