"""The columns of a ranking that users get, whether as a file or in Python."""

import pandas as pd

from casmi_eval.candidates.tables import POOL_COLUMNS
from casmi_eval.ranking.confidence.forecast import CLAIMS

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
]
_INTERNAL = {*POOL_COLUMNS, "best_similarity", "within_tolerance", "class1_rank", "class2_rank", "known_rank"}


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
