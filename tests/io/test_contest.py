import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casmi_eval.io.contest import read_solution, read_submission, write_challenge_files, write_submission
from casmi_eval.io.files.spreadsheet import read_spreadsheet, write_spreadsheet
from casmi_eval.support.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        'molecule_id,smiles,novelty_class,Usage\n007,"CCO,CCN",1,Public\nNA,C,,Private\n',
        "\ufeffAnswers;;\r\nMolecule ID;SMILES;Novelty class\r\n007;CCO, CCN;1,0\r\n;;\r\nNA;C;n/a\r\n",
    ],
)
def test_solution(write, text):
    solution = read_solution(write("a.csv", text))
    assert solution.to_dict("list") == {
        "molecule_id": ["007", "NA"],
        "smiles": ["CCO,CCN", "C"],
        "novelty_class": [1, None],
    }
    assert solution["novelty_class"].dtype == "Int64"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (b"a,C,1\na,N,1\n", "line 3: molecule_id 'a' is repeated from line 2"),
        (b",C,1\n", "line 2: molecule_id is empty"),
        (b"a,,1\n", "line 2: 'a' has no answer"),
        (b"a,C,4\n", "line 2: novelty_class is '4'"),
        (b"a,C,N,1\n", "line 2: more fields than the header"),
        (b"caf\xe9,C,1\n", "line 2: .* is not UTF-8"),
        (b"", "has no rows"),
    ],
)
def test_bad_solution(write, rows, message):
    with pytest.raises(InputError, match=message):
        read_solution(write("a.csv", b"molecule_id,smiles,novelty_class\n" + rows))


@pytest.mark.parametrize(
    "text",
    ["molecule_id,smiles\na,C;N\n\na,\n", 'MOLECULE_ID;Smiles\na;"C;N"\n;\na;\n', "molecule_id,smiles;\na,C;N\n\na\n"],
)
def test_a_submission_is_read_without_the_contests_rules(write, text):
    rows = {"molecule_id": ["a", "a"], "smiles": ["C;N", ""], "line": [2, 4]}
    assert read_submission(write("a.csv", text)).to_dict("list") == rows


IDS = st.sampled_from(["007", "NA", "=1+1", "# 1", "molecule_id"]) | st.text('a,;"\n\u03b2', max_size=4).map(
    "<{}>".format
)


@given(st.dictionaries(IDS, st.lists(st.sampled_from(["C/C=C\\C", "C#N"]), max_size=3), min_size=1))
def test_a_written_submission_reads_back(write, guesses):
    path = write("a.csv", "")
    write_submission(guesses, path)
    read = read_submission(path)
    assert dict(zip(read["molecule_id"], read["smiles"], strict=True)) == {k: ";".join(v) for k, v in guesses.items()}


def test_challenge_files_stay_in_their_folder(tmp_path):
    ranking = pd.DataFrame({"molecule_id": ["a", "a", "/../../b"], "rank": [2, 1, 1], "smiles": ["C", "N", "O"]})
    write_challenge_files(ranking, tmp_path / "out", "../me", 2)
    written = {path.relative_to(tmp_path).as_posix(): path.read_text() for path in tmp_path.rglob("*.txt")}
    assert written == {"out/.._me-2-a.txt": "N\t2\nC\t1\n", "out/.._me-2-_.._.._b.txt": "O\t1\n"}
    write_challenge_files(ranking.assign(molecule_id=["a/", "a_", "b"]), tmp_path / "shared", "me", 2)
    assert len(list((tmp_path / "shared").iterdir())) == 3


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame({"id": ["=1+1", "@a", " -2", "007"], "change": [-1, 2, 3, 4]})
    write_spreadsheet(frame, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "id,change\n'=1+1,-1\n'@a,2\n' -2,3\n007,4\n"


@given(
    st.lists(st.sampled_from(["007", "NA"]) | st.text("'=-+@ \t\r\n\";,a1", min_size=1), min_size=1), st.floats(-9, 9)
)
def test_a_spreadsheet_reads_back_exactly(write, texts, number):
    frame = pd.DataFrame({"=id": [*texts, None], "value": number})
    path = write("a.csv", "")
    write_spreadsheet(frame, path)
    pd.testing.assert_frame_equal(read_spreadsheet(path, ["=id"]), frame, check_exact=True)
