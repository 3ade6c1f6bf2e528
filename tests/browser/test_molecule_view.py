from itertools import combinations

import made_up_results as made_up
import pandas as pd
import pytest
from made_up_results import CAFFEINE, HOSTILE, SALICYLIC_ACID

from casmi_eval.cli.main import main
from casmi_eval.io.files.spreadsheet import read_spreadsheet
from casmi_eval.report.drawing import depictions
from casmi_eval.report.molecule.view import drawn_structures, view_fields
from casmi_eval.report.render import write_page

BRIDGED = {
    "morphine": "CN1CCC23C4Oc5c(O)ccc(CC1C2C=CC4O)c35",
    "cocaine": "CN1C2CCC1C(C(=O)OC)C(C2)OC(=O)c1ccccc1",
    "camphor": "CC1(C)C2CCC1(C)C(=O)C2",
    "artemisinin": "CC1CCC2C(C)C(=O)OC3OC4(C)CCC1C32OO4",
    "gibberellic acid": "C=C1CC23CC1(O)CCC2C12C=CC(O)C(C)(C(=O)O1)C2C3C(=O)O",
    "paeoniflorin": "CC12CC3(O)OC(O1)C1(COC(=O)c4ccccc4)C3CC21OC1OC(CO)C(O)C(O)C1O",
}
THEOBROMINE = "Cn1cnc2c1c(=O)[nH]c(=O)n2C"
BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"


@pytest.fixture
def view(visit, tmp_path):
    """Opens the page of a molecule that has these columns, and opens to `opened`."""

    def open_view(opened, **columns):
        row = {"molecule_id": "m", **columns}
        row |= view_fields(opened, row)
        data = {"rows": [row], "drawings": depictions(drawn_structures(row)), "tolerance_da": 0.01}
        write_page(tmp_path / "a.html", "molecule.html", molecule_id="m", run=made_up.run(), findings={}, data=data)
        return visit(tmp_path / "a.html")

    return open_view


def guesses(*structures):
    return [{"smiles": smiles, "rank": rank} for rank, smiles in enumerate(structures, 1)]


def spectrum(spectrum_id, references=(), **changes):
    peaks = [[110.071, 0.2], [138.066, 1.0]]
    facts = {"adduct": "[M+H]+", "polarity": 1, "precursor_mz": 195.0877, "energies_ev": [20, 40.25], "peaks": peaks}
    return {"spectrum_id": spectrum_id, "references": list(references), **facts, **changes}


def reference(smiles, similarity, kind="library match", **facts):
    return {"smiles": smiles, "similarity": similarity, "kind": kind, "peaks": [[138.066, 1.0]], **facts}


def drawn(page):
    return [each.get_attribute("aria-label") for each in page.locator("svg.structure:visible").all()]


def overlapping(boxes):
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]
    ]


def test_each_spectrum_is_captioned_and_each_reference_says_whose_it_is(view):
    references = [
        reference(CAFFEINE, 0.9, rank=1, name="caffeine", accession=HOSTILE[1]),
        reference(THEOBROMINE, 0.7, "analog", name="theobromine", accession="MB2", precursor_mz=181.072),
        reference(SALICYLIC_ACID, 0.06, rank=9, accession="MB3", is_weak=True),
    ]
    negative = spectrum("s2", adduct=None, polarity=-1, precursor_mz=193.0731, energies_ev=None)
    page = view({"guesses": guesses(CAFFEINE), "spectra": [spectrum(HOSTILE[0], references), negative]})
    up, down = page.locator(".caption").all_text_contents()
    assert up.endswith(f"Spectrum {HOSTILE[0]} · [M+H]+ · m/z 195.0877 · 20, 40.3 eV")
    assert down.endswith(f"caffeine · accession {HOSTILE[1]}")
    assert drawn(page) == [CAFFEINE]
    menu = page.get_by_label("Reference spectrum")
    owners = [
        "guess 1 (similarity 0.90)",
        "an analog (similarity 0.70)",
        "another candidate, at rank 9 (similarity 0.06)",
    ]
    assert menu.locator("option").all_text_contents() == owners
    menu.select_option(index=2)
    assert "may be chance" in page.inner_text(".molecule") and drawn(page) == [CAFFEINE, SALICYLIC_ACID]
    page.get_by_role("button", name="s2").press("Enter")
    assert page.inner_text(".caption") == "Spectrum s2 · negative, no stated adduct · m/z 193.0731 · energy unknown"
    assert page.locator(".spectrum .line").count() == 2


@pytest.mark.parametrize(("rank", "category"), [(1, "correct"), (2, "outranked_by_isomer"), (None, "not_in_database")])
def test_only_a_right_first_guess_is_green_and_the_answer_is_drawn_once(view, rank, category):
    ketone, enol = "CC(=O)Cc1ccccc1", "CC(O)=Cc1ccccc1"
    ranked = guesses(*{1: (enol, CAFFEINE), 2: (CAFFEINE, enol), None: (CAFFEINE,)}[rank])
    answer = {"answer": ranked[rank - 1]} if rank else {}
    page = view({"guesses": ranked, **answer}, rank=rank, category=category, answer_smiles=ketone)
    assert page.locator(".notice.good").count() == page.locator(".card.right").count() == (rank == 1)
    assert sorted(drawn(page)) == sorted([CAFFEINE, enol if rank else ketone])
    assert ("tautomer" if rank else "in no source") in page.inner_text(".outcome")
    assert "spectr" not in page.inner_text(".molecule")


def test_a_match_of_two_peaks_may_be_chance_however_similar(view):
    peaks = [[83.06, 0.1], [110.071, 0.2], [138.066, 1.0]]
    shifted = [[mz - 14.0157, intensity] for mz, intensity in peaks]
    analogs = [reference(THEOBROMINE, 0.9, "analog", peaks=own, precursor_mz=181.072) for own in (shifted[1:], shifted)]
    page = view({"guesses": guesses(CAFFEINE), "spectra": [spectrum("s1", analogs, peaks=peaks)]})
    assert page.inner_text(".weak") == "This match rests on 2 peaks, so it may be chance."
    page.get_by_label("Reference spectrum").select_option(index=1)
    assert page.locator(".weak").count() == 0


def test_a_wrong_first_guess_is_shaded_where_it_differs_from_the_answer(view):
    columns = {"answer_smiles": THEOBROMINE, "answer_formula": "C7H8N4O2", "category": "not_in_database"}
    page = view({"guesses": guesses(CAFFEINE, SALICYLIC_ACID)}, **columns)
    assert page.locator(".card").first.locator(".marked").count() == 1  # its further methyl
    assert "C7H8N4O2" in page.text_content(".card.answer")


def test_a_card_raises_a_charge_and_gives_zero_no_sign(view):
    cation = {"smiles": "C[N+](C)(C)C", "rank": 1, "formula": "C4H12N+", "evidence": {"mass_error_ppm": -0.01}}
    page = view({"guesses": [cation]})
    assert (page.locator(".card sub").all_text_contents(), page.inner_text(".card sup")) == (["4", "12"], "+")
    assert page.inner_text(".evidence .n") == "0.0"


def test_a_proposal_names_its_edit_and_seed(view):
    made = {"origin": "generated", "edit": "add methyl", "parent_smiles": THEOBROMINE, "parent_name": "theobromine"}
    proposal, known = guesses(CAFFEINE, SALICYLIC_ACID)
    seeds_own = spectrum("s1", [reference(THEOBROMINE, 0.7, "analog")])
    page = view({"guesses": [proposal | made, known | {"origin": "wide"}], "spectra": [seeds_own]})
    assert page.inner_text(".parent").startswith("Edit add methyl\nSeed theobromine")
    assert "the seed of guess 1 (similarity 0.70)" in page.inner_text(".evidence-card")
    assert "wide database only" in page.inner_text(".structures")


def test_labels_of_crowded_peaks_do_not_overlap(view):
    peaks = [[100 + 1.7 * place, 0.1 + 0.9 * (place * 7 % 11) / 10] for place in range(64)]
    explained = {"1": [[place, "C21H30Cl2N3NaO12", 0, "", 0, ""] for place in range(64)]}
    match = reference(CAFFEINE, 0.9, peaks=peaks)
    crowded = spectrum("s1", [match], peaks=peaks, explained=explained, tolerance=[10, 0.001, 0.01])
    page = view({"guesses": guesses(CAFFEINE), "spectra": [crowded]})
    for plot in (".mirror", ".spectrum"):
        assert page.locator(f"{plot} .label").count() >= 3
        assert not overlapping(page.locator(f"{plot} text").evaluate_all(BOXES))


def test_bridged_rings_leave_room_between_their_atoms(view):
    page = view({"guesses": guesses(*BRIDGED.values())})
    for name, smiles in BRIDGED.items():
        points = [complex(atom["x"], atom["y"]) for atom in page.evaluate("smiles => graphOf(smiles).atoms", smiles)]
        assert min(abs(a - b) for a, b in combinations(points, 2)) > 8, name  # A bond is 15 long.


def test_runs_side_by_side_draw_each_structure_once_and_unfold_their_evidence(view):
    page = view({"guesses": guesses(CAFFEINE, SALICYLIC_ACID)})
    wrong = {"answer_smiles": CAFFEINE, "top_smiles": SALICYLIC_ACID, "rank": 3, "route": "class2"}
    right = wrong | {"top_smiles": CAFFEINE, "rank": 1, "route": "class1", "spectra": [spectrum("s1")]}
    runs = [{"title": title, "row": row} for title, row in (("Old", wrong), ("New", right), ("Other", wrong))]
    page.evaluate("runs => document.getElementById('molecule').replaceChildren(openRuns(runs))", runs)
    assert drawn(page) == [CAFFEINE, SALICYLIC_ACID]
    _, old, new, other = page.locator(".structures > .card").all_inner_texts()
    assert "at rank 3" in old and "candidate ranking" in old and "as in Old" in other
    assert "Correct" in new and "library matching" in new
    page.click("text=The evidence in New")
    assert page.inner_text(".caption").startswith("Spectrum s1")


def test_a_run_without_answers_is_not_said_to_have_missed(view):
    page = view({"guesses": guesses(CAFFEINE)})
    runs = [
        {"title": "Old", "row": {"top_smiles": CAFFEINE, "rank": 2}},
        {"title": "New", "row": {"top_smiles": CAFFEINE}},
    ]
    page.evaluate("runs => document.getElementById('molecule').replaceChildren(openRuns(runs))", runs)
    assert ["The answer" in card for card in page.locator(".card").all_inner_texts()] == [True, False]


def test_some_of_the_spectra_do_not_pass_for_all_that_were_measured(view):
    page = view({"guesses": guesses(CAFFEINE), "spectra": [spectrum("s1")], "n_spectra_left_out": 1}, adduct="[M+Na]+")
    assert "Shown here as [M+H]+" in page.inner_text(".facts")


def test_show_has_all_that_the_row_has(visit, result_of, tmp_path):
    annotations, molecules = (
        read_spreadsheet(result_of() / name, ["molecule_id"]).set_index("molecule_id")
        for name in ("annotations.csv", "molecules.csv")
    )
    molecule_id = molecules.index[molecules["rank"] == 2][0]
    row = pd.concat([annotations.loc[molecule_id], molecules.loc[molecule_id]]).dropna()
    assert main(["show", str(result_of()), molecule_id, "--html", str(tmp_path / "a.html")]) == 0
    page = visit(tmp_path / "a.html")
    page.set_viewport_size({"width": 380, "height": 800})
    assert set(row.index) <= set(page.locator(".every-column dt").all_text_contents())
    assert page.inner_text(".outcome").startswith(f"The answer is at rank 2 ({row['category'].replace('_', ' ')})")
    assert f"Pool {row['pool_size']}" in page.inner_text(".facts")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
