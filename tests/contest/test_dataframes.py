"""`casmi_eval.score` and `casmi_eval.diff` on a caller's own objects."""

import numpy as np
import pandas as pd
import pytest
from made_up_results import CAFFEINE, molecules, write_folder
from rdkit import Chem

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
ETHER, ETHANOL = Chem.MolFromSmiles("COC"), Chem.MolFromSmiles("OCC")


def table(*cells):
    return pd.DataFrame([(f"m{number}", cell) for number, cell in enumerate(cells)], columns=["molecule_id", "smiles"])


@pytest.mark.parametrize(
    "guesses",
    [["COC", "OCC"], ("COC", " ", "OCC"), np.array(["COC", "OCC"]), [ETHER, ETHANOL], ["COC", Chem.AddHs(ETHANOL)]],
)
@pytest.mark.parametrize("answers", ["CCO", ETHANOL, ["CCN", "CCO"], {"CCN", "CCO"}, (ETHANOL,)])
def test_lists_and_mols(guesses, answers):
    submission = table(guesses)
    assert casmi_eval.score(submission, table(answers)).ranks == {"m0": 2}
    assert submission["smiles"][0] is guesses


def test_one_mol_and_a_list_column_from_parquet(tmp_path):
    assert casmi_eval.score(table(ETHANOL), table("CCO")).mrr == 1
    table(["COC", "OCC"]).to_parquet(tmp_path / "a.parquet")
    for options in ({}, {"dtype_backend": "pyarrow"}):
        assert casmi_eval.score(pd.read_parquet(tmp_path / "a.parquet", **options), table("CCO")).mrr == 0.5


@pytest.mark.parametrize("failed", [None, np.nan, Chem.Mol()])
def test_a_structure_that_failed_to_parse_keeps_its_rank(failed):
    with pytest.warns(UserWarning, match="1 of 2 guesses are unparseable"):
        assert casmi_eval.score(table([failed, ETHANOL]), table("CCO")).ranks == {"m0": 2}


@pytest.mark.parametrize(
    ("submission", "message"),
    [
        (table({"C", "N"}), "row 1: smiles holds a set"),
        (table({"C": 0.9}), "holds a dict"),
        (table([("C", 0.9)]), "holds a tuple"),
        (table(object()), "holds a object"),
        (table([]), "no guess"),
        (table(None), "no guess"),
        (table(["C"] * 26), "26 guesses"),
        (table("C")[["molecule_id", "smiles", "smiles"]], "2 columns named 'smiles'"),
        ({"m0": ["C"]}, "is a dict"),
    ],
)
def test_what_is_no_submission(submission, message):
    with pytest.raises(InputError, match=message):
        casmi_eval.score(submission, table("CCO"))


def test_a_few_unparseable_guesses_raise_no_warning():
    assert casmi_eval.score(table(["C"] * 24 + ["C1CC"]), table("C")).warnings == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["['CCO', 'CCN']"], "1 of 1 guesses"),
        ([["C", "c1cccc1"] * 12] * 20, "of 200 sampled guesses"),
        ([["C"] * 25, "C,N,O"], "1 of 2 first guesses"),
    ],
)
def test_many_unparseable_guesses_raise_a_warning(rows, message):
    with pytest.warns(UserWarning, match=f"{message} are unparseable"):
        casmi_eval.score(table(*rows), table(*["C"] * len(rows)))


def test_unmatched_ids_raise_a_warning_at_the_callers_line():
    with pytest.warns(UserWarning) as caught:
        casmi_eval.score(table("C").assign(molecule_id="M0"), table("C"))
    assert [str(one.message) for one in caught] == [
        "1 left out, scoring 0: 'm0'",
        "1 not in the solution, ignored: 'M0'",
    ]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("common", [False, True])
def test_diff_warns_as_score_does(common):
    with pytest.warns(UserWarning, match="the new submission: 1 of 1 guesses are unparseable"):
        casmi_eval.diff(table("C"), table("methane"), solution=table("C"), common=common)


def test_the_commands_warn_on_standard_error(tmp_path, capsys):
    named, right = str(tmp_path / "named.csv"), str(tmp_path / "right.csv")
    table("methane").to_csv(named, index=False)
    table("C").to_csv(right, index=False)
    for words in (["score", named, right], ["diff", named, right, "--solution", right]):
        assert main([*words, "--json"]) == 0
        assert "1 of 1 guesses are unparseable" in capsys.readouterr().err
    assert main(["diff", named, right, "--solution", right]) == 0
    assert "1 of 1 guesses are unparseable" in capsys.readouterr().out


@pytest.mark.parametrize("classes", [[1, 2], [1.0, np.nan], ["1", "2"], ["class 1", None]])
def test_diff_of_dataframes(classes):
    solution = table(ETHANOL, "C").assign(novelty_class=classes)
    summary = casmi_eval.diff(table([ETHER, ETHANOL], "C"), table("CCO", "C"), solution=solution).summary
    assert (summary["old"], summary["new"], summary["delta"]) == ("the old submission", "the new submission", 0.25)
    assert "1" in [row["level"] for row in summary["slices"]]


def test_diff_of_folders_with_a_dataframe_of_answers(tmp_path):
    old, new = (write_folder(tmp_path / name, molecules([rank])) for name, rank in (("old", 2), ("new", 1)))
    assert casmi_eval.diff(old, new, solution=table(CAFFEINE)).summary["delta"] == 0.5
    assert casmi_eval.diff(old, new, solution=table("OC(=O)c1ccccc1O")).summary["delta"] == -1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "the cut-off k is 0"),
        ({"k": -1}, "the cut-off k is -1"),
        ({"k": "5"}, "the cut-off k is '5'"),
        ({"identity": ""}, "identity rule '' is unknown"),
        ({"solution": ""}, "empty path"),
        ({"solution": table()}, "no rows"),
        ({"new": ""}, "empty path"),
    ],
)
def test_an_empty_argument_is_not_the_default(tmp_path, options, message):
    folder = write_folder(tmp_path / "default", molecules([1]))
    with pytest.raises(InputError, match=message):
        casmi_eval.diff(folder, **{"new": table(CAFFEINE), **options})


def test_what_diff_cannot_do(tmp_path):
    folder = write_folder(tmp_path / "default", molecules([1]))
    with pytest.raises(InputError, match="for submission files"):
        casmi_eval.diff(folder, folder, k=0)
    with pytest.raises(InputError, match="no previous version"):
        casmi_eval.diff(table("C"), solution=table("C"))
