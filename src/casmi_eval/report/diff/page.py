"""A diff's page."""

from pathlib import Path

import pandas as pd

from casmi_eval.assessment.slices import MIN_MOLECULES_TO_RANK, level_in_words, variable_in_words
from casmi_eval.comparison import diff_text
from casmi_eval.comparison.changes import KINDS_IN_WORDS
from casmi_eval.comparison.diff import Diff
from casmi_eval.comparison.pairing import Pair, notes_about_fits, shared_slices
from casmi_eval.report.compared_rows import ComparedRun, compared_rows
from casmi_eval.report.headings import compared_data
from casmi_eval.report.molecule.rows import Row
from casmi_eval.report.render import write_page


def _add_slices(rows: list[Row], pair: Pair) -> None:
    by_id = {row["molecule_id"]: row for row in rows}
    for (variable, level), is_member in shared_slices(pair).items():
        for name in pair.new.loc[is_member, "molecule_id"]:
            by_id[name].setdefault("slices", {})[variable_in_words(variable)] = level_in_words(variable, level)


def _largest_moves_first(molecules: pd.DataFrame) -> pd.DataFrame:
    """`diff.csv` goes by the answer's probability, which may change although no rank does."""
    if "delta" not in molecules:
        return molecules
    is_reliable = (molecules["delta"] != 0) & ~molecules.get("close_call", pd.Series(False, molecules.index))
    keys = pd.DataFrame({"is_reliable": is_reliable, "size": molecules["delta"].abs()})
    return molecules.loc[keys.sort_values(list(keys), ascending=False, kind="stable").index]


def write_diff_page(path: Path, diff: Diff, threads: int = 1) -> None:
    old, new = diff.results
    data = compared_rows(
        _largest_moves_first(diff.molecules),
        [ComparedRun(old, diff.pair.old), ComparedRun(new, diff.pair.new)],
        threads,
    )
    if diff.summary["has_answers"]:
        _add_slices(data["rows"], diff.pair)
    write_page(
        path,
        "diff.html",
        diff=diff.summary,
        subject=compared_data([new, old], diff.summary["n"]),
        about_fits=notes_about_fits(diff.summary["notes"], diff.summary["fits"].values()),
        text=diff_text,
        min_molecules=MIN_MOLECULES_TO_RANK,
        kinds_in_words=KINDS_IN_WORDS,
        data=data,
    )
