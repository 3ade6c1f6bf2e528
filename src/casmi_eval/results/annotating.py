"""The step that gathers what is shown of each submitted molecule."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from casmi_eval.assessment.mirrors import read_matches, shown_peaks
from casmi_eval.evidence.columns import OF_THE_POOL, ColumnRoles
from casmi_eval.evidence.tables import Evidence
from casmi_eval.library.library import LibraryFolders
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.candidate_table import load_scored
from casmi_eval.ranking.ranker import RANKER_FILE, Ranker
from casmi_eval.results import details, layout
from casmi_eval.results.annotations import (
    REFERENCE_COLUMNS,
    annotation_table,
    as_records,
    is_placeholder,
    read_skipped,
    with_formulas,
)
from casmi_eval.results.assessing import MOLECULES_FILE
from casmi_eval.results.contributions import with_inputs
from casmi_eval.settings import Peaks
from casmi_eval.support.steps import Record, Resources, step


def _shown_candidates(ranking: pd.DataFrame, assessment: Path | None) -> pd.DataFrame:
    """The first guesses and, with answers, the answer wherever it ranks."""
    is_shown = ranking["rank"] <= details.SHOWN_GUESSES
    if assessment:
        answer_rank = pd.read_parquet(assessment / MOLECULES_FILE).set_index("molecule_id")["rank"].astype(float)
        is_shown |= ranking["rank"] == ranking["molecule_id"].map(answer_rank)
    shown = with_formulas(ranking[is_shown & ~is_placeholder(ranking)])
    shown = shown.assign(**{name: np.nan for name in details.SHOWN_EVIDENCE if name not in shown})  # of other methods
    columns = ["molecule_id", "route", *details.SHOWN_FACTS, *details.SHOWN_EVIDENCE]
    return shown[columns].assign(scorer=None, inputs=None).reset_index(drop=True)


def _roles(evidence: dict[str, list[Path]]) -> ColumnRoles:
    roles = dict(OF_THE_POOL)
    for folders in evidence.values():
        roles |= Evidence.load(folders[0]).roles
    return roles


def _keep_ranker(folder: Path | None, out: Path) -> Ranker | None:
    """Copy a trained ranker, which a page needs to explain its scores. None if there is none."""
    if folder is None or not (ranker := Ranker(folder)).trained:
        return None
    shutil.copyfile(folder / RANKER_FILE, out / RANKER_FILE)
    return ranker


class BehindTheRanking(Record):
    """What a ranking was made from. `scored` is None where an outside model alone sets the order."""

    scored: Path | None
    ranker: Path | None
    evidence: dict[str, list[Path]]
    hits: list[Path]


class PeakSettings(Record):
    """How the shown spectra are cleaned and matched."""

    peaks: Peaks
    tolerance_da: float


@step("annotate", Resources(1500, per_library_mb=0.3, per_database_mb=1))
def annotate_molecules(
    out: Path,
    *,
    queries: Path,
    purpose: str,
    ranking: Path,
    assessment: Path | None,
    behind: BehindTheRanking,
    sources: LibraryFolders,
    settings: PeakSettings,
) -> None:
    """Fill a result's `details/`."""
    own = QuerySet.load(queries).for_purpose(purpose).without_borrowed()
    ranked = pd.read_parquet(ranking / layout.RANKING)
    matches = (
        read_matches(behind.evidence.get("library", []), "references.parquet"),
        read_matches(behind.hits, "hits.parquet"),
    )
    first_guesses = ranked[ranked["rank"] == 1].set_index("molecule_id")["smiles"]
    spectra = shown_peaks(own, own.cleaned(settings.peaks), sources.open_library(), first_guesses, *matches)
    spectra.to_parquet(out / layout.DETAIL_PEAKS, index=False)

    annotations = annotation_table(ranked, own.spectra, as_records(read_skipped([queries])))
    references = spectra.set_index("molecule_id")[REFERENCE_COLUMNS].reindex(annotations["molecule_id"])
    annotations[REFERENCE_COLUMNS] = references.reset_index(drop=True)
    annotations.to_parquet(out / layout.DETAIL_ANNOTATIONS, index=False)
    if purpose == "queries":
        pq.write_table(own.spectra.drop_columns("molecule"), out / layout.DETAIL_SPECTRA, compression="zstd")

    notes = details.DetailNotes(
        format_version=layout.DETAILS_FORMAT_VERSION, tolerance_da=settings.tolerance_da, input_names={}
    )
    shown = _shown_candidates(ranked, assessment)
    if behind.scored and len(shown):
        learned = _keep_ranker(behind.ranker, out)
        numbers = own.molecules.select(["molecule_id", "molecule"]).to_pandas()
        shown, notes["input_names"] = with_inputs(
            shown.merge(numbers), load_scored(behind.scored, own), learned, _roles(behind.evidence) if learned else {}
        )
    shown.to_parquet(out / layout.DETAIL_CANDIDATES, index=False)
    (out / layout.DETAIL_NOTES).write_text(json.dumps(notes), encoding="utf-8")
