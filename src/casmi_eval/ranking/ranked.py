"""A set of molecules in its final order, with all that is claimed of it, and the columns that users get."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from casmi_eval.candidates.tables import POOL_COLUMNS, WIDE_COLUMNS
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.queries.failures import Failure
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.confidence.claims import (
    CLAIMS,
    RUN_CLAIMS,
    claims_of,
    claims_without_candidates,
    with_all_claims,
)
from casmi_eval.ranking.confidence.forecast import Forecast, forecast_of
from casmi_eval.ranking.confidence.formulas import FORMULA_CLAIMS
from casmi_eval.ranking.confidence.isomers import N_INSEPARABLE, shared_probabilities
from casmi_eval.ranking.confidence.outcomes import mix_of
from casmi_eval.ranking.confidence.wide import JOINT_SCORE
from casmi_eval.ranking.fallbacks import PLACEHOLDER_SMILES, fallback_causes
from casmi_eval.ranking.merging import BatchPolicy, Merger
from casmi_eval.ranking.policy import Tuning
from casmi_eval.ranking.query_facts import QueryFacts
from casmi_eval.ranking.repeats import Compared, repeated_rows
from casmi_eval.ranking.threshold import ThresholdCurve, curve_under
from casmi_eval.settings import Mix
from casmi_eval.support.row_groups import in_order

_BATCH_FILE, _REPEATS_FILE = "batch_policy.json", "repeats.parquet"
_CANDIDATE = ["molecule", "tiebreak"]
_PLACEHOLDER = {"rank": 1, "smiles": PLACEHOLDER_SMILES, "formula": "CH4", "route": "class2", "probability": 0.0}


class Ranked:
    """A ranked set of molecules. Its `table` has the uncut pools, as `Merger.rank` gives them."""

    def __init__(
        self,
        scored: pd.DataFrame,
        facts: QueryFacts,
        tuning: Tuning,
        choice: BatchPolicy | Mix | None,
        *,
        has_pools_like_panels: bool = True,
    ) -> None:
        """`choice` is an earlier batch policy, a mix, or None for the mix to be inferred."""
        self._facts, self._has_peaks, self._tuning = facts, facts.has_peaks, tuning
        self._merger = Merger(scored, facts, tuning)
        if not isinstance(choice, BatchPolicy):
            choice = replace(self._merger.batch_policy(choice), has_pools_like_panels=has_pools_like_panels)
        self.batch_policy = choice
        self.table = self._merger.rank(self.batch_policy)
        self._scored = self._with_repeats = scored
        model = tuning.probabilities
        self._model = model if model and model.holds_for_queries and choice.has_pools_like_panels else None

    def without_repeats(self, k: int, identity: Identity, threads: int, compared: Compared | None = None) -> "Ranked":
        """Drop the guesses that repeat a better one's key. `compared` holds earlier comparisons, and gains the new."""
        ranked, compared = self, {} if compared is None else compared
        while len(repeats := repeated_rows(ranked.table, k, compared, identity, threads)):
            # Others move up into their slots, and may be repeats in turn.
            kept = ranked.table.index.difference(repeats)
            ranked = Ranked(self._scored.loc[kept], self._facts, self._tuning, self.batch_policy)
            ranked._with_repeats = self._scored
        return ranked

    def save(self, folder: Path) -> None:
        """Write the batch policy and the dropped repeats, from which `as_submitted` ranks alike."""
        (folder / _BATCH_FILE).write_bytes(TypeAdapter(BatchPolicy).dump_json(self.batch_policy))
        repeats = self._with_repeats[_CANDIDATE].drop(self._scored.index)
        repeats.to_parquet(folder / _REPEATS_FILE, index=False)

    @classmethod
    def as_submitted(cls, scored: pd.DataFrame, facts: QueryFacts, tuning: Tuning, folder: Path) -> "Ranked":
        repeats = pd.MultiIndex.from_frame(pd.read_parquet(folder / _REPEATS_FILE))
        scored = scored[~pd.MultiIndex.from_frame(scored[_CANDIDATE]).isin(repeats)].reset_index(drop=True)
        batch_policy = TypeAdapter(BatchPolicy).validate_json((folder / _BATCH_FILE).read_bytes())
        return cls(scored, facts, tuning, batch_policy)

    @cached_property
    def _shared(self) -> pd.DataFrame:
        """The table, once isomers that the spectra cannot separate have shared their probability."""
        if not (self._model and self._model.knows_foreign):
            return self.table.assign(**{N_INSEPARABLE: pd.array([pd.NA] * len(self.table), "Int64")})
        return self.table.assign(**shared_probabilities(self.table))

    @cached_property
    def _claims(self) -> pd.DataFrame:
        if self._model and self.batch_policy.shares:
            return with_all_claims(claims_of(self._merger, self._shared, self.batch_policy.shares, self._model))
        claims = claims_without_candidates(self._merger, self.table)
        calibration = self._tuning.calibration
        if calibration and self.batch_policy.has_pools_like_panels:
            claims["confidence"] = calibration.confidence(self.table).reindex(claims.index, fill_value=0.0)
        return with_all_claims(claims)

    def forecast(self, k: int) -> Forecast | None:
        if not self._model:
            return None
        return forecast_of(self._merger, self._shared, self._claims, self.batch_policy, self._model, k)

    def inferred_curve(self) -> ThresholdCurve | None:
        """Return the curve that chose the threshold, if it was chosen under a mix inferred from these molecules."""
        model, batch = self._tuning.probabilities, self.batch_policy
        if not (model and model.curves and batch.shares and batch.is_inferred and batch.has_pools_like_panels):
            return None
        return curve_under(model.curves, mix_of(batch.shares.outcomes))

    def final(self, queries: QuerySet, failures: Sequence[Failure]) -> pd.DataFrame:
        """Each molecule's pool in order, with a placeholder where it is empty."""
        kept, molecules = self._shared[self.table["rank"] > 0], self._has_peaks.index
        table = kept
        if len(empty := molecules.difference(kept["molecule"])):
            table = pd.concat([kept, pd.DataFrame({"molecule": empty, **_PLACEHOLDER})])
        table = in_order(table, "molecule", "rank")
        of_molecules = self._claims.assign(
            molecule_id=pd.array(queries.molecules["molecule_id"].to_pylist(), "str"),
            fallback=fallback_causes(self._has_peaks, kept["molecule"], failures),
        )
        owners = molecules.get_indexer(pd.Index(table["molecule"]))
        table = pd.concat([table, of_molecules.take(owners).set_axis(table.index)], axis=1)
        return table if self._model else table.assign(probability=np.nan)


LEADING_COLUMNS = [
    "molecule_id",
    "rank",
    "smiles",
    "name",
    "database_id",
    "formula",
    "route",
    "score",
    "confidence",
    "fallback",
    "origin",
    "probability",
    "adduct",
    "parent_smiles",
    "edit",
    *CLAIMS[1:],
    *RUN_CLAIMS,
    *FORMULA_CLAIMS,
    N_INSEPARABLE,
]
_INTERNAL = {
    *POOL_COLUMNS,
    *WIDE_COLUMNS,
    JOINT_SCORE,
    "best_similarity",
    "within_tolerance",
    "class1_rank",
    "class2_rank",
    "known_rank",
}


def evidence_columns(ranking: pd.DataFrame) -> list[str]:
    optional = [name for name in ("prior", "outside_score") if ranking[name].notna().any()]
    own = [name for name in ranking if name not in _INTERNAL and name not in LEADING_COLUMNS]
    return own + optional


def public_ranking(ranking: pd.DataFrame, evidence: list[str]) -> pd.DataFrame:
    """As `ranking.parquet` has it."""
    return ranking[[*LEADING_COLUMNS, *evidence]]


def top_guesses(ranking: pd.DataFrame, k: int) -> dict[str, list[str]]:
    top = ranking[ranking["rank"] <= k].groupby("molecule_id", sort=False)["smiles"]
    return {str(name): guesses.tolist() for name, guesses in top}
