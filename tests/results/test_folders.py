import json

import pytest
from made_up_results import HOSTILE, molecules, write_folder

from casmi_eval.comparison.versions import what_moved
from casmi_eval.results.folders import archive_version, load_result, previous_version
from casmi_eval.support.errors import InputError


def rerun(folder, ranks, **changes):
    return archive_version(write_folder(folder, molecules(ranks), **changes), folder)


def test_ids_survive_and_are_no_formulas(tmp_path):
    write_folder(tmp_path, molecules([1, 3, None, 1, 30, 2], molecule_id=HOSTILE))
    table = load_result(tmp_path).molecules
    assert list(table["molecule_id"]) == HOSTILE
    assert list(table["reciprocal_rank"]) == [1, 1 / 3, 0, 1, 0, 0.5]
    assert "\n'=1+1,class2,40,,0.0," in (tmp_path / "molecules.csv").read_text()


@pytest.mark.parametrize("name", ["run.json", "metrics.json"])
def test_a_newer_format_is_refused(tmp_path, name):
    write_folder(tmp_path, molecules([1]))
    (tmp_path / name).write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match=f"{name} has format version 2.*Upgrade"):
        load_result(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("reciprocal_rank", "rr", "no column reciprocal_rank"),
        ("m1,", "m0,", "row 2"),
        (",0.5,", ",,", "row 2"),
        (",40,2,", ",40,two,", "text or a fraction"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, old, new, message):
    path = write_folder(tmp_path, molecules([1, 2])) / "molecules.csv"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_result(tmp_path)


def test_a_table_that_lost_its_misses_is_refused(tmp_path):
    path = write_folder(tmp_path, molecules([1, None])) / "molecules.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:2]))
    with pytest.raises(InputError, match="has 1 molecules, but metrics"):
        load_result(tmp_path)


def test_an_outdir_points_to_its_methods(tmp_path):
    write_folder(tmp_path / "default", molecules([1]))
    with pytest.raises(InputError, match=r"such as .*default"):
        load_result(tmp_path)


def test_only_a_change_makes_a_version(tmp_path):
    first = rerun(tmp_path, [1, 2])
    assert rerun(tmp_path, [1, 2]) == first
    assert previous_version(tmp_path) is what_moved(tmp_path) is None
    second = rerun(tmp_path, [1, 1])
    third = rerun(tmp_path, [1, 2])
    assert len({first, second, third}) == 3
    assert previous_version(tmp_path) == second
    assert list(load_result(second).molecules["rank"]) == [1, 1]
    assert not (second / "ranking.parquet").exists()


def test_what_moved_names_the_change_and_its_cause(tmp_path):
    rerun(tmp_path, [1, 2])
    rerun(tmp_path, [1, 1], config={"threshold": 0.7, "search": {"similarity": "entropy"}}, code={"rank": "2"})
    text = what_moved(tmp_path)
    for part in ("0.750 -> 1.000", "1 improved, 0 worsened, 1 unchanged", "threshold 0.5 -> 0.7", "code changed: rank"):
        assert part in text


def test_what_moved_without_answers(tmp_path):
    rerun(tmp_path, [1, 2, 2])  # Its molecules.csv stays behind, and must not be taken for the later runs'.
    rerun(tmp_path, [1, 1, 2], answers=False)
    archive_version(write_folder(tmp_path, molecules([2, 2, 2], route="class1"), answers=False), tmp_path)
    assert "2 of 3 first guesses and 3 routes changed" in what_moved(tmp_path)


def test_what_moved_after_the_queries_changed(tmp_path):
    rerun(tmp_path, [1, 2])
    archive_version(write_folder(tmp_path, molecules([1], molecule_id=["other"])), tmp_path)
    assert "no molecule in common" in what_moved(tmp_path)
