"""Apply a frozen model to new queries. A molecule that cannot be predicted never costs the others."""

import csv
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from casmi_eval import limits
from casmi_eval.chem.identity import Identity
from casmi_eval.errors import InputError
from casmi_eval.io.contest import write_submission
from casmi_eval.io.schema import Skipped
from casmi_eval.pipeline.config import Method
from casmi_eval.pipeline.frozen import frozen_method
from casmi_eval.pipeline.local import make
from casmi_eval.pipeline.prediction import Fitted, Prediction, Sources
from casmi_eval.pipeline.steps import Store
from casmi_eval.ranking.predict import PLACEHOLDER_SMILES
from casmi_eval.retrieval.queries import QuerySet
from casmi_eval.retrieval.skipped import SKIPPED_FILE

POOL_TOO_LARGE = "too many candidates; ranked without the database"
DATABASE_FAILED = "an error; ranked without the database"
FAILED = "an error; not ranked"
# So many failures before any success are a fault of the set-up. A file of placeholders would hide it, and score 0.
_MAX_FIRST_FAILURES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """`ranking` is as `ranking.parquet`. `errors` says, by molecule id, what went wrong where something did."""

    ranking: pd.DataFrame
    k: int
    skipped: list[Skipped]
    errors: dict[str, str]

    def _guesses(self) -> dict[str, list[str]]:
        top = self.ranking[self.ranking["rank"] <= self.k].groupby("molecule_id", sort=False)["smiles"]
        return {str(name): guesses.tolist() for name, guesses in top}

    @property
    def submission(self) -> pd.DataFrame:
        """`molecule_id`, and `smiles` with the guesses joined by ';'."""
        rows = [(name, ";".join(guesses)) for name, guesses in self._guesses().items()]
        return pd.DataFrame(rows, columns=["molecule_id", "smiles"])

    @property
    def fallbacks(self) -> dict[str, list[str]]:
        """By cause, the molecules that the method could not rank as usual."""
        firsts = self.ranking[self.ranking["rank"] == 1]
        return {str(cause): ids.tolist() for cause, ids in firsts.groupby("fallback")["molecule_id"]}

    def write_submission(self, path: str | Path) -> None:
        write_submission(self._guesses(), Path(path))


@dataclass(frozen=True)
class Predictor:
    sources: Sources
    model: Path
    identity: Identity
    k: int

    def predict(self, queries: Path, threads: int = 1) -> Predictions:
        """`queries` is a folder that `query_files` has filled."""
        attempts = _Attempts(self, frozen_method(Method(), self.model), threads)
        rankings = list(attempts.rankings(QuerySet.load(queries)))
        attempts.raise_unless_any_succeeded()
        with (queries / SKIPPED_FILE).open(encoding="utf-8", newline="") as file:
            rows: list[dict[str, Any]] = list(csv.DictReader(file))
        skipped = [Skipped(*(row[name] for name in Skipped._fields)) for row in rows]
        ranking = pd.concat(rankings, ignore_index=True).astype({"fallback": "string"})
        return Predictions(ranking, self.k, skipped, attempts.errors)


class _Attempts:
    """Ranks all molecules at once. After an error it halves them, until the molecule at fault stands alone."""

    def __init__(self, predictor: Predictor, method: Method, threads: int) -> None:
        self._predictor, self._method, self._threads = predictor, method, threads
        self._has_succeeded = False
        self._failures: list[Exception] = []
        self.errors: dict[str, str] = {}

    def _rank(self, queries: QuerySet, sources: Sources) -> pd.DataFrame | Exception:
        predictor, method = self._predictor, self._method
        with TemporaryDirectory(prefix="casmi-eval-") as scratch:
            folder, store = Path(scratch) / "queries", Store(Path(scratch))
            folder.mkdir()
            queries.save(folder)
            prediction = Prediction.of(store, sources, method, folder, identity=predictor.identity)
            step = store.step(
                "rank",
                queries=folder,
                purpose="queries",
                k=predictor.k,
                scored=prediction.scored(Fitted.frozen(predictor.model, method)),
                policy=predictor.model,
                peaks=method.peaks,
            )
            try:
                ranking = pd.read_parquet(make(step, self._threads) / "ranking.parquet")
            except (OSError, ImportError):
                raise  # No molecule is to blame.
            except Exception as error:
                traceback.clear_frames(error.__traceback__)  # They hold the failed step's tables.
                return error
        self._has_succeeded = True
        return ranking

    def rankings(self, queries: QuerySet) -> Iterator[pd.DataFrame]:
        outcome = self._rank(queries, self._predictor.sources)
        if not isinstance(outcome, Exception):
            yield outcome
        elif len(queries) > 1:
            first_half = np.arange(len(queries)) < len(queries) // 2
            yield from self.rankings(queries.where(first_half))
            yield from self.rankings(queries.where(~first_half))
        else:
            yield self._fall_back(queries, outcome)

    def _fall_back(self, molecule: QuerySet, error: Exception) -> pd.DataFrame:
        name = molecule.molecules["molecule_id"][0].as_py()
        self.errors[name] = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        outcome = self._rank(molecule, replace(self._predictor.sources, database=[]))
        if not isinstance(outcome, Exception):
            too_large = isinstance(error, InputError) and f"{limits.MAX_CANDIDATES_PER_MOLECULE:,}" in str(error)
            return outcome.assign(fallback=POOL_TOO_LARGE if too_large else DATABASE_FAILED)
        self._failures.append(error)
        if len(self._failures) >= _MAX_FIRST_FAILURES:
            self.raise_unless_any_succeeded()
        placeholder = {"molecule_id": name, "rank": 1, "smiles": PLACEHOLDER_SMILES, "route": "class2"}
        return pd.DataFrame([placeholder | {"fallback": FAILED}])

    def raise_unless_any_succeeded(self) -> None:
        if not self._has_succeeded:
            raise self._failures[0]
