"""Each molecule's uncut pool: the candidates of all sources, one for each key."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from casmi_eval.candidates.mass_agreement import with_mass_agreement
from casmi_eval.candidates.merging import offer_table, one_per_key, with_library_links
from casmi_eval.candidates.registry import SOURCES
from casmi_eval.candidates.source import Offers, Request, Source
from casmi_eval.candidates.stored import DESCRIPTORS_FOLDER, POOL_FILE
from casmi_eval.chem.identity import Identity
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.retrieval.database import Database
from casmi_eval.retrieval.failures import Failure, attempt, attempt_together, split_outcomes, write_failures
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.masked import MaskedView
from casmi_eval.retrieval.masses import neutral_masses
from casmi_eval.retrieval.queries import Query, QuerySet
from casmi_eval.retrieval.query_spectra import CleanedQueries
from casmi_eval.retrieval.skipped import ignore, skip_log
from casmi_eval.retrieval.structure_table import describe_structures
from casmi_eval.settings import WHOLE, Peaks, Pool, Shard
from casmi_eval.steps import Resources, step


@dataclass(frozen=True)
class Offered:
    """What the sources offered, each batch with its molecule's number."""

    batches: list[tuple[int, Offers]]
    failures: list[Failure]


def gather_offers(
    queries: QuerySet, cleaned: CleanedQueries, library: Library, database: Database, request: Request
) -> Offered:
    sources = {name: resolve_name(path)(request) for name, path in SOURCES.items()}
    offered = Offered([], [])
    for query in queries:
        _ask_sources(sources, query, cleaned, MaskedView.of(library, database, query), offered)
    return offered


def _ask_sources(
    sources: dict[str, Source], query: Query, cleaned: CleanedQueries, view: MaskedView, offered: Offered
) -> None:
    for name, source in sources.items():

        def ask(source: Source = source) -> None:
            for offers in source.offer(cleaned.of(query), view):
                offered.batches.append((query.molecule, offers))

        if source.applies and (failure := attempt(f"{name} source", query, ask)):
            offered.failures.append(failure)


def without_unusable(offers: pd.DataFrame, offered: Offered, on_skip: OnSkip) -> pd.DataFrame:
    """`offers` is the `offer_table` of `offered`, with each structure's facts."""
    starts = np.cumsum([0, *(len(batch.structures) for _, batch in offered.batches)])
    is_usable = (offers["cause"] == "").to_numpy()
    for row in np.flatnonzero(~is_usable):
        number = starts.searchsorted(row, "right") - 1
        batch = offered.batches[number][1]
        file, place = batch.places[row - starts[number]] if batch.places else (batch.origin, "")
        on_skip(Skipped(file, place, offers["cause"].iat[row], offers["text"].iat[row]))
    return offers[is_usable]


def merge_offers(
    offers: pd.DataFrame,
    queries: QuerySet,
    library: Library,
    pool: Pool,
    identity: Identity,
    submitted_purpose: str,
    threads: int,
) -> tuple[pd.DataFrame, list[Failure]]:
    """The pools, sorted by molecule and structure hash."""
    masses = neutral_masses(queries.conditions, pool.adducts)
    submitted = queries.for_purpose(submitted_purpose).molecules["molecule"].to_numpy()

    def merged(some: Sequence[Query]) -> pd.DataFrame:
        own = offers[offers["molecule"].isin([query.molecule for query in some])]
        own = with_library_links(own, some, library)
        # A twin that only the full key reveals is rare. It is worth that time only in a pool that is submitted.
        own = own.assign(if_open=np.where(own["molecule"].isin(submitted), "keys", "apart"))
        return with_mass_agreement(one_per_key(own, identity, threads), masses, max(pool.tolerances_ppm))

    tables, failures = split_outcomes(attempt_together("pool", list(queries), merged))
    table = pd.concat(tables or [merged([])])
    return table.sort_values(["molecule", "tiebreak"], ignore_index=True), failures


@step(
    "pool",
    "Gather the uncut pools of a shard of molecules.",
    "predict",
    Resources(2000, per_library_mb=0.6, threads="all", minutes=240),
    group="evidence",
    plugins=SOURCES.values(),
)
def build_pools(
    out: Path,
    *,
    queries: Path,
    catalog: Path,
    index: Path,
    database: list[Path],
    candidates: list[Path],
    pool: Pool,
    peaks: Peaks,
    identity: Identity,
    prior_column: str | None = None,
    scores: Path | None = None,
    submitted_purpose: str = "queries",
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    library, molecules = Library(catalog, index), QuerySet.load(queries, shard)
    everyone = pd.read_parquet(queries / "molecules.parquet", columns=["molecule_id", "molecule"])
    numbers = dict(zip(everyone["molecule_id"], everyone["molecule"], strict=True))
    is_first_shard = shard[0] == 0
    with skip_log(out, "candidates") as on_skip:
        # Every shard reads the whole lists, and one is enough to tell of their faults.
        request = Request(pool, candidates, prior_column, scores, numbers, on_skip if is_first_shard else ignore)
        offered = gather_offers(molecules, CleanedQueries(molecules, peaks), library, Database(database), request)
        offers = offer_table(offered.batches)
        facts = describe_structures(sorted(set(offers["text"].tolist())), out / DESCRIPTORS_FOLDER, threads)
        offers = without_unusable(offers.merge(facts, "left", on="text"), offered, on_skip)
    table, failures = merge_offers(offers, molecules, library, pool, identity, submitted_purpose, threads)
    table.to_parquet(out / POOL_FILE)
    write_failures(out, offered.failures + failures)
