"""What a prediction in Python returns."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from casmi_eval.contest.submission import some_of
from casmi_eval.filters.counts import FilterCount, filter_lines, filter_warnings
from casmi_eval.io.contest import write_submission
from casmi_eval.io.schema import SPECTRA, Skipped
from casmi_eval.library.skipped import input_warnings
from casmi_eval.ranking.confidence.forecast import Forecast
from casmi_eval.ranking.ranked import top_guesses
from casmi_eval.report.result.sentences import forecast_warnings
from casmi_eval.results.annotations import REFERENCE_COLUMNS, annotation_table
from casmi_eval.results.overwriting import check_path
from casmi_eval.support.atomic import delivering


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """`ranking` is as `ranking.parquet`. `errors` says, by molecule id, what went wrong where something did."""

    ranking: pd.DataFrame
    k: int
    skipped: list[Skipped]
    errors: dict[str, str]
    forecast: Forecast | None = None  # None from a model that cannot give one
    _spellings: dict[str, str] = field(default_factory=dict)
    _spectra: pa.Table = field(default_factory=SPECTRA.empty_table)
    _inputs: tuple[Path, ...] = ()
    filters: list[FilterCount] = field(default_factory=list)  # what each did to the queries

    @property
    def annotations(self) -> pd.DataFrame:
        """As `annotations.csv`, without the matched reference."""
        return annotation_table(self.ranking, self._spectra, self.skipped).drop(columns=REFERENCE_COLUMNS)

    @property
    def submission(self) -> pd.DataFrame:
        """`molecule_id`, and `smiles` with the guesses joined by ';'."""
        guesses = top_guesses(self.ranking, self.k)
        rows = [(self._spellings.get(name, name).strip(), ";".join(own)) for name, own in guesses.items()]
        return pd.DataFrame(rows, columns=["molecule_id", "smiles"])

    @property
    def fallbacks(self) -> dict[str, list[str]]:
        """By cause, the molecules that the method could not rank as usual."""
        firsts = self.ranking[self.ranking["rank"] == 1]
        return {str(cause): ids.tolist() for cause, ids in firsts.groupby("fallback")["molecule_id"]}

    def write_submission(self, path: str | Path) -> None:
        """It replaces any file but an input of the prediction, or a file of a result folder or a bundle."""
        check_path(Path(path), self._inputs)
        with delivering(Path(path)) as draft:
            write_submission(top_guesses(self.ranking, self.k), draft, self._spellings)


def account(predictions: Predictions) -> list[str]:
    """How many molecules fell back, how many spectra had a fault, and why."""
    firsts = predictions.ranking[predictions.ranking["rank"] == 1]
    fallbacks, faults = predictions.fallbacks, Counter(record.cause for record in predictions.skipped)
    return [
        f"{sum(map(len, fallbacks.values())):,} of {len(firsts):,} molecules fell back.",
        *(f"  {len(ids):,} {cause}: {some_of(ids)}" for cause, ids in fallbacks.items()),
        *(f"    {name}: {error}" for name, error in predictions.errors.items()),
        f"{faults.total():,} spectra had a fault or were left out.",
        *(f"  {count:,} {cause}" for cause, count in faults.most_common()),
        *filter_lines(predictions.filters),
        *filter_warnings(predictions.filters),
        *input_warnings(predictions.skipped),
        *forecast_warnings(predictions.forecast),
    ]
