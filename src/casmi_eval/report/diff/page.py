"""A diff's page."""

from pathlib import Path

from casmi_eval.comparison.changes import KINDS_IN_WORDS
from casmi_eval.comparison.diff import Diff
from casmi_eval.comparison.diff_text import leximin_sentence, luck_sentence, tie_lines, verdict_sentence
from casmi_eval.report.drawing import depictions
from casmi_eval.report.render import plain, write_page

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
        tie_lines=tie_lines,
        kinds_in_words=KINDS_IN_WORDS,
        luck=luck_sentence(diff.summary),
        data={
            "rows": rows,
            "drawings": depictions(structures),
            "scored": diff.summary["has_answers"],
            "csv_columns": list(diff.molecules),
        },
    )
