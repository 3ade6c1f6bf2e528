"""What is claimed of each molecule: how far to trust its first guess, its class, its adduct and its formula."""

import numpy as np
import pandas as pd

from casmi_eval.ranking.confidence.adducts import AdductChoice
from casmi_eval.ranking.confidence.beliefs import DOUBTED, BatchShares
from casmi_eval.ranking.confidence.formulas import FORMULA_CLAIMS, formula_probabilities, likeliest_formulas
from casmi_eval.ranking.confidence.outcomes import FOREIGN, WIDE, by_class, logits_of, mix_of
from casmi_eval.ranking.merging import Merger
from casmi_eval.ranking.policy import ProbabilityModel
from casmi_eval.support.arrays import Array

CLAIMS = ("confidence", "q_value", "formula_confidence", "top5_confidence", "p_class1", "p_class2", "p_class3")
_ROUNDING = 1e-9
RUN_CLAIMS = ("p_no_candidate", "adduct_confidence")


def q_values(confidence: Array) -> Array:
    """For each first guess, the expected share that is wrong among all that are at least as confident."""
    falling = np.sort(confidence)[::-1]
    wrong_so_far = np.cumsum(1 - falling) / np.arange(1, len(falling) + 1)
    return wrong_so_far[(-falling).searchsorted(-confidence, "right") - 1]


def _formulas(merger: Merger, ranked: pd.DataFrame, joint: Array) -> pd.DataFrame | None:
    if merger.facts.formulas is None:
        return None
    is_kept = ranked["rank"].to_numpy() > 0
    of_candidates = np.bincount(merger.under[is_kept], ranked["probability"].to_numpy()[is_kept], len(joint))
    if_no_candidate = (joint[:, :FOREIGN].sum(1) + joint[:, WIDE:].sum(1) - of_candidates).clip(0)
    return formula_probabilities(ranked[is_kept], merger.facts.formulas, merger.hypotheses, if_no_candidate)


def _formula_confidence(
    merger: Merger, ranked: pd.DataFrame, formulas: pd.DataFrame | None, model: ProbabilityModel
) -> Array:
    """The chance that the first guess has the answer's formula."""
    size, rank, probability = len(merger.facts.has_peaks), ranked["rank"].to_numpy(), ranked["probability"].to_numpy()
    if formulas is not None:
        firsts = ranked.loc[rank == 1, ["molecule", "formula"]].merge(formulas, how="left")
        return np.bincount(merger.owner[rank == 1], firsts["probability"].fillna(0), size)
    formula, first_formula = pd.factorize(ranked["formula"])[0], np.full(size, -1)
    first_formula[merger.owner[rank == 1]] = formula[rank == 1]
    if_missed = np.zeros(size)
    if_missed[merger.beliefs.owner] = 0.5 + 0.5 * np.tanh(logits_of(merger.features, model.formula)[:, 0] / 2)
    of_isomers, of_all = (
        np.bincount(merger.owner[rows], probability[rows], size).clip(0, 1)
        for rows in ((rank > 0) & (formula == first_formula[merger.owner]), rank > 0)
    )
    return of_isomers + (1 - of_all) * if_missed * (first_formula >= 0)


def claims_of(merger: Merger, ranked: pd.DataFrame, shares: BatchShares, model: ProbabilityModel) -> pd.DataFrame:
    """By molecule: `CLAIMS`, and as far as the model knows them `RUN_CLAIMS` and `FORMULA_CLAIMS`."""
    has_peaks, rank, probability = merger.facts.has_peaks, ranked["rank"].to_numpy(), ranked["probability"].to_numpy()
    joint = merger.beliefs.joint(shares)
    outcomes, formulas = merger.beliefs.by_molecule(joint), _formulas(merger, ranked, joint)

    def total(rows: Array) -> Array:
        return np.bincount(merger.owner[rows], probability[rows], len(has_peaks)).clip(0, 1)

    confidence = total(rank == 1)
    q_value = q_values(confidence)
    if model.knows_foreign:
        # Among many sure guesses even the worst has a low q-value, so a spectrum that supports none stands alone.
        is_supported = outcomes[:, FOREIGN] < DOUBTED - _ROUNDING
        q_value = np.where(has_peaks, 1 - confidence, np.nan)
        q_value[is_supported] = q_values(confidence[is_supported])
    formula_confidence = _formula_confidence(merger, ranked, formulas, model)
    # A foreign spectrum tells nothing of its molecule's class, and so leaves it the batch's shares.
    classes = by_class(outcomes) + outcomes[:, FOREIGN:WIDE].sum(1, keepdims=True) * mix_of(shares.outcomes)
    values = [confidence, q_value, formula_confidence, total((rank > 0) & (rank <= 5)), *classes.T]
    claims = pd.DataFrame(np.column_stack(values), has_peaks.index, list(CLAIMS))
    if model.knows_foreign:
        claims["p_no_candidate"] = outcomes[:, FOREIGN]
    if formulas is None:
        return claims
    adduct_confidence = np.full(len(has_peaks), np.nan)
    adduct_confidence[merger.owner[rank == 1]] = joint.sum(1)[merger.under[rank == 1]].clip(0, 1)
    return claims.assign(adduct_confidence=adduct_confidence).join(likeliest_formulas(formulas, has_peaks.index))


def claims_without_candidates(merger: Merger, ranked: pd.DataFrame) -> pd.DataFrame:
    """`FORMULA_CLAIMS` from the spectra alone, for pools that no model of probabilities holds for."""
    molecules = merger.facts.has_peaks.index
    if merger.facts.formulas is None:
        return pd.DataFrame(index=molecules)
    of_hypotheses = AdductChoice(merger.hypotheses).by_formulas_alone()
    formulas = formula_probabilities(ranked[:0], merger.facts.formulas, merger.hypotheses, of_hypotheses)
    return likeliest_formulas(formulas, molecules)


def with_all_claims(claims: pd.DataFrame) -> pd.DataFrame:
    """Add, as missing, those that cannot be made."""
    types = dict.fromkeys((*CLAIMS, *RUN_CLAIMS), "float") | FORMULA_CLAIMS
    return claims.reindex(columns=list(types)).astype(types)
