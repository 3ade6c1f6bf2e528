"""A diff as files: the page, the table and the figures."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from casmi_eval.comparison.diff import Diff, correct_among, diff_results
from casmi_eval.comparison.diff_text import format_diff, leximin_sentence, verdict_sentence
from casmi_eval.io.files.spreadsheet import write_spreadsheet
from casmi_eval.report.drawing import depictions
from casmi_eval.report.render import plain, write_page
from casmi_eval.results.folders import load_result
from casmi_eval.support.atomic import replacing

_STRUCTURE_COLUMNS = ("answer_smiles", "old_top_smiles", "new_top_smiles")


def write_diff_page(path: Path, diff: Diff) -> None:
    rows = plain(diff.molecules.to_dict("records"))
    structures = (row[column].split(",")[0] for row in rows for column in _STRUCTURE_COLUMNS if row.get(column))
    write_page(
        path,
        "diff.html",
        diff=diff.summary,
        verdict_sentence=verdict_sentence,
        leximin_sentence=leximin_sentence,
        data={
            "rows": rows,
            "drawings": depictions(structures),
            "scored": diff.summary["has_answers"],
            "csv_columns": list(diff.molecules),
        },
    )


def write_method_diffs(results: Mapping[str, Path], out: Path, *, seed: int = 0) -> str:
    """Diff each later method against the first, into `out/<old>-vs-<new>/`. Returns lines for the terminal."""
    first, *later = (replace(load_result(folder), name=name) for name, folder in results.items())
    # Methods that build their panels differently may share only some molecules; the diff's notes then say so.
    diffs = [diff_results(first, other, common=True, seed=seed) for other in later]
    correct_among(diffs)
    lines = []
    for diff in diffs:
        folder = Path(out) / f"{first.name}-vs-{diff.summary['new']}"
        write_spreadsheet(diff.molecules, folder / "diff.csv")
        with replacing(folder / "diff.json") as draft:
            draft.write_text(json.dumps(diff.summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        write_diff_page(folder / "diff.html", diff)
        lines.append(format_diff(diff.summary, brief=True))
    return "\n".join(lines)
