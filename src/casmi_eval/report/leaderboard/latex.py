"""A leaderboard as a LaTeX table. It needs the package booktabs."""

from casmi_eval.assessment.near_misses.means import MEASURES
from casmi_eval.comparison.leaderboard import Standing, Summary
from casmi_eval.comparison.leaderboard_text import (
    bound_notes,
    near_miss_columns,
    near_miss_means,
    shown_cutoffs,
    tie_notes,
)
from casmi_eval.comparison.verdict import ALPHA, NOT_DISTINGUISHABLE

_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*`"},  # A row's end and ligatures would take them.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def escaped(text: str) -> str:
    """A user's text, with nothing that LaTeX would obey."""
    plain = "".join(_ESCAPES.get(character, character) if character.isprintable() else " " for character in text)
    return plain.replace("--", "-{}-").replace("--", "-{}-")


def _mrr(run: Standing) -> str:
    if run["place"] == 1 and not (run["doubts"] or run["n_leaked"]):
        return rf"\textbf{{{run['mrr']:.3f}}}"
    return f"{run['mrr']:.3f}" + (r"$^\dagger$" if run["against_first"] == NOT_DISTINGUISHABLE else "")


def latex_table(summary: Summary) -> str:
    cutoffs, classes = shown_cutoffs(summary), list(summary["runs"][0]["by_class"])
    near = [column for column in near_miss_columns(summary) if column.endswith(("tanimoto", "mces"))]
    head = [
        "Run",
        f"MRR@{summary['k']}",
        r"95\% interval",
        *(f"Hit@{cutoff}" for cutoff in cutoffs),
        *(f"Class {level}" for level in classes),
        *(MEASURES[column].label for column in near),
    ]
    rows = []
    for run in summary["runs"]:
        means = near_miss_means(run)
        cells = [
            escaped(run["name"]),
            _mrr(run),
            "--".join(f"{bound:.3f}" for bound in run["mrr_interval"]),
            *(f"{run['hit_at'][cutoff]:.3f}" for cutoff in cutoffs),
            *(f"{run['by_class'][level]['mrr']:.3f}" for level in classes),
            *(format(means[column], MEASURES[column].layout) if column in means else "--" for column in near),
        ]
        rows.append(" & ".join(cells) + r" \\")
    test = (
        "paired test over molecules and fits"
        if any(run["fits"] for run in summary["runs"])
        else "paired randomisation test"
    )
    caption = [
        f"Scores on {summary['n']} molecules, with bootstrap intervals.",
        r"$\dagger$: not distinguishable from the first run",
        rf"({test}, Holm-corrected $p \geq {ALPHA}$).",
        *map(escaped, [*summary["notes"], *tie_notes(summary), *bound_notes(summary)]),
    ]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{' '.join(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(head) - 1)}}}",
        r"\toprule",
        " & ".join(head) + r" \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
