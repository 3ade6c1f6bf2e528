"""A diff in words, for the terminal and the page."""

from typing import Any

from casmi_eval.assessment.answer_groups import distinct_answers
from casmi_eval.assessment.near_misses.means import MEASURES, bounds_in_words
from casmi_eval.assessment.slices import level_in_words, slice_in_words, variable_in_words
from casmi_eval.comparison.changes import format_changes
from casmi_eval.comparison.diff import tested_change
from casmi_eval.comparison.verdict import NOT_DISTINGUISHABLE, UNTRUSTED, WORSE, leak_clause, rests_on_ties
from casmi_eval.contest.ties import ties_in_words


def format_p_value(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"= {p_value:.3f}"


def verdict_sentence(summary: dict[str, Any]) -> str:
    old, new, n_tested = summary["old"], summary["new"], (summary["without_leaks"] or summary)["n"]
    leaks = leak_clause(summary["n"], n_tested)
    if summary["verdict"] == UNTRUSTED:
        higher, lower = (new, old) if tested_change(summary) > 0 else (old, new)
        sentence = f"{higher} scores above {lower}{leaks}, but its score cannot be trusted, so neither wins."
    else:
        link = "from" if summary["verdict"] == NOT_DISTINGUISHABLE else "than"
        sentence = f"{new} is {summary['verdict']} {link} {old}{leaks}."
    if rests_on_ties(summary["verdict"], summary["tie_range"]):
        sentence += " The order of ties alone could reverse that."
    worse = [row for row in summary["slices"] if row["verdict"] == WORSE]
    if regressed := "; ".join(slice_in_words(row["variable"], row["level"]) for row in worse):
        return f"{sentence} Regressed in {regressed}."
    are_slices_judged = summary["slices"] and n_tested and all(row["verdict"] != UNTRUSTED for row in summary["slices"])
    return f"{sentence} No slice is significantly worse." if are_slices_judged else sentence


def _sample_size(row: dict[str, Any]) -> str:
    return f"n = {row['n']}{distinct_answers(row['n'], row['n_answers'])}"


def _change(figures: dict[str, Any], test: str = "") -> str:
    low, high = figures["delta_interval"]
    return f"change {figures['delta']:+.3f} (95% interval {low:+.3f} to {high:+.3f}{test})"


def _change_lines(summary: dict[str, Any]) -> list[str]:
    """The p-value stands beside the change that it tests."""
    correction = f", Holm-corrected among {summary['n_comparisons']}" if summary["n_comparisons"] > 1 else ""
    test, clean = f", p {format_p_value(summary['p_value_corrected'])}{correction}", summary["without_leaks"]
    if clean is None:
        return [_change(summary, test)]
    tested = (
        f"without leaks, {_sample_size(clean)}: {_change(clean, test)}" if clean["n"] else "no molecule is left to test"
    )
    return [f"with the leaked molecules: {_change(summary)}", tested]


def luck_sentence(summary: dict[str, Any]) -> str | None:
    """Which moves mean something. None for files, of whose making nothing is known."""
    if summary["shared_fit"]:
        return "the runs share their fit, so every move is real"
    if any(summary["fits"].values()):
        counts = "{reliably_improved} reliably improved, {reliably_worsened} reliably worsened".format(**summary)
        return f"by the agreement of the fits, {counts}; the other {summary['close_calls']} moves are close calls"
    fit = "were fitted apart" if summary["shared_fit"] is False else "may have been fitted apart"
    if summary.get("close_calls") is not None:
        counts = "{reliably_improved} reliably improved, {reliably_worsened} reliably worsened".format(**summary)
        return (
            f"the runs {fit}: {counts}; the other {summary['close_calls']} moves are close calls, such as a refit gives"
        )
    return f"the runs {fit}, so some moves are luck" if summary["shared_fit"] is False else None


def tie_lines(summary: dict[str, Any]) -> list[str]:
    lines = [f"in {summary[side]}, {words}" for side, ties in summary["ties"].items() if (words := ties_in_words(ties))]
    if bounds := summary["tie_range"]:
        change = "the change without leaks" if summary["without_leaks"] else "the change"
        lines.append("by the order of the ties, {} lies between {low:+.3f} and {high:+.3f}".format(change, **bounds))
    return lines


def leximin_sentence(leximin: dict[str, Any]) -> str:
    if leximin["decided_by"] is None:
        return f"a tie over {leximin['n_slices']} slices"
    pair = leximin["decided_by"]
    old_slice, new_slice = (slice_in_words(*pair[side].split(": ", 1)) for side in ("old_slice", "new_slice"))
    return (
        f"favours the {leximin['winner']} run. Counting up from the worst of {leximin['n_slices']} slices, the first "
        f"to differ are {pair['old_mrr']:.3f} (old, {old_slice}) and {pair['new_mrr']:.3f} "
        f"(new, {new_slice})"
    )


def concentration_sentence(summary: dict[str, Any]) -> str:
    """The answer to "Does it rest on a few molecules?". Molecules that share an answer count as one."""
    delta, rows = tested_change(summary), summary["concentration"]
    if not rows:
        return "There is no net change to divide among molecules."
    change, unit = "gain" if delta > 0 else "loss", "molecule" if summary["n_answers"] == summary["n"] else "answer"
    reversing = [row for row in rows if row["delta_without"] * delta <= 0]
    failing = [row for row in rows if not row["survives"]]
    is_noise = summary["verdict"] == NOT_DISTINGUISHABLE
    row = next(iter(reversing or ([] if is_noise else failing)), rows[-1])
    counted = unit if row["top"] == 1 else f"{row['top']} {unit}s"
    without = f"without the {counted} with the largest {change}"
    left = abs(row["delta_without"])
    if reversing:
        return f"Yes: {without}, no {change} is left."
    if is_noise:
        return f"The {change} is not significant even with all of them, and {without} it is {left:.3f}."
    if not failing:
        return f"No: {without}, it is still {left:.3f} and significant."
    answer = "Partly" if left >= abs(delta) / 2 else "Yes"
    return f"{answer}: {without}, it is {left:.3f} and no longer significant."


def _slice_line(row: dict[str, Any]) -> str:
    name = f"{variable_in_words(row['variable'])} {level_in_words(row['variable'], row['level'])}"
    scores = f"{row['old_mrr']:.3f} -> {row['new_mrr']:.3f}"
    return f"{name}: {scores} ({row['delta']:+.3f}, {_sample_size(row)}), {row['verdict']}"


def _details(summary: dict[str, Any]) -> list[str]:
    lines = ["from recall {delta_from_recall:+.3f}, from ranking {delta_from_ranking:+.3f}".format(**summary)]
    lines += [
        _slice_line(row)
        for row in summary["slices"]
        if row["variable"] == "class" or row["verdict"] != NOT_DISTINGUISHABLE
    ]
    if logs := summary["log_probability"]:
        change = f"change {logs['delta']:+.3f} (not tested, since a refit alone moves it)"
        if logs["p_value"] is not None:
            change = _change(logs, f", p {format_p_value(logs['p_value'])}")
        lines.append(f"log probability of the answers: {logs['old']:.3f} -> {logs['new']:.3f}, {change}")
    if moves := summary["category_moves"][:4]:
        lines.append("commonest moves: " + ", ".join("{old} -> {new} {n}".format(**move) for move in moves))
    if changes := summary["near_miss_changes"]:
        moved = (f"{MEASURES[row['measure']].label} {row['old']:.3f} -> {row['new']:.3f}" for row in changes)
        lines.append(f"near misses: {', '.join(moved)} (wrong in both, {_sample_size(changes[0])})")
    if summary["old_near_misses"] and summary["new_near_misses"]:
        before, after = summary["old_near_misses"]["means"], summary["new_near_misses"]["means"]
        overall = [
            f"{MEASURES[name].label} {before[name]:.3f} -> {after[name]:.3f}" for name in before if name in after
        ]
        lines += [f"hits and misses together: {', '.join(overall)}"] if overall else []
        bounds = {side: bounds_in_words(summary[f"{side}_near_misses"]) for side in ("old", "new")}
        lines += [f"not exact in the {side} run: {words}" for side, words in bounds.items() if words]
    for row in summary["concentration"]:
        outcome = "still significant" if row["survives"] else "not significant"
        share = f"{row['share_of_gross']:.0%} of all {'gains' if tested_change(summary) > 0 else 'losses'}"
        lines.append(f"top {row['top']}: {share}; the rest give {row['delta_without']:+.3f}, {outcome}")
    if references := summary["reference_lexirecall"]:
        counts = "{wins} wins, {ties} ties, {losses} losses".format(**references)
        lines.append(f"lexirecall on reference spectra: {counts}, p {format_p_value(references['p_value'])}")
    if summary["slice_leximin"]:
        lines.append(f"leximin of slices: {leximin_sentence(summary['slice_leximin'])}")
    return lines


def format_diff(summary: dict[str, Any], *, brief: bool = False) -> str:
    """Terminal lines that end with the verdict."""
    title = f"{summary['old']} -> {summary['new']}"
    context = [*format_changes(summary["changes"], 4 if brief else 12), *(f"note: {note}" for note in summary["notes"])]
    luck = [sentence] if (sentence := luck_sentence(summary)) else []
    if not summary["has_answers"]:
        counts = "{first_guesses_changed} of {n} first guesses and {routes_changed} routes changed".format(**summary)
        return "\n  ".join([f"{title}: {counts}; without answers there is no verdict", *luck, *context])
    is_of_all = summary["n"] == summary["n_old"] == summary["n_new"]
    scope = (
        ""
        if is_of_all
        else f", on only the {summary['n']} of {summary['n_old']} and {summary['n_new']} molecules that both have"
    )
    lines = [
        f"{title}: MRR@{summary['k']} {summary['old_scores']['mrr']:.3f} -> {summary['new_scores']['mrr']:.3f}{scope}",
        *_change_lines(summary),
        "{improved} improved, {worsened} worsened, {unchanged} unchanged; "
        "first places: {first_places_gained} gained, {first_places_lost} lost".format(**summary),
        *luck,
        *tie_lines(summary),
        *([] if brief else _details(summary)),
        *context,
        f"verdict: {verdict_sentence(summary)}",
    ]
    return "\n  ".join(lines)
