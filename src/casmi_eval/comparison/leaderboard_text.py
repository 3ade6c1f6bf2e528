"""A leaderboard in words, for the terminal and the page."""

from collections.abc import Sequence

from casmi_eval.assessment.answer_groups import distinct_answers
from casmi_eval.assessment.near_misses.means import MEASURES, bounds_in_words
from casmi_eval.assessment.summary import sample_size
from casmi_eval.comparison.leaderboard import PairRecord, Standing, Summary
from casmi_eval.comparison.pairing import OVER_FITS
from casmi_eval.comparison.verdict import BETTER, NOT_DISTINGUISHABLE, UNTRUSTED, WORSE, leak_clause, rests_on_ties
from casmi_eval.contest.ties import ties_in_words
from casmi_eval.io.problems import printable
from casmi_eval.measures.significance import has_too_few_groups

_USUAL_CUTOFFS = ("1", "5", "20")


def shown_cutoffs(summary: Summary) -> list[str]:
    return [cutoff for cutoff in _USUAL_CUTOFFS if cutoff in summary["runs"][0]["hit_at"]]


def runs_with_structures(summary: Summary) -> list[Standing]:
    return [run for run in summary["runs"] if not run["is_ranks_alone"]]


def near_miss_means(run: Standing) -> dict[str, float]:
    return run["near_misses"]["means"] if run["near_misses"] else {}


def means_where_wrong(run: Standing) -> dict[str, float]:
    return run["near_misses"]["means_where_wrong"] if run["near_misses"] else {}


def near_miss_columns(summary: Summary) -> list[str]:
    """Those that any run has."""
    return [column for column in MEASURES if any(column in near_miss_means(run) for run in summary["runs"])]


def bound_notes(summary: Summary) -> list[str]:
    bounds = {run["name"]: bounds_in_words(run["near_misses"]) for run in summary["runs"] if run["near_misses"]}
    return [f"Not exact in {name}: {words}." for name, words in bounds.items() if words]


def tie_notes(summary: Summary) -> list[str]:
    return [f"In {run['name']}, {words}." for run in summary["runs"] if (words := ties_in_words(run["ties"]))]


def pair_verdict(pair: PairRecord) -> str:
    return pair["verdict"] + (
        ", but ties could reverse it" if rests_on_ties(pair["verdict"], pair["tie_range"]) else ""
    )


def verdict_sentence(summary: Summary) -> str:
    of_the_first = summary["pairs"][: len(summary["runs"]) - 1]
    rivals = [pair["second"] for pair in of_the_first if rests_on_ties(pair["verdict"], pair["tie_range"])]
    caveat = f" The order of ties alone could reverse its verdict against {', '.join(rivals)}." if rivals else ""
    return _standing_of_the_first(summary) + caveat


def _standing_of_the_first(summary: Summary) -> str:
    first, *others = summary["runs"]
    if not others:
        return f"{first['name']} is the only run."
    leaks = leak_clause(summary["n"], summary["n_without_leaks"])
    lead = "shares the highest MRR" if others[0]["place"] == 1 else "has the highest MRR"
    if first["doubts"]:
        return f"{first['name']} {lead}, but its score cannot be trusted, so it does not win."
    if all(run["against_first"] == WORSE for run in others):
        return f"{first['name']} is better than every other run{leaks}."
    links = {NOT_DISTINGUISHABLE: "not distinguishable from", BETTER: "worse than", UNTRUSTED: "below the untrusted"}
    rivals = {link: [run["name"] for run in others if run["against_first"] == key] for key, link in links.items()}
    shortfalls = " and ".join(f"{link} {', '.join(names)}" for link, names in rivals.items() if names)
    return f"{first['name']} {lead}, but is {shortfalls}{leaks}."


def best_choice_sentence(summary: Summary) -> str:
    best = summary["best_choice"]
    low, high = best["gain_interval"]
    return (
        f"The best run for each molecule would give {best['mrr']:.3f}, {best['gain']:+.3f} over the first "
        f"(95% interval {low:+.3f} to {high:+.3f}). Molecules that none solves: {len(summary['never_solved'])}."
    )


def sensitivity_sentence(summary: Summary) -> str:
    gain, corrected = summary["detectable_gain"], summary["detectable_gain_corrected"]
    if has_too_few_groups(summary["n"], summary["n_answers"]) or not summary["n_without_leaks"]:
        return "There are too few answers to detect any gain, or to tell which run stays first."
    if summary["verdict_pair"] is None:
        return "One run cannot tell how small a gain could be detected."
    pair = summary["pairs"][summary["verdict_pair"]]
    names = f"{pair['first']} and {pair['second']}"
    if gain is None:
        return f"The differences between {names} do not vary enough to tell how small a gain could be detected."
    n_pairs = len(summary["pairs"])
    among = f", or {corrected:.4f} when corrected among {n_pairs} pairs" if n_pairs > 1 else ""
    if summary["n_without_leaks"] < summary["n"]:
        sample = f"the {summary['n_without_leaks']} molecules without a leak"
    else:
        answers = distinct_answers(summary["n"], summary["n_answers"])
        sample = f"{summary['n']} molecules{answers}{',' if answers else ''}"
    return f"Between {names}, {sample} can detect a gain of {gain:.4f}{among}."


def _aligned(rows: Sequence[Sequence[str]], n_text_columns: int = 1) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, column: int) -> str:
        return cell.ljust(widths[column]) if column < n_text_columns else cell.rjust(widths[column])

    return "\n".join("  ".join(padded(cell, column) for column, cell in enumerate(row)).rstrip() for row in cells)


def _interval(bounds: Sequence[float], layout: str = ".3f") -> str:
    return " to ".join(format(bound, layout) for bound in bounds)


def _standings(summary: Summary) -> str:
    cutoffs = shown_cutoffs(summary)
    hits = [f"Hit@{cutoff}" for cutoff in cutoffs]
    rows = [["#", "Run", f"MRR@{summary['k']}", "95% interval", *hits, "Recall", "Stays first", "Alone solves"]]
    for run in summary["runs"]:
        shares = [f"{run['hit_at'][cutoff]:.3f}" for cutoff in cutoffs]
        score = [f"{run['mrr']:.3f}", _interval(run["mrr_interval"]), *shares, f"{run['recall']:.3f}"]
        rows.append([str(run["place"]), run["name"], *score, f"{run['first_share']:.0%}", str(len(run["only_solved"]))])
    return _aligned(rows, 2)


def _classes(summary: Summary) -> str:
    classes = summary["runs"][0]["by_class"]
    rows = [["Run", *(f"Class {level} ({sample_size(scores)})" for level, scores in classes.items())]]
    for run in summary["runs"]:
        cells = [f"{scores['mrr']:.3f} ({_interval(scores['mrr_interval'])})" for scores in run["by_class"].values()]
        rows.append([run["name"], *cells])
    return _aligned(rows) if classes else ""


def _near_misses(summary: Summary) -> str:
    columns = near_miss_columns(summary)
    tables = []
    for title, means_of in (("Near misses", means_where_wrong), ("Hits and misses", near_miss_means)):
        rows = [[title, *(MEASURES[column].label for column in columns)]]
        for run in runs_with_structures(summary):
            means = means_of(run)
            cells = [format(means[column], MEASURES[column].layout) if column in means else "-" for column in columns]
            rows.append([run["name"], *cells])
        tables.append(_aligned(rows))
    return "\n".join(["\n\n".join(tables), *map(printable, bound_notes(summary))]) if columns else ""


def _pairs(summary: Summary) -> str:
    rows = [["Run", "Against", "Lead", "95% interval", "Wins", "Ties", "Losses", "p (Holm)", "Verdict"]]
    for pair in summary["pairs"]:
        lead = [f"{pair['delta']:+.3f}", _interval(pair["delta_interval"], "+.3f")]
        tally = [str(pair["wins"]), str(pair["ties"]), str(pair["losses"])]
        rows.append(
            [pair["first"], pair["second"], *lead, *tally, f"{pair['p_value_corrected']:.4f}", pair_verdict(pair)]
        )
    return _aligned(rows, 2) if summary["pairs"] else ""


def format_leaderboard(summary: Summary, *, brief: bool = False) -> str:
    """Tables for the terminal, which end with the verdict."""
    details = [] if brief else [_classes(summary), _near_misses(summary), _pairs(summary)]
    sentences = [
        *(f"note: {note}" for note in summary["notes"]),
        *tie_notes(summary),
        best_choice_sentence(summary),
        sensitivity_sentence(summary),
        f"verdict: {verdict_sentence(summary)}",
    ]
    return "\n\n".join(filter(None, [_standings(summary), *details, "\n".join(map(printable, sentences))]))


def format_scores_and_verdict(summary: Summary) -> str:
    """Nothing of single molecules, and so nothing to improve a method by."""
    rows = [["Run", f"MRR@{summary['k']}", "95% interval"]]
    rows += [[run["name"], f"{run['mrr']:.3f}", _interval(run["mrr_interval"])] for run in summary["runs"]]
    sentences = [f"note: {note}" for note in summary["notes"] if note != OVER_FITS]
    if summary["pairs"]:
        sentences += [sensitivity_sentence(summary), f"verdict: {verdict_sentence(summary)}"]
    blocks = [_aligned(rows), _classes(summary), _pairs(summary), "\n".join(map(printable, sentences))]
    return "\n\n".join(filter(None, blocks))
