"""Let a kind of evidence score each molecule's pool, behind that molecule's mask."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.candidates.tables import DESCRIPTORS_FOLDER, POOL_FILE, read_hypotheses
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.evidence.kind import Candidates, Case, Columns, Kind, KindChoice, Model, WithReferences, open_kind
from casmi_eval.evidence.tables import Evidence, pool_rows, row_keys
from casmi_eval.evidence.trained_kind import LearningKind
from casmi_eval.evidence.training import load_models
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.queries.failures import Failure, attempt_each, read_failures
from casmi_eval.queries.query_set import BLIND, Query, QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries, QuerySpectra
from casmi_eval.search.hits import HITS_FILE, REFERENCES_FILE, Matches, match_table
from casmi_eval.search.masked import Hits, MaskedLibrary
from casmi_eval.settings import WHOLE, Peaks, Shard
from casmi_eval.support.arrays import Array
from casmi_eval.support.steps import Record

_POOL_COLUMNS = ["molecule", "hypothesis", "smiles", "structure", "descriptor", "origin"]
_NO_HITS = Matches(match_table({})).of(0)


class Part(NamedTuple):
    """The candidates under one hypothesis of a molecule's mass, and its spectra with their adducts under it."""

    rows: Array  # of the pools
    spectra: QuerySpectra
    spectrum_rows: Array  # their places among all of the molecule's


@dataclass
class Pools:
    """A query set with its candidates, and its analogs if they were searched for."""

    queries: QuerySet
    cleaned: CleanedQueries
    library: Library
    table: pd.DataFrame
    descriptors: Descriptors
    analogs: Matches | None = None
    search_failures: list[Failure] = field(default_factory=list)
    hypotheses: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        self._is_generated = (self.table["origin"] == "generated").to_numpy(bool)
        self._molecule, self._smiles, self._structure, self._descriptor = (
            self.table[name].to_numpy() for name in ("molecule", "smiles", "structure", "descriptor")
        )
        self._adducts: dict[tuple[int, int], Array] = {}
        if self.hypotheses is not None:
            self._hypothesis = self.table["hypothesis"].to_numpy()
            keys = zip(self.hypotheses["molecule"], self.hypotheses["hypothesis"], strict=True)
            self._adducts = dict(zip(keys, self.hypotheses["adducts"], strict=True))

    def rows_of(self, query: Query) -> Array:
        return pool_rows(self._molecule, self._is_generated, query)

    def parts_of(self, query: Query) -> Iterator[Part]:
        """Split a molecule's pool by hypothesis. A control has another's spectra, to which those do not apply."""
        rows, spectra = self.rows_of(query), self.cleaned.of(query)
        if query.molecule >= BLIND or (query.molecule, 0) not in self._adducts:
            yield Part(rows, spectra, np.arange(len(query.rows)))
            return
        for number in np.unique(self._hypothesis[rows]).tolist():
            adducts = np.asarray(self._adducts[query.molecule, number], object)
            yield Part(rows[self._hypothesis[rows] == number], spectra.labelled(adducts), np.flatnonzero(adducts != ""))

    def case_of(self, query: Query, part: Part, kind: Kind, model: Model) -> Case | None:
        """Gather what a kind may see of a molecule. None for one without a candidate or a peak."""
        rows = part.rows
        if not len(rows) or not len(part.spectra.usable):
            return None
        library = MaskedLibrary.of(self.library, query)
        # A control hides more than its pool was built behind.
        structures = library.known(self._structure[rows])
        candidates = Candidates(self._smiles[rows], structures, self.descriptors, self._descriptor[rows])
        analogs = self.analogs.of(query.molecule) if kind.uses_analogs and self.analogs else _NO_HITS
        analogs = analogs.take(np.flatnonzero(np.isin(analogs.spectrum, part.spectrum_rows)))
        analogs = analogs._replace(spectrum=part.spectrum_rows.searchsorted(analogs.spectrum))
        return Case(part.spectra, candidates, library, analogs, model)


def _as_declared(columns: Columns, kind: Kind, n_candidates: int) -> dict[str, Array]:
    if set(columns) != set(kind.columns):
        raise ValueError(f"it declares the columns {sorted(kind.columns)}, but gave {sorted(columns)}")
    values = {name: np.asarray(column, np.float32) for name, column in columns.items()}
    for name, column in values.items():
        if column.shape != (n_candidates,) or np.isinf(column).any():
            raise ValueError(f"{name} needs a finite number or NaN for each of the {n_candidates} candidates")
    return values


def score_pools(
    name: str, kind: Kind, pools: Pools, models: Mapping[int, Model], threads: int
) -> tuple[Evidence, dict[int, Hits]]:
    """The evidence, and by molecule the references that the kind named."""
    references: dict[int, Hits] = {}

    def score(query: Query) -> list[dict[str, Array]]:
        if isinstance(kind, LearningKind) and query.model not in models:
            return []
        tables, matches = [], []
        for part in pools.parts_of(query):
            case = pools.case_of(query, part, kind, models.get(query.model, {}))
            columns = kind.score(case) if case else None
            if isinstance(columns, WithReferences):
                columns, own = columns
                matches.append(own._replace(spectrum=part.spectrum_rows[own.spectrum]))
            if columns is not None:
                tables.append(row_keys(part.rows, query) | _as_declared(columns, kind, len(part.rows)))
        if matches:
            references[query.molecule] = Hits(*map(np.concatenate, zip(*matches, strict=True)))
        return tables

    workers = threads if kind.is_thread_safe else 1
    scored, failures = attempt_each(f"{name} evidence", pools.queries, score, workers, f"Scoring {name} evidence")
    if kind.uses_analogs:
        failures += pools.search_failures
    return Evidence.of([table for own in scored.values() for table in own], kind.columns, failures), references


class FoundCandidates(Record):
    """A shard's pools, and its analogs if the kind uses them."""

    pool: Path
    hits: Path | None = None


def score_kind(
    out: Path,
    *,
    choice: KindChoice,
    queries: Path,
    found: FoundCandidates,
    sources: LibraryFolders,
    peaks: Peaks,
    models: Path | None = None,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    """The step of every kind's rule, `<name>_evidence`."""
    molecules = QuerySet.load(queries, shard)
    pools = Pools(
        molecules,
        CleanedQueries(molecules, peaks),
        sources.open_library(),
        pd.read_parquet(found.pool / POOL_FILE, columns=_POOL_COLUMNS),
        Descriptors.load(found.pool / DESCRIPTORS_FOLDER),
        Matches(pd.read_parquet(found.hits / HITS_FILE)) if found.hits else None,
        read_failures(found.hits) if found.hits else [],
        read_hypotheses([found.pool]),
    )
    opened = open_kind(choice)
    evidence, references = score_pools(choice.name, opened, pools, load_models(models) if models else {}, threads)
    evidence.save(out)
    match_table(references).to_parquet(out / REFERENCES_FILE)
