"""The reasons why a score cannot be trusted, although no audit found a leak."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from casmi_eval.assessment.answer_groups import count_answers, groups_of, with_answer_groups
from casmi_eval.assessment.molecule_columns import HAS_ADDED_PEAKS, numbers
from casmi_eval.measures.significance import PairedTest

UNCHECKED_ON_PANEL = (
    "This outside model is judged on molecules of the library. If it was trained on them, that score is far too high. "
    "Give it a `train_command`, or list what it saw in `training_structures`."
)
_REMEDY = "Train it without them, and list all that it saw in `training_structures`."
_ALPHA = 0.05
_LEAST_CONTESTED_POOL = 3
_LEAST_BLIND_GAIN = 0.03  # in MRR
_LEAST_SHARE_KEPT_BLIND = 0.5  # of the gain over chance
# Outside the library, a preference for well-known structures is a fair gain, unless it finds nearly every answer.
_LEAST_SHARE_OF_POSSIBLE_GAIN = 0.9
_TOO_OFTEN_FIRST, _LEAST_ANSWERS_TO_COUNT_FIRSTS = 0.95, 15


def is_called(config: Mapping[str, Any]) -> bool:
    return bool(config.get("scorer") or config.get("score_command"))


def is_unchecked_on_a_panel(config: Mapping[str, Any]) -> bool:
    """Whether nothing tells if this method was trained on a panel's molecules."""
    if is_called(config):
        # A frozen model keeps an estimate only if it was checked.
        return not (config.get("model") or config.get("train_command")) and config.get("training_structures") is None
    return bool(config.get("submission") or config.get("scores")) and not config.get("training_structures")


def _mean_gain(molecules: pd.DataFrame, column: str) -> float:
    return float((numbers(molecules, column) - numbers(molecules, "chance_reciprocal_rank")).mean())


def _blind_sign(molecules: pd.DataFrame, seed: int, *, are_in_library: bool) -> str | None:
    if molecules.empty:
        return None
    chance = numbers(molecules, "chance_reciprocal_rank")
    blind = PairedTest(numbers(molecules, "control_reciprocal_rank") - chance, seed, groups_of(molecules))
    if are_in_library:
        least_gain = _LEAST_SHARE_KEPT_BLIND * _mean_gain(molecules, "reciprocal_rank")
    else:
        least_gain = _LEAST_SHARE_OF_POSSIBLE_GAIN * float((1 - chance).mean())
    if blind.delta < max(_LEAST_BLIND_GAIN, least_gain) or blind.p_value >= _ALPHA:
        return None
    return f"given another molecule's spectra, it still ranks their answers {blind.delta:.2f} MRR above chance"


def _too_often_first(molecules: pd.DataFrame) -> str | None:
    """A model that looks up the spectra themselves is no better than chance when it is blind."""
    is_first = numbers(molecules, "rank") == 1
    if count_answers(molecules) < _LEAST_ANSWERS_TO_COUNT_FIRSTS or is_first.mean() < _TOO_OFTEN_FIRST:
        return None
    return f"it puts {is_first.sum()} of {len(is_first)} answers first in pools of several candidates"


def _without_added_peaks(molecules: pd.DataFrame) -> pd.DataFrame:
    """A model that looks spectra up fails on those with added peaks, which would hide what it does."""
    return molecules[~molecules[HAS_ADDED_PEAKS]] if HAS_ADDED_PEAKS in molecules else molecules


def signs_of_memorising(molecules: pd.DataFrame, config: Mapping[str, Any], *, is_panel: bool) -> list[str]:
    """At most one sentence on why a method's scorer or prior seems to know these molecules' answers."""
    if not (is_called(config) or config.get("prior")) or "control_reciprocal_rank" not in molecules:
        return []
    is_contested = molecules["rank"].notna() & (molecules["pool_size"] >= _LEAST_CONTESTED_POOL)
    contested = molecules[is_contested].dropna(subset=["control_reciprocal_rank", "chance_reciprocal_rank"])
    contested = with_answer_groups(contested, config.get("identity", "contest"))
    has_references, seed = numbers(contested, "novelty_class") == 1, config.get("seed", 0)
    others = contested[~has_references]
    # Even blind, the built-in ranker rightly prefers a candidate with reference spectra.
    is_alone = is_called(config) and not config.get("fuse")
    sign = None
    # So may a model that knows the library only as this run gave it, behind each mask.
    knows_only_the_masked_library = config.get("train_command") or config.get("training_structures") == []
    if is_alone and not knows_only_the_masked_library:
        sign = _blind_sign(contested if is_panel else contested[has_references], seed, are_in_library=True)
    if is_panel:
        sign = sign or _blind_sign(others, seed, are_in_library=True)
    if is_panel and is_alone:
        sign = sign or _too_often_first(_without_added_peaks(others)) or _too_often_first(others)
    whose = "molecules of the library"
    if not (sign or is_panel):
        sign, whose = _blind_sign(others, seed, are_in_library=False), "the query molecules"
    if sign is None:
        return []
    if is_called(config):
        return [f"Its scorer seems to have memorised {whose}: {sign}. {_REMEDY}"]
    return [f"Its prior gives away {whose}: {sign}. Judge it on molecules that are new."]


def doubts_of(molecules: pd.DataFrame, config: Mapping[str, Any], *, is_panel: bool) -> list[str]:
    """Why the score of these molecules cannot be trusted; empty if nothing speaks against it."""
    unchecked = [UNCHECKED_ON_PANEL] if is_panel and is_unchecked_on_a_panel(config) else []
    return [*signs_of_memorising(molecules, config, is_panel=is_panel), *unchecked]
