"""The step that gathers what is shown of each submitted molecule."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from casmi_eval.assessment.mirrors import Mirrors, read_matches
from casmi_eval.chem.identity.keys import skeleton
from casmi_eval.database.database import Database
from casmi_eval.evidence.columns import OF_THE_POOL, ColumnRoles
from casmi_eval.evidence.tables import Evidence
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.candidate_table import load_scored
from casmi_eval.ranking.ranker import RANKER_FILE, Ranker
from casmi_eval.ranking.routing import is_generated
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
    """The first guesses; the best known structure, if proposals lead; and the answer, wherever it ranks."""
    is_shown = ranking["rank"] <= details.SHOWN_GUESSES
    best_known_rank = ranking[~is_generated(ranking)].groupby("molecule_id")["rank"].min()
    is_shown |= ranking["rank"] == ranking["molecule_id"].map(best_known_rank)
    if assessment:
        answer_rank = pd.read_parquet(assessment / MOLECULES_FILE).set_index("molecule_id")["rank"].astype(float)
        is_shown |= ranking["rank"] == ranking["molecule_id"].map(answer_rank)
    shown = with_formulas(ranking[is_shown & ~is_placeholder(ranking)])
    shown = shown.assign(**{name: np.nan for name in details.SHOWN_EVIDENCE if name not in shown})  # of other methods
    columns = ["molecule_id", "route", *details.SHOWN_FACTS, *details.SHOWN_EVIDENCE]
    return shown[columns].assign(scorer=None, inputs=None).reset_index(drop=True)


def _names_of(seeds: pd.Series, library: Library, database: list[Path]) -> pd.Series:
    """By SMILES, the library's name, or else the database's name or id."""
    names = library.structures.set_index("smiles")["name"].dropna()
    unnamed = seeds[~seeds.isin(names.index)]
    if len(unnamed):
        skeletons = np.array([skeleton(smiles) or 0 for smiles in unnamed], np.int64)
        listed = Database(database).with_skeletons(skeletons, ("parent", "name", "database_id")).set_index("parent")
        names = pd.concat([names, listed["name"].dropna(), listed["database_id"].dropna()])
    return names[~names.index.duplicated()]


def _with_seed_names(shown: pd.DataFrame, library: Library, database: list[Path]) -> pd.DataFrame:
    seeds = shown.assign(donor_smiles=details.donors_of(shown["edit"]))[list(details.SEED_NAMES)]
    names = _names_of(seeds.stack().dropna().drop_duplicates(), library, database)
    return shown.assign(**{name: seeds[of].map(names).astype("string") for of, name in details.SEED_NAMES.items()})


def _write_spectra(
    out: Path, mirrors: Mirrors, ranking: pd.DataFrame, shown: pd.DataFrame, tolerance_da: float
) -> None:
    seeds = shown[["molecule_id"]].assign(smiles=shown["parent_smiles"]).dropna()
    drawn = pd.concat([shown[["molecule_id", "smiles"]], seeds])
    references = mirrors.references(ranking, drawn, tolerance_da)
    references.to_parquet(out / layout.DETAIL_REFERENCES, index=False, compression="zstd")
    mirrors.spectra().to_parquet(out / layout.DETAIL_PEAKS, index=False, compression="zstd")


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
    database: list[Path]  # It names the seeds of proposals.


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
    library = sources.open_library()
    mirrors = Mirrors(own, own.cleaned(settings.peaks), library, *matches)
    shown = _with_seed_names(_shown_candidates(ranked, assessment), library, behind.database)
    _write_spectra(out, mirrors, ranked, shown, settings.tolerance_da)

    annotations = annotation_table(ranked, own.spectra, as_records(read_skipped([queries])))
    references = mirrors.best_references(ranked[ranked["rank"] == 1]).reindex(annotations["molecule_id"])
    annotations[REFERENCE_COLUMNS] = references[REFERENCE_COLUMNS].reset_index(drop=True)
    annotations.to_parquet(out / layout.DETAIL_ANNOTATIONS, index=False)
    if purpose == "queries":
        pq.write_table(own.spectra.drop_columns("molecule"), out / layout.DETAIL_SPECTRA, compression="zstd")

    notes = details.DetailNotes(
        format_version=layout.DETAILS_FORMAT_VERSION, tolerance_da=settings.tolerance_da, input_names={}
    )
    if behind.scored and len(shown):
        learned = _keep_ranker(behind.ranker, out)
        numbers = own.molecules.select(["molecule_id", "molecule"]).to_pandas()
        shown, notes["input_names"] = with_inputs(
            shown.merge(numbers), load_scored(behind.scored, own), learned, _roles(behind.evidence) if learned else {}
        )
    shown.to_parquet(out / layout.DETAIL_CANDIDATES, index=False)
    (out / layout.DETAIL_NOTES).write_text(json.dumps(notes), encoding="utf-8")
