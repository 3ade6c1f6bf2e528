import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from casmi_eval.ranking.ranked import LEADING_COLUMNS
from casmi_eval.report.molecule import opened as opening
from casmi_eval.report.molecule.edit_words import edit_in_words
from casmi_eval.report.molecule.opened import open_molecules
from casmi_eval.report.molecule.reasons import Scored, reason
from casmi_eval.report.molecule.shown_spectra import Evidence, SpectraOfAMolecule, most_for_each
from casmi_eval.results import layout
from casmi_eval.results.annotating import _shown_candidates
from casmi_eval.results.details import Details, donors_of
from casmi_eval.support.errors import InputError

ETHYL_BENZOATE = {"smiles": "CCOC(=O)c1ccccc1", "rank": 1, "adduct": "[M+H]+", "parent_smiles": None}
PROTONATED_MZ, SODIATED_MZ = 151.0754, 173.0573


def spectrum(place, mz, precursor_mz=PROTONATED_MZ, adduct="[M+H]+"):
    peaks = {"mz": np.array(mz), "intensity": np.ones(len(mz))}
    return {
        "spectrum": place,
        "spectrum_id": place,
        "polarity": 1,
        "precursor_mz": precursor_mz,
        "adduct": adduct,
    } | peaks


def reference(place, similarity, rank=None, kind="library match"):
    smiles = ETHYL_BENZOATE["smiles"] if rank == 1 else "CCC"
    return spectrum(place, [50.0]) | {"similarity": similarity, "rank": rank, "kind": kind, "smiles": smiles}


def shown(spectra, references):
    return SpectraOfAMolecule(Evidence([ETHYL_BENZOATE], spectra, references, PROTONATED_MZ), 0.01).in_full(10)


@pytest.mark.parametrize(
    ("references", "order"),
    [
        ([], [2, 0, 1, 3]),
        ([reference(0, 0.9, rank=7), reference(1, 0.9, kind="analog")], [2, 0, 1, 3]),
        ([reference(0, 0.1, rank=1)], [2, 0, 1, 3]),
        ([reference(0, 0.8, rank=1), reference(1, 0.6, rank=1)], [0, 1, 2, 3]),
    ],
    ids=["no match", "matches of other compounds", "a chance match of the guess", "telling matches of the guess"],
)
def test_the_spectrum_that_best_supports_the_guess_leads(references, order):
    spectra = [
        spectrum(0, [77.0386, 105.0335, 145.0260], SODIATED_MZ, "[M+Na]+"),
        spectrum(1, [60.5, 70.5, 105.0335]),
        spectrum(2, [77.0386, 105.0335]),
        spectrum(3, []),
    ]
    assert [each["spectrum_id"] for each in shown(spectra, references)] == order


@pytest.mark.parametrize(
    "better",
    [spectrum(1, [77.0386, 105.0335, 145.0260], SODIATED_MZ, "[M+Na]+"), spectrum(1, [105.0335])],
    ids=["of another ion", "with fewer explained peaks"],
)
def test_a_spectrum_that_is_mostly_unexplained_does_not_lead(better):
    noisy = spectrum(0, [50.5, 55.5, 60.5, 70.5, 77.0386, 105.0335])
    assert [each["spectrum_id"] for each in shown([noisy, better], [])] == [1, 0]


def test_a_good_analog_is_preferred_to_a_poor_match_but_not_to_the_guesss_own():
    def offered(*references):
        (only,) = shown([spectrum(0, [105.0335])], list(references))
        return [(each["similarity"], each["is_weak"]) for each in only["references"]]

    analog, stranger = reference(0, 0.7, kind="analog"), reference(0, 0.06, rank=9)
    assert offered(stranger, analog) == [(0.7, False)]
    assert offered(stranger) == [(0.06, True)]
    assert offered(analog, reference(0, 0.1, rank=1)) == [(0.7, False), (0.1, True)]
    assert offered(analog, reference(0, 0.5, rank=1)) == [(0.5, False), (0.7, False)]


def test_a_spectrum_without_an_adduct_is_explained_as_the_guessed_ion():
    sodiated = ETHYL_BENZOATE | {"adduct": "[M+Na]+"}
    evidence = Evidence([sodiated], [spectrum(0, [145.0260], SODIATED_MZ, None)], [], SODIATED_MZ)
    (only,) = SpectraOfAMolecule(evidence, 0.01).in_full(1)
    assert [found.formula for found in only["explained"]["1"]] == ["C7H6NaO2"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("remove methoxy, add hydroxyl", "remove methoxy, then add hydroxyl"),
        ("remove methyl, remove methyl", "remove methyl, twice"),
        ("replace *C1OC(CO)C(O)C(O)C1O with *C", "replace hexosyl with methyl"),
        ("replace *c1ccc(O)cc1 with *c1ccc(O)cc1O", "replace 4-hydroxyphenyl with a C6H5O2 group"),
        ("replace *CCCCCC with *CCCC(C)C", "replace a C6H13 group with an isomer of it"),
        ("move *OCC", "move ethoxy to another atom"),
        ("add *[N+](=O)[O-], saturate", "add nitro, then reduce a double bond"),
        ("make glycine conjugate", "make the glycine conjugate"),
        ("add my group, long form", "add my group, long form"),
        ("join a part of CCO", "join a part of the seed to a part of a second seed"),
    ],
)
def test_an_edit_is_put_in_words(edit, words):
    assert edit_in_words(edit) == words


def test_a_proposal_and_a_known_structure_are_compared_by_the_evidence_that_both_have():
    proposal = Scored(
        1, "learned proposal", "generated", 9.0, 0.4, {}, {"fragments": 0.8, "fingerprint": -0.1, "mass": 1.0}
    )
    known = Scored(2, "learned", "database", 1.0, 0.2, {}, {"fragments": 0.5, "fingerprint": 0.3, "mass": 1.0})
    expected = "For it: fragments (0.80 against 0.50). For the other: fingerprint (0.30 against \N{MINUS SIGN}0.10)."
    assert expected in reason(proposal, known)
    assert "set the order: 0.4 against 0.2." in reason(proposal, known)


@pytest.mark.parametrize(
    ("scorer", "origin", "score", "adduct", "words"),
    [
        ("learned", "wide", 0.5, "[M+H]+", "only in the wide database"),
        ("learned blend", "wide", 0.5, "[M+H]+", "only in the wide database"),
        ("learned blend", "database", 0.5, "[M+Na]+", "its own reading of the precursor"),
        ("learned", "database", 0.5, "[M+H]+", "its own reading of the precursor"),
        ("learned blend", "database", 3.0, "[M+H]+", "its own reading of the precursor"),
    ],
)
def test_the_scores_of_two_pools_are_not_set_against_each_other(scorer, origin, score, adduct, words):
    first = Scored(1, "learned blend", "library", 1.0, 0.6, {"fragments": 1.0}, adduct="[M+H]+")
    text = reason(first, Scored(2, scorer, origin, score, 0.1, {}, adduct=adduct))
    assert words in text and "set the order: 0.6 against 0.1." in text
    assert "Its score is higher by 0.5" in reason(first, replace(first, rank=2, score=0.5, parts={"fragments": 0.5}))


def test_the_spectra_of_a_page_are_limited_where_molecules_have_most():
    assert [most_for_each(np.array([1, 2, 50]), total) for total in (1, 10, 100)] == [1, 7, 50]


@pytest.fixture(scope="module")
def details(result_of):
    return Details.of_result(result_of(generate=True))


@pytest.fixture(scope="module")
def opened(details):
    ids = details.annotations["molecule_id"].tolist()
    return open_molecules(details, ids, set(ids), {})


def test_every_spectrum_is_offered_with_how_it_was_measured(details, opened):
    measured = pd.read_parquet(details.folder / layout.DETAIL_SPECTRA).set_index(["molecule_id", "spectrum_id"])
    offered = {(name, each["spectrum_id"]): each for name, own in opened.items() for each in own["spectra"]}
    assert sorted(offered) == sorted(measured.index)
    for key, row in measured.dropna(subset=["adduct", "collision_energy_ev"]).iterrows():
        assert offered[key]["adduct"] == row["adduct"]
        assert offered[key]["energies_ev"] == pytest.approx(list(row["collision_energy_ev"]))
        assert offered[key]["precursor_mz"] == pytest.approx(row["precursor_mz"], abs=1e-3)


def test_a_reference_is_the_library_spectrum_and_the_candidate_that_it_says(details, opened, example_tables):
    ranking = pd.read_parquet(details.folder.parent / layout.RANKING).set_index(["molecule_id", "smiles"])
    pairs = [(name, each) for name, own in opened.items() for one in own["spectra"] for each in one["references"]]
    assert {each["kind"] for _, each in pairs} == {"library match", "analog"}
    for name, each in pairs:
        assert each.get("rank") == ranking["rank"].get((name, each["smiles"]))
        row = example_tables.library.iloc[int(each["accession"].split()[-1]) - 1]
        assert all(np.abs(row["ms2_mzs"] - mz).min() < 1e-3 for mz, _ in each["peaks"])


def test_a_well_matched_guess_starts_with_its_own_best_reference(opened):
    matched = [
        own
        for own in opened.values()
        if own["guesses"] and own["guesses"][0]["evidence"].get("library_similarity", 0) > 0.5
    ]
    assert len(matched) > 5
    for own in matched:
        first = own["spectra"][0]["references"][0]
        assert first["rank"] == 1
        assert first["similarity"] >= own["guesses"][0]["evidence"]["library_similarity"] - 1e-3


def test_a_seed_has_the_name_that_the_library_or_the_database_gives_it(details, opened):
    ranking = pd.read_parquet(details.folder.parent / layout.RANKING)
    names = ranking.dropna(subset="name").groupby("smiles")["name"].first()
    proposals = [guess for own in opened.values() for guess in own["guesses"] if guess.get("parent_smiles") in names]
    assert len(proposals) > 3
    assert all(guess["parent_name"] == names[guess["parent_smiles"]] for guess in proposals)


def test_the_best_known_structure_is_shown_behind_leading_proposals():
    origins = ["generated"] * 4 + ["wide", "database"]
    ranking = pd.DataFrame({"molecule_id": "m", "rank": range(1, 7), "smiles": "CCO", "origin": origins})
    shown = _shown_candidates(ranking.reindex(columns=LEADING_COLUMNS), None)
    assert shown["rank"].tolist() == [1, 2, 3, 5]


def test_a_join_has_a_second_seed():
    donors = donors_of(pd.Series(["join a part of CCO", "add methyl", None]))
    assert donors.fillna("").tolist() == ["CCO", "", ""]


def test_spectra_that_a_page_leaves_out_are_counted(details, opened, monkeypatch):
    monkeypatch.setattr(opening, "_MOST_OTHER_SPECTRA", 1)
    for name, brief in open_molecules(details, list(opened), set(), {}).items():
        assert len(brief["spectra"]) <= 1
        assert len(brief["spectra"]) + brief.get("n_spectra_left_out", 0) == len(opened[name]["spectra"])


def test_a_missing_table_is_named(details, tmp_path):
    shutil.copytree(details.folder, tmp_path / layout.DETAILS, ignore=shutil.ignore_patterns(layout.DETAIL_REFERENCES))
    with pytest.raises(InputError, match=layout.DETAIL_REFERENCES):
        open_molecules(Details.of_result(tmp_path), ["007"], set(), {})


def test_a_panels_molecules_open_to_their_spectra_too(result_of):
    details = Details.of_result(result_of(queries=None, solution=None))
    ids = details.annotations["molecule_id"].tolist()
    spectra = [each for own in open_molecules(details, ids, set(), {}).values() for each in own["spectra"]]
    assert len(spectra) >= len(ids) > 0
    assert all("spectrum_id" in each for each in spectra)
