"""Apply a frozen model to new queries. A molecule that cannot be predicted never costs the others."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from casmi_eval.chem.identity import Identity
from casmi_eval.engine.local import make
from casmi_eval.io.contest import write_submission
from casmi_eval.io.schema import Skipped
from casmi_eval.plan.config import Method
from casmi_eval.plan.frozen_model import open_model
from casmi_eval.plan.predict import Prediction, Sources
from casmi_eval.plan.prepare import open_store
from casmi_eval.retrieval.skipped import SKIPPED_FILE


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
        frozen = open_model(self.model, Method())
        with TemporaryDirectory(prefix="casmi-eval-") as scratch:
            store = open_store(Path(scratch))
            prediction = Prediction.of(store, self.sources, frozen.method, queries, identity=self.identity)
            step = store.step(
                "rank",
                queries=queries,
                purpose="queries",
                k=self.k,
                scored=prediction.scored(frozen.fitted),
                policy=self.model,
                peaks=frozen.method.peaks,
            )
            ranking = pd.read_parquet(make(step, threads) / "ranking.parquet")
            errors = json.loads((step.folder / "findings.json").read_bytes())["errors"]
        with (queries / SKIPPED_FILE).open(encoding="utf-8", newline="") as file:
            rows: list[dict[str, Any]] = list(csv.DictReader(file))
        skipped = [Skipped(*(row[name] for name in Skipped._fields)) for row in rows]
        return Predictions(ranking, self.k, skipped, {row["molecule_id"]: row["error"] for row in reversed(errors)})
