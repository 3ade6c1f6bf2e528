"""In words, which evidence put one candidate above another."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from casmi_eval.ranking.ranker import RANKER_FILE, Ranker
from casmi_eval.results.contributions import FIXED_MATCH, LEARNED_MATCH, contributions
from casmi_eval.results.details import Details

# By the first word of a column. A kind of evidence that is not here goes by that word.
_EVIDENCE = {
    "library": "the match with library spectra",
    "best": "the match with library spectra",
    "analog": "likeness to the spectral analogs",
    "fingerprint": "the predicted fingerprint",
    "fragment": "the peaks that its fragments explain",
    "cleavage": "how readily its bonds break",
    "placement": "where its groups sit, by the analogs' shifted peaks",
    "formula": "the peaks that its formula explains",
    "mass": "the precursor's mass",
    "proposal": "its seed and edit",
    "untrained": "the fixed blend of analogs, fragments and mass",
}
_KINDS = {"generated": "a proposal", "wide": "a structure of the wide database"}
_ADDED = "the prior or outside score"
_LEAST_SHARE, _MOST_NAMED = 0.05, 3
_ROUNDING = 1e-4
# What candidates of any kind are measured by. More is better.
_COMMON_EVIDENCE = {
    "library_similarity": _EVIDENCE["library"],
    "analog_morgan_best": _EVIDENCE["analog"],
    "fingerprint_score": _EVIDENCE["fingerprint"],
    "fragment_score": _EVIDENCE["fragment"],
    "cleavage_score": _EVIDENCE["cleavage"],
    "placement_score": _EVIDENCE["placement"],
    "formula_score": _EVIDENCE["formula"],
}
_LEAST_GAP, _LEAST_PROBABILITY = 0.01, 0.001


@dataclass(frozen=True)
class Scored:
    rank: int
    scorer: str | None  # None for an outside model
    origin: str
    score: float
    probability: float
    parts: dict[str, float]  # of the score, by evidence in words
    measured: dict[str, float] = field(default_factory=dict)  # the common evidence, by the same words
    adduct: str = ""

    @property
    def is_generated(self) -> bool:
        return self.origin == "generated"

    @property
    def kind(self) -> str:
        """Each kind is scored in a pool of its own."""
        return _KINDS.get(self.origin, "a known structure")


def _in_words(column: str) -> str:
    kind = column.partition("_")[0]
    return _EVIDENCE.get(kind, f"the {kind} evidence")


def scored_candidates(candidates: pd.DataFrame, details: Details) -> list[Scored]:
    """One for each row. A row without `inputs` gets no parts."""
    ranker = Ranker(details.folder) if (details.folder / RANKER_FILE).exists() else None
    parts: dict[int, dict[str, float]] = {}
    for scorer, rows in candidates.dropna(subset="inputs").groupby("scorer"):
        values = contributions(str(scorer), np.stack(rows["inputs"].tolist()), ranker)
        labels = [_in_words(name) for name in details.notes["input_names"][str(scorer)]]
        sums = pd.DataFrame(values.T, labels).groupby(level=0).sum()
        parts |= {
            row: dict(zip(sums.index, own, strict=True)) for row, own in zip(rows.index, sums.to_numpy().T, strict=True)
        }
    return [
        Scored(
            row["rank"],
            row["scorer"] if pd.notna(row["scorer"]) else None,
            row["origin"],
            row["score"],
            row["probability"],
            parts.get(int(str(number)), {}),
            {label: row[name] for name, label in _COMMON_EVIDENCE.items() if pd.notna(row[name])},
            row["adduct"] if pd.notna(row.get("adduct")) else "",  # Format 1 of the details has none.
        )
        for number, row in candidates.to_dict("index").items()
    ]


def leads(upper: Scored, lower: Scored) -> dict[str, float]:
    """By evidence, what it gives `upper` over `lower`. The two have one scorer."""
    found = {name: value - lower.parts[name] for name, value in upper.parts.items()}
    rest = upper.score - lower.score - sum(found.values())
    return found | {_ADDED: rest} if abs(rest) > _ROUNDING else found


def _listed(sizes: dict[str, float], least: float, sign: str) -> str:
    largest = sorted(sizes.items(), key=lambda item: -item[1])[:_MOST_NAMED]
    return "; ".join(f"{name} ({sign}{size:.2g})" for name, size in largest if size >= least)


def _where_it_leads(one: Scored, other: Scored) -> str:
    pairs = {name: (value, other.measured[name]) for name, value in one.measured.items() if name in other.measured}
    leading = [f"{name} ({own:.2f} against {its:.2f})" for name, (own, its) in pairs.items() if own - its >= _LEAST_GAP]
    return "; ".join(leading).replace("-", "\N{MINUS SIGN}") or "none of the measures that both have"


def _probability(scored: Scored) -> str:
    return f"{scored.probability:.3g}" if scored.probability >= _LEAST_PROBABILITY else f"under {_LEAST_PROBABILITY}"


def _are_of_two_ions(upper: Scored, lower: Scored) -> bool:
    """Only a method that gives probabilities scores each adduct's candidates apart."""
    return upper.adduct != lower.adduct and not np.isnan(upper.probability)


def _across_pools(upper: Scored, lower: Scored) -> str:
    """The scores and contributions of two pools do not compare."""
    if upper.kind != lower.kind:
        difference = f"It is {upper.kind} and the other {lower.kind}."
        is_either_generated = upper.is_generated or lower.is_generated
        weighed = "in no database" if is_either_generated else "only in the wide database"
    else:
        difference = "The two were scored apart, each under its own reading of the precursor."
        weighed = "each of those ions"
    evidence = f"For it: {_where_it_leads(upper, lower)}. For the other: {_where_it_leads(lower, upper)}."
    if np.isnan(upper.probability) or np.isnan(lower.probability):
        order = "Their scores do not compare, and this run gives no probabilities to compare them by."
    else:
        order = (
            f"Their probabilities set the order: {_probability(upper)} against {_probability(lower)}. "
            f"These also weigh how likely the molecule is to be {weighed}."
        )
    return f"{difference} {evidence} {order}"


def reason(upper: Scored, lower: Scored) -> str:
    """Why `upper` is above `lower`."""
    if upper.scorer is None or lower.scorer is None:
        return "An outside model set this order, and does not say why."
    if upper.kind != lower.kind or _are_of_two_ions(upper, lower):
        return _across_pools(upper, lower)
    if upper.scorer in (LEARNED_MATCH, FIXED_MATCH) and lower.scorer != upper.scorer:
        return "It matches a library spectrum and the other does not. This molecule's route puts such matches first."
    if upper.scorer != lower.scorer or upper.score < lower.score:
        return _across_pools(upper, lower)
    if upper.score == lower.score:
        return "The evidence does not tell them apart. A hash of the structures broke the tie."
    own = leads(upper, lower)
    least = _LEAST_SHARE * max(map(abs, own.values()))
    in_favour = _listed(own, least, "+")
    against = _listed({name: -lead for name, lead in own.items()}, least, "\N{MINUS SIGN}")
    text = f"Its score is higher by {upper.score - lower.score:.2g}. For it: {in_favour}."
    return f"{text} Against it: {against}." if against else text
