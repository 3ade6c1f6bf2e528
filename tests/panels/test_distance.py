"""The neighbours that a panel withholds, with the search's hits given by hand."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from spectra_tables import table_of

from casmi_eval.chem.describe import describe_parents
from casmi_eval.panels import distance
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.search.masked import Hits
from casmi_eval.settings import Peaks
from casmi_eval.support.draws import Draws

QUERY_DA, PROTON_DA = 300.0, 1.00728
# Structures 0 to 2 are the queries' own. Structure 3 is a heavy isotope's mass away, and 4 to 6 are true analogs.
LIBRARY = SimpleNamespace(
    structures=pd.DataFrame({"mass_da": [300, 300, 300, 301, 314, 328, 342]}),
    descriptors=SimpleNamespace(fingerprints=describe_parents(["C" * size + "O" for size in range(1, 8)])[1]),
    descriptor_of=np.arange(7),
    structure_hashes=np.arange(7),
)
# By molecule: each hit's structure, similarity and shift in Da.
HITS = [
    [(0, 1.0, 22), (3, 0.98, -1), (6, 0.95, 0.1), (4, 0.9, -14), (5, 0.7, -28), (6, 0.5, -42)],
    [(4, 0.2, -14)],
    [(5, 0.6, -28), (6, 0.3, -42)],
]


@pytest.fixture(autouse=True)
def given_hits(monkeypatch):
    def view_of(library, query):
        structure, similarity, shift_da = map(np.array, zip(*HITS[query.molecule], strict=True))
        hits = Hits(np.zeros_like(structure), structure, structure, similarity, shift_da)
        return SimpleNamespace(search=lambda *_, **__: hits)

    monkeypatch.setattr(distance.MaskedLibrary, "of", view_of)


def panel_for(purpose):
    spectra = table_of(*[{"peaks": {100.0: 1.0}, "precursor_mz": QUERY_DA + PROTON_DA, "adduct": "[M+H]+"}] * 3)
    molecules = [{"molecule": number, "molecule_id": str(number), "purpose": purpose} for number in range(3)]
    return QuerySet.of(molecules, spectra.append_column("molecule", pa.array(range(3))))


def withheld(purpose, target):
    withholding = distance.Withholding(LIBRARY, Peaks(), np.array(target))
    molecules = withholding.apply(panel_for(purpose), np.arange(3), np.full(3, 2), Draws(0))
    return molecules["withheld_structures"].to_pylist()


def test_an_analog_has_another_mass_and_another_precursor():
    """The first molecule's best three hits are its own sodium adduct, an isotope, and one at its precursor."""
    assert distance.nearest_analogs(panel_for("report"), LIBRARY, Peaks()).tolist() == [0.9, 0.2, 0.6]


def test_each_molecule_is_set_as_far_as_the_target_of_its_rank():
    """The molecules rank third, first and second. The target's quantiles at 5/6, 1/6 and 3/6 are 0.65, 0.25, 0.45."""
    assert withheld("report", [0.15, 0.75]) == [[4, 5], [], [5]]


@pytest.mark.parametrize(("purpose", "target"), [("tune", [0.95]), ("tune", []), ("unmatched", [0]), ("train", [0])])
def test_nothing_is_withheld_from_a_panel_that_lies_far_enough_or_is_not_matched(purpose, target):
    assert withheld(purpose, target) == [[], [], []]


def test_a_misspelt_mask_is_an_error():
    with pytest.raises(KeyError, match="hiden_rows"):
        QuerySet.of([{"molecule": 0, "hiden_rows": [1]}], panel_for("report").spectra)
