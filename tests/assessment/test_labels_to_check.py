import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from spectra_tables import table_of

from casmi_eval.assessment.labels_to_check import COLUMNS, LabelChecker, labels_to_check
from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.library.catalog import build_catalog
from casmi_eval.library.index_build import build_index, clean_library
from casmi_eval.library.library import Library
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.report.render import plain
from casmi_eval.settings import Peaks, Pool, Search

TAURINE_AMIDE, SULFINIC_ACID = "CC(=O)NCCS(=O)(=O)O", "NC(CCS(=O)O)C(=O)O"
OF_THE_AMIDE = {"precursor_mz": 166.0180, "peaks": {79.9574: 100.0, 106.9808: 80.0, 124.0074: 40.0}}
ORTHO, PARA = "O=C(O)c1ccccc1O", "O=C(O)c1ccc(O)cc1"
OF_ORTHO = {"precursor_mz": 137.0244, "peaks": {65.0397: 100.0, 75.024: 90.0, 93.0346: 10.0}}
OF_PARA = {"precursor_mz": 137.0244, "peaks": {93.0346: 100.0, 41.0033: 20.0, 108.0217: 60.0}}
SN1, SN2 = "CCCCCCCCCCCCC(=O)OCC(O)COP(=O)(O)OCCN", "CCCCCCCCCCCCC(=O)OC(CO)COP(=O)(O)OCCN"
CHOLINE_LIPID = "CCCCCCCCCC(=O)OCC(O)COP(=O)([O-])OCC[N+](C)(C)C"
OF_THE_LIPID = {"precursor_mz": 410.2313, "peaks": {213.186: 100.0, 196.038: 20.0, 140.0118: 10.0}}


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    catalog, cleaned, index, files = (tmp_path_factory.mktemp(name) for name in ("a", "b", "c", "d"))
    references = {"N-acetyltaurine": (TAURINE_AMIDE, OF_THE_AMIDE), "ortho": (ORTHO, OF_ORTHO), "para": (PARA, OF_PARA)}
    records = [
        f"BEGIN IONS\nNAME={name}\nSMILES={smiles}\nPEPMASS={spectrum['precursor_mz']}\nADDUCT=[M-H]-\n"
        + "".join(f"{mz} {intensity}\n" for mz, intensity in spectrum["peaks"].items())
        + "END IONS\n"
        for name, (smiles, spectrum) in references.items()
    ]
    path = files / "library.mgf"
    path.write_text("".join(records))
    build_catalog(catalog, library=[path], identity="contest")
    clean_library(cleaned, library=[path], catalog=catalog, peaks=Peaks(), mz_offsets={})
    build_index(index, shards=[cleaned], mz_offsets={})
    return LabelChecker(Library(catalog, index), lambda number: f"REF{number}", Peaks(), Search(), Pool())


@pytest.fixture(scope="module")
def listed(checker):
    """Each molecule is its spectrum, its guesses with their probabilities, and its answer."""

    def of(*cases):
        spectra = table_of(*({"polarity": -1, "adduct": "[M-H]-"} | spectrum for spectrum, _, _ in cases))
        numbers = range(len(cases))
        ids = [{"molecule": number, "molecule_id": f"m{number}"} for number in numbers]
        queries = QuerySet.of(ids, spectra.append_column("molecule", pa.array(numbers)))
        rows, judged = [], []
        for number, (_, guesses, answer) in enumerate(cases):
            for rank, (smiles, probability) in enumerate(guesses.items(), 1):
                rows.append((number, rank, parent_smiles(smiles), None, probability, max(guesses.values())))
            judged.append((list(guesses).index(answer) + 1 if answer in guesses else None, answer))
        ranking = pd.DataFrame(rows, columns=["molecule", "rank", "smiles", "name", "probability", "confidence"])
        molecules = pd.DataFrame(judged, columns=["rank", "answer_smiles"]).astype({"rank": "Int64"})
        table = labels_to_check(molecules, ranking, queries, checker)
        assert list(table) == COLUMNS
        return plain(table.to_dict("records"))

    return of


def test_a_confident_disagreement_comes_with_the_evidence_on_both_sides(listed):
    (row,) = listed((OF_THE_AMIDE, {TAURINE_AMIDE: 0.95, SULFINIC_ACID: 0.01}, SULFINIC_ACID))
    assert (row["molecule_id"], row["confidence"], row["answer_rank"]) == ("m0", 0.95, 2)
    assert (row["guess_smiles"], row["answer_smiles"]) == (TAURINE_AMIDE, SULFINIC_ACID)
    assert (row["guess_name"], row["answer_name"]) == ("N-acetyltaurine", None)
    assert (row["guess_library_accession"], row["guess_library_similarity"]) == ("REF0", 1)
    assert (row["answer_library_accession"], row["answer_library_similarity"]) == (None, None)
    assert row["guess_explained_share"] == 1 > 0.5 > row["answer_explained_share"]
    assert row["answer_fits_precursor"] and abs(row["answer_mass_error_ppm"]) < 1
    assert row["evidence_favours"] == "guess"
    assert "Pieces of the guess explain 100%" in row["reason"]


@pytest.mark.parametrize(
    "case",
    [
        pytest.param((OF_THE_AMIDE, {TAURINE_AMIDE: 0.95}, TAURINE_AMIDE), id="right"),
        pytest.param((OF_THE_AMIDE, {TAURINE_AMIDE: 0.6, SULFINIC_ACID: 0.3}, SULFINIC_ACID), id="unsure"),
        pytest.param((OF_THE_AMIDE, {TAURINE_AMIDE: np.nan}, SULFINIC_ACID), id="no confidence"),
        pytest.param((OF_THE_AMIDE | {"peaks": {}}, {TAURINE_AMIDE: 0.95}, SULFINIC_ACID), id="no peaks"),
        pytest.param((OF_THE_LIPID, {SN1: 0.95}, "CCCCCCCCCCCCC(=O)O[C@H](CO)COP(=O)(O)OCCN"), id="sn isomer"),
        pytest.param((OF_THE_LIPID, {SN1: 0.95}, f"{CHOLINE_LIPID},{SN2}"), id="sn isomer of a second answer"),
        pytest.param((OF_PARA, {PARA: 0.95}, "O=C(O)c1cccc(O)c1"), id="ring isomer without a reference"),
    ],
)
def test_nothing_else_is_listed(listed, case):
    assert listed(case) == []


def test_a_guess_that_shares_with_its_isomer_is_still_confident_against_another_answer(listed):
    (row,) = listed((OF_THE_LIPID, {SN1: 0.48, SN2: 0.48}, CHOLINE_LIPID))
    assert (row["confidence"], row["confidence_with_isomers"], row["answer_rank"]) == (0.48, 0.96, None)


def test_the_library_decides_between_isomers_and_doubtful_labels_come_first(listed):
    rows = listed((OF_PARA, {ORTHO: 0.99}, PARA), (OF_ORTHO, {ORTHO: 0.9}, PARA))
    assert [(row["molecule_id"], row["evidence_favours"]) for row in rows] == [("m1", "guess"), ("m0", "answer")]
    assert (rows[1]["answer_library_accession"], rows[1]["answer_library_similarity"]) == ("REF2", 1)


def test_a_match_of_one_peak_decides_nothing(listed):
    (row,) = listed((OF_PARA | {"peaks": {93.0346: 1.0}}, {PARA: 0.9}, ORTHO))
    assert row["evidence_favours"] == "neither"
    assert "too few peaks" in row["reason"]


def test_an_answer_of_another_mass_is_said_not_to_fit(listed):
    (row,) = listed((OF_THE_AMIDE, {TAURINE_AMIDE: 0.95}, "CCC(=O)NCCS(=O)(=O)O"))
    assert (row["answer_fits_precursor"], row["evidence_favours"]) == (False, "guess")
    assert row["answer_mass_error_ppm"] == pytest.approx(-1e6 * 14.01565 / 181.0409, rel=1e-3)
    assert "fits the precursor under no adduct" in row["reason"]


def test_an_answer_that_fits_as_another_ion_is_said_to(listed):
    (row,) = listed((OF_THE_AMIDE, {TAURINE_AMIDE: 0.95}, "NC(CS)C(=O)O"))
    assert (row["answer_fits_precursor"], row["answer_adduct"]) == (True, "[M+CH2O2-H]-")
    assert "as [M+CH2O2-H]-, and the guess as [M-H]-" in row["reason"]


@pytest.mark.parametrize("adduct", ["[M]+", "[M+H]+"])
def test_a_permanent_ion_fits_under_either_of_its_usual_adducts(listed, adduct):
    spectrum = {"polarity": 1, "adduct": adduct, "precursor_mz": 104.107, "peaks": {60.0808: 1.0}}
    (row,) = listed((spectrum, {"NCCCCCO": 0.9}, "C[N+](C)(C)CCO"))
    assert (row["answer_fits_precursor"], row["answer_adduct"]) == (True, "[M]+")


def test_an_answer_that_cannot_be_read_is_listed_as_it_was_given(listed):
    (row,) = listed((OF_THE_AMIDE, {TAURINE_AMIDE: 0.95}, "=C1"))
    assert (row["answer_smiles"], row["answer_formula"], row["evidence_favours"]) == ("=C1", None, "neither")
