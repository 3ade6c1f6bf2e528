import pytest

from casmi_eval.contest.checker import check_submission

HEADER = "molecule_id,smiles\n"


@pytest.fixture
def check(tmp_path):
    queries = tmp_path / "queries.mgf"
    spectrum = "BEGIN IONS\nMOLECULE_ID={}\nPEPMASS=195.088\nCHARGE=1+\n138.066 100\nEND IONS\n"
    queries.write_text("".join(spectrum.format(name) for name in ("007", "NA", "é")), encoding="utf-8")

    def run(text, encoding="utf-8", **options):
        (tmp_path / "submission.csv").write_bytes(text.encode(encoding))
        return check_submission(tmp_path / "submission.csv", queries, group_by="molecule_id", **options)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_clean_file(check, encoding):
    found = check((HEADER + "007,C;N\nNA,C\né,C\n").replace("\n", "\r\n"), encoding)
    assert (found.rejections, found.warnings, found.wasted, found.n_unused_slots) == ([], [], [], 71)


def test_missing_and_unknown_molecules_are_accepted_with_a_warning(check):
    found = check(HEADER + "7,C\nNA,C\né,C\n")
    assert not found.rejections
    assert found.warnings == ["1 left out, scoring 0: '007'", "1 not among the queries: '7'"]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "submission.csv"),
        (HEADER, "utf-8", "no rows"),
        ("id,guess\n007,C\n", "utf-8", "molecule_id"),
        (HEADER + "007,C\n007,N\n", "utf-8", "line 3: molecule_id '007' is repeated"),
        (HEADER + "007,\n", "utf-8", "no guess"),
        (HEADER + "007," + "C;" * 26, "utf-8", "26 guesses"),
        # Files that `score` reads, but a plain CSV reader does not.
        ('molecule_id;smiles\n007;"C;N"\n', "utf-8", "read as plain CSV"),
        ("molecule_id,SMILES\n007,C\n", "utf-8", "not 'smiles'"),
        (HEADER + "007,C\n", "utf-16", "UTF-8"),
        ("molecule_id,smiles,note\n007,C,é\n", "cp1252", "not a plain CSV"),
        (HEADER + "007,C\n,\n", "utf-8", "null"),
        (HEADER + "007,None\n", "utf-8", "null"),
        (HEADER + "007 ,C\n", "utf-8", "'007 '"),
    ],
)
def test_rejected(check, text, encoding, message):
    [rejection] = check(text, encoding).rejections
    assert message in rejection


def test_wasted_slots(check):
    row = "007,CC(=O)CC(C)=O;C1CC;CC(O)=CC(C)=O;*C;C1CC;CC(=O)CC(C)=O;CCO;" + "C" * 6000
    assert [(slot.rank, slot.cause) for slot in check(HEADER + row).wasted] == [
        (2, "unparseable"),
        (3, "same structure as guess 1"),
        (4, "has no InChI"),
        (5, "unparseable"),
        (6, "same structure as guess 1"),
        (8, "longer than 5000 characters"),
    ]
    assert 3 not in [slot.rank for slot in check(HEADER + row, identity="inchikey14").wasted]


def test_a_row_that_takes_too_long_is_named_and_the_rest_are_examined(check):
    tautomers = ";".join("CC(=O)" * n + "C=C(O)" + "CC(=O)" * (200 - n) + "N" for n in range(1, 26))
    found = check(f"{HEADER}007,{tautomers}\nNA,C;C\né,C\n", seconds_per_row=1)
    assert found.warnings == ["1 not examined for wasted slots, after 1 s each: '007'"]
    assert [slot.molecule_id for slot in found.wasted] == ["NA"]
