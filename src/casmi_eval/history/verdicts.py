"""The diff's verdict on a version against the one before it."""

from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

from pydantic import BaseModel

from casmi_eval.assessment.near_misses.means import MEASURES
from casmi_eval.comparison.diff import diff_results
from casmi_eval.comparison.pairing import are_different_panels
from casmi_eval.comparison.verdict import rests_on_ties
from casmi_eval.history.versions import Version
from casmi_eval.results.folders import Result, result_digest
from casmi_eval.support.atomic import write_at_once
from casmi_eval.support.code_hashes import cache_folder, package_hash
from casmi_eval.support.errors import InputError

# Slices, near misses and first guesses take most of a diff's time, and have no part in its verdict.
_OF_SLICES = ("novelty_class", "instrument", "adduct", "polarity", "neutral_mass_da", "n_spectra", "pool_size")
_NOT_IN_A_VERDICT = (*_OF_SLICES, "has_known_neighbour", *MEASURES)


class Comparison(BaseModel):
    """The figures are those that the verdict is about: of the molecules that leak in neither version."""

    verdict: str
    delta: float
    delta_interval: list[float]
    p_value: float
    k: int
    n: int
    n_tested: int
    rests_on_ties: bool


def _for_a_verdict(result: Result) -> Result:
    molecules = result.molecules.drop(columns=list(_NOT_IN_A_VERDICT), errors="ignore").assign(route="", top_smiles="")
    return replace(result, molecules=molecules, reference_ranks=None)


def _compared(old: Result, new: Result) -> Comparison:
    summary = diff_results(_for_a_verdict(old), _for_a_verdict(new), seed=new.run.get("seed", 0)).summary
    tested = summary["without_leaks"] or summary
    return Comparison(
        verdict=summary["verdict"],
        delta=tested["delta"],
        delta_interval=tested["delta_interval"],
        p_value=summary["p_value"],
        k=summary["k"],
        n=summary["n"],
        n_tested=tested["n"],
        rests_on_ties=rests_on_ties(summary["verdict"], summary["tie_range"]),
    )


def _remembered(old: Result, new: Result, contents: str) -> Comparison:
    """A hundred diffs take too long to make anew for each log. Other files or other code find nothing kept."""
    folder = cache_folder()
    if folder is None:
        return _compared(old, new)
    kept = folder / "verdicts" / f"{sha256((package_hash() + contents).encode()).hexdigest()[:24]}.json"
    with suppress(OSError, ValueError):
        return Comparison.model_validate_json(kept.read_bytes())
    comparison = _compared(old, new)
    write_at_once(kept, comparison.model_dump_json())
    return comparison


def judge(old: Version, new: Version) -> Comparison | str:
    """The comparison, or the reason why there is none."""
    if old.result and new.result:
        if not (old.result.has_answers and new.result.has_answers):
            return "a verdict needs answers on both sides"
        if are_different_panels(old.result, new.result):
            return "the panels differ"
        with new.noting_damage():
            try:
                return _remembered(old.result, new.result, result_digest(old.folder) + result_digest(new.folder))
            except InputError:
                return "the queries or their answers differ"
    return "one of the two is damaged"
