"""A ranking evaluated without a library: its figures, its view in a notebook, and its page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from casmi_eval.assessment.near_misses.columns import Guessed, with_near_misses
from casmi_eval.assessment.near_misses.mces import require_mces
from casmi_eval.assessment.summary import Metrics, format_summary, summarise
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.comparison.names import shown_path
from casmi_eval.contest.ranked_guesses import read_ranked
from casmi_eval.contest.scorer import load_answers, score_runs
from casmi_eval.contest.submission import PathOrTable, some_of, source_name
from casmi_eval.contest.ties import Ties
from casmi_eval.measures.significance import check_seed
from casmi_eval.report.molecule.rows import opened_guesses
from casmi_eval.report.render import rendered
from casmi_eval.report.result.page import write_report
from casmi_eval.results.details import SHOWN_GUESSES
from casmi_eval.results.overwriting import check_path
from casmi_eval.support.atomic import delivering
from casmi_eval.support.errors import InputError


@dataclass(frozen=True, repr=False)
class Evaluation:
    name: str
    metrics: Metrics  # as in metrics.json
    molecules: pd.DataFrame  # as in molecules.csv
    ranks: dict[str, int | None]  # by molecule id; None unless within k
    missing: list[str]  # molecules that the ranking leaves out; each scores 0
    unknown: list[str]  # ids that the solution does not have
    warnings: list[str]
    identity: Identity
    seed: int
    first_guesses: dict[str, list[str]]  # those that the page draws
    _inputs: tuple[Path, ...] = ()
    _solution_name: str = ""

    @property
    def mrr(self) -> float:
        return self.metrics["mrr"]

    @property
    def mrr_interval(self) -> list[float]:
        return self.metrics["mrr_interval"]

    @property
    def recall(self) -> float:
        return self.metrics["recall"]

    @property
    def conditional_mrr(self) -> float | None:
        return self.metrics["conditional_mrr"]

    @property
    def hit_at(self) -> dict[int, float]:
        return {int(cutoff): share for cutoff, share in self.metrics["hit_at"].items()}

    @property
    def ties(self) -> Ties | None:
        return self.metrics["ties"]

    def __repr__(self) -> str:
        return format_summary(self.metrics)

    def _repr_html_(self) -> str:
        return rendered("notebook.html", name=shown_path(self.name), metrics=self.metrics, warnings=self.warnings)

    def write_report(self, path: str | Path, *, threads: int = 1) -> None:
        """The page that a run writes, less what needs spectra. It replaces any file but an input or a result's."""
        check_path(Path(path), self._inputs)
        with delivering(Path(path)) as draft:
            self._write_page(draft, threads)

    def _write_page(self, path: Path, threads: int) -> None:
        details = {molecule_id: opened_guesses(guesses) for molecule_id, guesses in self.first_guesses.items()}
        write_report(
            path,
            molecules=self.molecules,
            metrics=self.metrics,
            run={
                "method": shown_path(self.name),
                "solution": shown_path(self._solution_name),
                "scored_on": "queries",
                "identity": self.identity,
                "seed": self.seed,
            },
            findings={"warnings": self.warnings},
            details=details,
            threads=threads,
        )


def evaluate_ranking(
    ranked: PathOrTable,
    solution: PathOrTable,
    *,
    k: int,
    identity: Identity,
    mces: bool,
    seed: int = 0,
    threads: int = 1,
    allow_longer: bool = True,
) -> Evaluation:
    check_seed(seed)
    if mces:
        require_mces()
    name = source_name(ranked, "ranking")
    answers = load_answers(solution)
    run = read_ranked(ranked, k, "ranking", allow_longer=allow_longer, known_ids=answers.by_id)
    if answers.by_id.keys().isdisjoint(run.guesses):
        raise InputError(
            f"{name} has none of the solution's ids, such as {some_of(list(answers.by_id))}. "
            f"It has {some_of(list(run.guesses))}. Give the solution of these queries."
        )
    (score,) = score_runs([run], answers, k=k, identity=identity, threads=threads)
    (molecules,) = with_near_misses([Guessed(score.molecules, run.guesses, k)], mces=mces, threads=threads)
    return Evaluation(
        name=name,
        metrics=summarise(molecules, k=k, threshold=None, seed=seed, identity=identity),
        molecules=molecules,
        ranks=score.ranks,
        missing=score.missing,
        unknown=score.unknown,
        warnings=score.warnings,
        identity=identity,
        seed=seed,
        first_guesses={molecule_id: row[:SHOWN_GUESSES] for molecule_id, row in run.guesses.items()},
        _inputs=tuple(Path(given).absolute() for given in (ranked, solution) if not isinstance(given, pd.DataFrame)),
        _solution_name=source_name(solution, "solution"),
    )
