"""Results with several fits, in diffs, leaderboards and the commands."""

import json

import pandas as pd
import pytest
from made_up_results import molecules, write_folder

import casmi_eval
from casmi_eval.cli.main import main
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.results.fits import fit_outcomes, joined_fits, write_fits
from casmi_eval.results.folders import archive_version, load_result
from casmi_eval.support.errors import InputError

STEADY = [1, 2, 3, None] * 10


def repeated(folder, fits, first_seed=0, **run):
    tables = [molecules(ranks) for ranks in fits]
    write_folder(folder, tables[0], seed=first_seed, **run)
    outcomes = [fit_outcomes(table, seed) for seed, table in enumerate(tables, first_seed)]
    write_fits(joined_fits(outcomes), folder / "fits.parquet")
    return folder


def apart(folder, fits, first_seed=0):
    return [
        write_folder(folder / str(seed), molecules(ranks), seed=seed, fit=f"{folder.name}{seed}")
        for seed, ranks in enumerate(fits, first_seed)
    ]


def test_a_lucky_first_fit_is_no_gain(tmp_path):
    lucky, old = [1] * 40, repeated(tmp_path / "old", [STEADY] * 3, first_seed=5)
    assert casmi_eval.diff(old, write_folder(tmp_path / "one", molecules(lucky))).summary["verdict"] == "better"
    summary = casmi_eval.diff(old, repeated(tmp_path / "new", [lucky, STEADY, STEADY[::-1]])).summary
    assert summary["verdict"] == "not distinguishable"
    assert summary["fits"]["new"]["mrrs"] == pytest.approx([1, 11 / 24, 11 / 24])
    assert summary["new_scores"]["mrr"] - summary["old_scores"]["mrr"] == pytest.approx(summary["delta"])
    assert summary["delta_from_recall"] + summary["delta_from_ranking"] == pytest.approx(summary["delta"])
    assert "mean MRR 0.639 over 3 fits" in format_diff(summary)


def test_a_molecule_moves_reliably_only_if_the_fits_agree(tmp_path):
    old = repeated(tmp_path / "old", [[3, 1, 1, 2], [2, 1, 3, 2]])
    new = repeated(tmp_path / "new", [[1, 2, 1, 2], [1, None, 2, 2]], first_seed=7)
    diff = casmi_eval.diff(old, new)
    assert [diff.summary[key] for key in ("reliably_improved", "reliably_worsened", "close_calls")] == [1, 1, 1]
    rows = diff.molecules.set_index("molecule_id")
    assert rows.index[rows["close_call"]].tolist() == ["m2"] and rows.loc["m1", "new_ranks_by_fit"] == "2, none"


def test_every_fit_is_cut_at_the_smaller_cutoff_and_matched_by_id(tmp_path):
    new = repeated(tmp_path / "new", [[1, 1], [4, 2]])
    write_fits(pd.read_parquet(new / "fits.parquet")[::-1], new / "fits.parquet")
    diff = casmi_eval.diff(write_folder(tmp_path / "old", molecules([1, 1], k=3), k=3), new)
    assert diff.molecules.set_index("molecule_id")["delta"].to_dict() == {"m0": -0.5, "m1": -0.25}


def test_folders_with_one_name_are_what_repeats_gives(tmp_path, capsys):
    olds, news = [STEADY, STEADY[1:] + STEADY[:1]], [[1] * 30 + STEADY[:10], [1] * 28 + STEADY[:12]]
    whole = casmi_eval.diff(repeated(tmp_path / "a", olds), repeated(tmp_path / "b", news)).summary
    old, new = apart(tmp_path / "old", olds), apart(tmp_path / "new", news)
    named = [f"old={old[0]}", f"new={new[0]}", f"old={old[1]}", f"new={new[1]}"]
    assert main(["diff", *named, "--json"]) == 0
    for summary in (json.loads(capsys.readouterr().out), casmi_eval.diff(old, new).summary):
        assert all(summary[key] == whole[key] for key in ("delta", "delta_interval", "p_value", "fits"))
    outputs = ["--csv", str(tmp_path / "runs.csv"), "--html", str(tmp_path / "board.html")]
    for _ in range(2):  # Its own files are replaced.
        assert main(["compare", *named, "--json", *outputs]) == 0
        board = json.loads(capsys.readouterr().out)
    assert [(run["name"], run["fits"]["n"]) for run in board["runs"]] == [("new", 2), ("old", 2)]
    assert board["runs"][0]["mrr"] == pytest.approx(whole["new_scores"]["mrr"])
    assert board["pairs"][0]["p_value"] == pytest.approx(whole["p_value"])


def test_submission_files_can_be_repeats(tmp_path):
    folders = apart(tmp_path, [[1] * 40, [1, None] * 20, [None] * 40])
    summary = casmi_eval.diff(folders[2], [folder / "submission.csv" for folder in folders[:2]]).summary
    assert summary["fits"]["new"]["mrrs"] == [1, 0.5] and summary["fits"]["old"] is None


def test_a_fit_that_is_given_twice_counts_once(tmp_path):
    both = repeated(tmp_path / "both", [STEADY, STEADY[::-1]], fit="a")
    (second,) = apart(tmp_path / "again", [STEADY[::-1]], first_seed=1)
    summary = casmi_eval.diff(write_folder(tmp_path / "old", molecules(STEADY)), [both, second]).summary
    assert summary["fits"]["new"]["n"] == 2 and any("Only 2 of the 3 fits" in note for note in summary["notes"])


def test_repeats_that_are_not_of_one_method_are_told_of_or_refused(tmp_path, capsys):
    old, first = apart(tmp_path, [STEADY, STEADY[::-1]])
    other = write_folder(tmp_path / "other", molecules(STEADY), config={"threshold": 0.9})
    assert any("more than its seed" in note for note in casmi_eval.diff(old, [first, other]).summary["notes"])
    faults = {
        "different queries": write_folder(tmp_path / "fewer", molecules(STEADY[:8])),
        "different cut-offs": write_folder(tmp_path / "cut", molecules(STEADY), k=5),
        "without answers": write_folder(tmp_path / "blind", molecules(STEADY), answers=False),
        "given 2 times": first,
    }
    for message, folder in faults.items():
        with pytest.raises(InputError, match=message):
            casmi_eval.diff(old, [first, folder])
    assert main(["diff", str(old), str(first), str(other)]) == 2
    assert main(["diff", f"a={old}", f"a={first}"]) == 2
    errors = capsys.readouterr().err
    assert "3 methods" in errors and "repeats of one method" in errors


def test_a_version_keeps_its_fits_and_a_damaged_file_is_refused(tmp_path):
    folder = repeated(tmp_path / "new", [STEADY, STEADY[::-1]])
    assert load_result(archive_version(folder, folder)).fits["fit"].max() == 2
    path = folder / "fits.parquet"
    fits = pd.read_parquet(path)
    write_fits(fits[1:], path)
    with pytest.raises(InputError, match="each molecule in each fit"):
        load_result(folder)
    fits.attrs = {"format_version": 99}
    fits.to_parquet(path)
    with pytest.raises(InputError, match="Upgrade"):
        load_result(folder)
    path.write_text("cut short")
    with pytest.raises(InputError, match="damaged"):
        load_result(folder)


def test_the_share_that_is_shown_of_a_change_near_zero_is_at_most_all(tmp_path):
    old = write_folder(tmp_path / "old", molecules([1, 2] * 10 + [9]))
    summary = casmi_eval.diff(old, write_folder(tmp_path / "new", molecules([2, 1] * 10 + [8]))).summary
    assert [row["share_of_gross"] for row in summary["concentration"]] == pytest.approx([0.1, 0.5, 1], abs=0.01)
    assert "top 5: 50% of all gains" in format_diff(summary)
