"""A look at the sealed keys: the named methods' scores there, the verdicts between them, and the record of it."""

import json
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from casmi_eval.assessment.summary import sample_size
from casmi_eval.comparison.leaderboard import Entrant, Summary, rank_runs
from casmi_eval.comparison.leaderboard_text import format_scores_and_verdict
from casmi_eval.contest.submission import some_of
from casmi_eval.history.looks import read_looks, record_look, wear_sentences
from casmi_eval.history.records import Look, LookedAt
from casmi_eval.history.versions import Version, read_version
from casmi_eval.panels.tables import AUDIT_FILE
from casmi_eval.results.assessing import MOLECULES_FILE
from casmi_eval.results.fits import joined_fits
from casmi_eval.results.folders import Result, versions_of
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Record


class SealedOutcomes(Record):
    """Of one method on the sealed panel, a folder for each fit."""

    fits: list[Path]
    audits: list[Path]


def _refuse_leaks(name: str, audits: list[Path]) -> None:
    """A built-in leak has stopped the audit itself, so these are an outside model's."""
    leaks = [leak for folder in audits for leak in json.loads((folder / AUDIT_FILE).read_bytes())["leaks"]]
    if leaks:
        n_seen, lists = len({leak["molecule_id"] for leak in leaks}), sorted({leak["detail"] for leak in leaks})
        raise InputError(
            f"{name} cannot be confirmed: its outside model was trained on {n_seen} of the sealed answers, by "
            f"{some_of(lists)}. Give it a `train_command`, so that it is trained without them, and no such pretraining."
        )


def _latest_version(method_folder: Path) -> Version:
    versions = versions_of(method_folder)
    latest = read_version(versions[-1]) if versions else None
    if latest is None or latest.result is None:
        raise InputError(
            f"{method_folder} has no readable latest version for the look to name. Delete it and run again."
        )
    return latest


def _sealed_result(latest: Version, outcomes: SealedOutcomes) -> Result:
    """A doubt of the method's usual score, such as a sign of memorising, holds for this one too."""
    _refuse_leaks(latest.method, outcomes.audits)
    if not (outcomes.fits[0] / MOLECULES_FILE).exists():
        raise InputError("library: too small to seal any keys, so there is nothing to confirm on. Add more spectra.")
    fits = [pd.read_parquet(folder / MOLECULES_FILE) for folder in outcomes.fits]
    run = {key: latest.run[key] for key in ("k", "identity", "simulated", "config")}
    repeats = joined_fits(fits) if len(fits) > 1 else None
    return Result(latest.name, fits[0].drop(columns="top_smiles"), run, doubts=latest.doubts, fits=repeats)


def _message(summary: Summary, outdir: Path) -> str:
    title = f"On the sealed keys ({sample_size(summary['runs'][0])})"
    wear = " ".join(wear_sentences(read_looks(outdir)))
    return f"{title}\n\n{format_scores_and_verdict(summary)}\n\nwarning: {wear} `casmi-eval log` lists the looks."


def confirm(*, folder: Path, methods: dict[str, SealedOutcomes], message_file: Path) -> None:
    """`folder` is the run's `outdir`. The look is on record before any score is shown."""
    latest = [_latest_version(folder / name) for name in methods]
    results = [_sealed_result(own, outcomes) for own, outcomes in zip(latest, methods.values(), strict=True)]
    summary = rank_runs([Entrant(result.name, result) for result in results], seed=latest[0].run["seed"]).summary
    look = Look(
        date=datetime.now(UTC),
        casmi_eval_version=version("casmi-eval"),
        versions=[LookedAt(method=own.method, version=own.number) for own in latest],
        n_molecules=summary["n"],
    )
    record_look(folder, look)
    message_file.write_text(_message(summary, folder), encoding="utf-8")
