"""Several search settings side by side: which measures tell them apart."""

from pathlib import Path
from typing import Any, cast

from casmi_eval.assessment.assessing import Judged
from casmi_eval.assessment.mirrors import read_matches
from casmi_eval.assessment.views import compare_settings
from casmi_eval.database.database import Database
from casmi_eval.library.library import Library
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.policy import Policy, Tuning, TuningFindings
from casmi_eval.settings import Peaks


def compare_searches(
    queries: Path,
    purpose: str,
    scored: dict[str, Path],
    references: dict[str, list[Path]],
    answers: Path,
    library: Library,
    database: Database,
    policy: Policy,
    peaks: Peaks,
    k: int,
) -> dict[str, Any]:
    own, n_structures = QuerySet.load(queries).for_purpose(purpose), database.n_structures + len(library.structures)
    tuning = Tuning(policy, cast(TuningFindings, {}))  # Nothing was tuned.
    views = {
        name: Judged.of(own, purpose, folder, answers, tuning, None, peaks, k).views(
            own, read_matches(references[name], "references.parquet"), library, n_structures
        )
        for name, folder in scored.items()
    }
    return compare_settings(views, k)
