import json
from pathlib import Path

import pandas as pd
import pytest

from casmi_eval.contest.ranked_guesses import read_entry, read_ranked
from casmi_eval.contest.scorer import load_answers, score_runs
from casmi_eval.io.writers.mztab import Study, write_mztab
from casmi_eval.support.errors import InputError

DATA = Path(__file__).parents[1] / "data" / "rankings"
CASES = json.loads((DATA / "expected.json").read_text())


@pytest.mark.parametrize("read", [read_ranked, read_entry])
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "ranks" in case])
def test_each_case_gets_its_ranks(name, read):
    answers = load_answers(DATA / CASES[name]["solution"])
    [score] = score_runs([read(DATA / name, 25, "ranking")], answers, k=25, identity="contest")
    assert (score.ranks, score.mrr) == (CASES[name]["ranks"], CASES[name]["mrr"])


@pytest.mark.parametrize("read", [read_ranked, read_entry])
def test_an_empty_first_score_is_named(read):
    with pytest.raises(InputError, match="line 2: the score is empty"):
        read(DATA / "first_score_empty.csv", 25, "ranking")


@pytest.mark.parametrize(
    ("text", "guesses"),
    [
        ("molecule_id,smiles_10,smiles_2,smiles_1\na,O,N,C\n", ["C", "N", "O"]),
        ("molecule_id,SMILES,SMILES.1,SMILES.2,SMILES.3\na,C,,O,N/A\n", ["C", "?", "O"]),
        ('molecule_id,smiles,inchi\na,,"InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3"\n', ["CCO"]),
        ('molecule_id,InChI,score\na,"InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3",1\n', ["CCO"]),
    ],
)
def test_a_file_and_its_dataframe_give_the_same_guesses(tmp_path, text, guesses):
    (path := tmp_path / "a.csv").write_text(text)
    for source in (path, pd.read_csv(path)):
        assert read_ranked(source, 25, "ranking").guesses == {"a": guesses}


def test_a_cxsmiles_is_one_guess(tmp_path):
    (path := tmp_path / "a.csv").write_text('molecule_id,smiles\na,"CCO |$;;R$|;C[C@H](N)O |&1:1,2|"\n')
    assert read_ranked(path, 25, "ranking").guesses == {"a": ["CCO", "C[C@H](N)O"]}


def test_an_entry_with_a_row_for_each_molecule_is_a_submission(tmp_path):
    (path := tmp_path / "a.csv").write_text("molecule_id,smiles,score\na,C,0.5\nb,N,\n")
    assert read_entry(path, 25, "submission").guesses == {"a": ["C"], "b": ["N"]}


def test_our_own_mztab_is_read_by_molecule_id(tmp_path):
    known = {"molecule_id": ["NA", "b"], "smiles": ["CCO", None], "feature_id": ["1", "2"], "precursor_mz": 47.05}
    known |= {"adduct": "[M+H]+", "polarity": "positive", "origin": "database", "database_id": "x"}
    unknown = ("formula", "name", "confidence", "q_value", "no_guess_reason", "retention_time_s")
    unknown += ("reference_kind", "reference_smiles", "top5_confidence")
    study = Study("s", "file:///a", "file:///b", {"NA": [0], "b": [1]}, set())
    write_mztab(pd.DataFrame(known | dict.fromkeys(unknown)), study, tmp_path / "a.mztab")
    assert read_ranked(tmp_path / "a.mztab", 25, "ranking").guesses == {"NA": ["CCO"]}
