"""Each molecule's uncut pool: the candidates of all sources, one for each key."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.candidates.hypothesis_table import Hypotheses, Weighed
from casmi_eval.candidates.mass_agreement import with_mass_agreement
from casmi_eval.candidates.one_per_key import offer_table, one_per_key, with_library_links, with_proposals
from casmi_eval.candidates.registry import SOURCES
from casmi_eval.candidates.source import Offers, Request, Source
from casmi_eval.candidates.tables import DATABASE_ROWS_FILE, DESCRIPTORS_FOLDER, HYPOTHESES_FILE, POOL_FILE
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.chem.parent import UNPARSEABLE
from casmi_eval.database.database import Database
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.library.library import Library
from casmi_eval.library.masses import neutral_masses
from casmi_eval.library.skipped import ignore, skip_log
from casmi_eval.library.structure_table import describe_structures, parents_of
from casmi_eval.queries.failures import Failure, attempt, attempt_each, attempt_together, read_failures, write_failures
from casmi_eval.queries.found_formulas import read_formulas
from casmi_eval.queries.hypotheses import hypotheses_of
from casmi_eval.queries.query_set import Query, QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.masked import MaskedView, SourceFolders
from casmi_eval.settings import WHOLE, Generate, Peaks, Pool, Shard
from casmi_eval.support.parallel import map_threads
from casmi_eval.support.row_groups import in_order
from casmi_eval.support.steps import Record, Resources, step


@dataclass(frozen=True)
class Offered:
    """What the sources offered, each batch with its molecule's number."""

    batches: list[tuple[int, Offers]]
    failures: list[Failure]


def _with_parents(offers: pd.DataFrame, threads: int) -> pd.DataFrame:
    """Add each one's `smiles`, or the `cause` why it has none."""
    texts = sorted(set(offers.loc[~offers["is_parent"], "text"].tolist()))
    if not texts:
        return offers.assign(smiles=offers["text"], cause="")
    parents = parents_of(texts, threads).set_index("text").reindex(offers["text"]).set_axis(offers.index)
    return offers.assign(smiles=parents["smiles"].fillna(offers["text"]), cause=parents["cause"].fillna(""))


def _described(
    offered: Offered, on_skip: OnSkip, folder: Path | None, threads: int
) -> tuple[pd.DataFrame, Descriptors]:
    """The `offer_table` with each structure's facts, but without the unusable ones, which are told of."""
    offers = _with_parents(offer_table(offered.batches), threads)
    codes, parents = pd.factorize(offers["smiles"], sort=True)
    facts, descriptors = describe_structures(parents.tolist(), folder, threads)
    offers = pd.concat([offers, facts.drop(columns="smiles").take(codes).set_axis(offers.index)], axis=1)
    starts = np.cumsum([0, *(len(batch.structures) for _, batch in offered.batches)])
    is_usable = offers["mass_da"].notna().to_numpy()
    is_the_users = offers["proposal"].to_numpy() < 0  # A product that RDKit refuses is simply no candidate.
    for row in np.flatnonzero(~is_usable & is_the_users):
        number = starts.searchsorted(row, "right") - 1
        batch = offered.batches[number][1]
        file, place = batch.places[row - starts[number]] if batch.places else (batch.origin, "")
        on_skip(Skipped(file, place, offers["cause"].iat[row] or UNPARSEABLE, offers["text"].iat[row]))
    return offers[is_usable], descriptors


class MadePools(NamedTuple):
    table: pd.DataFrame  # sorted by molecule, hypothesis and structure hash
    database_rows: pd.DataFrame  # molecule, tiebreak and row
    descriptors: Descriptors
    hypotheses: pd.DataFrame | None  # None for a method that weighs no adducts
    failures: list[Failure]

    def save(self, folder: Path) -> None:
        """Write the tables. The descriptors are there already."""
        self.table.to_parquet(folder / POOL_FILE)
        self.database_rows.to_parquet(folder / DATABASE_ROWS_FILE, index=False)
        if self.hypotheses is not None:
            self.hypotheses.to_parquet(folder / HYPOTHESES_FILE, index=False)


class PoolMaker:
    """Asks the sources that apply to a request for each molecule's candidates, and merges what they offer."""

    def __init__(self, library: Library, database: Database, request: Request) -> None:
        self._library, self._database, self._request = library, database, request
        sources: dict[str, Source] = {name: resolve_name(path)(request) for name, path in SOURCES.items()}
        self.sources = {name: source for name, source in sources.items() if source.applies}

    def gather_offers(self, queries: QuerySet, cleaned: CleanedQueries, threads: int) -> Offered:
        def ask_all(query: Query) -> Offered:
            offered, view = Offered([], []), MaskedView.of(self._library, self._database, query)

            def ask(source: Source) -> None:
                for offers in source.offer(cleaned.of(query), view):
                    offered.batches.append((query.molecule, offers))

            for name, source in self.sources.items():
                is_spared = source.proposes and query.purpose == "train"
                if not is_spared and (failure := attempt(f"{name} source", query, partial(ask, source))):
                    offered.failures.append(failure)
            return offered

        any_proposes = any(source.proposes for source in self.sources.values())  # The others hold the GIL.
        parts = list(map_threads(ask_all, list(queries), threads if any_proposes else 1, "Gathering candidates"))
        batches = [batch for part in parts for batch in part.batches]
        return Offered(batches, [failure for part in parts for failure in part.failures])

    def make(self, queries: QuerySet, cleaned: CleanedQueries, threads: int, folder: Path | None = None) -> MadePools:
        offered = self.gather_offers(queries, cleaned, threads)
        return pools_of(offered, queries, cleaned, self._library, self._request, threads, folder)


def _hypotheses(queries: QuerySet, cleaned: CleanedQueries, pool: Pool) -> tuple[Hypotheses | None, list[Failure]]:
    if not cleaned.has_formulas:
        return None, []

    def weigh(query: Query) -> Weighed:
        spectra = cleaned.of(query)
        return Weighed(spectra, hypotheses_of(spectra, pool))

    found, failures = attempt_each("adducts", queries, weigh, 1, "Listing adducts")
    return Hypotheses(found), failures


def pools_of(
    offered: Offered,
    queries: QuerySet,
    cleaned: CleanedQueries,
    library: Library,
    request: Request,
    threads: int,
    folder: Path | None,
) -> MadePools:
    """Merge the offers into each molecule's pool. The descriptors are kept in `folder`, or else in memory."""
    offers, descriptors = _described(offered, request.on_unusable, folder, threads)
    hypotheses, of_hypotheses = _hypotheses(queries, cleaned, request.pool)
    if hypotheses:
        masses = hypotheses.masses()
    else:
        masses = neutral_masses(queries.conditions, request.pool.adducts).assign(hypothesis=0, is_borrowed=False)

    def merged(some: Sequence[Query]) -> tuple[pd.DataFrame, pd.DataFrame]:
        own = offers[offers["molecule"].isin([query.molecule for query in some])]
        pool, rows = one_per_key(with_library_links(own, some, library), request, threads)
        return with_mass_agreement(pool, masses, max(request.pool.tolerances_ppm)), rows

    outcomes = attempt_together("pool", list(queries), merged)
    failures = of_hypotheses + [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    parts = [outcome for outcome in outcomes if not isinstance(outcome, Failure)]
    table, rows = (pd.concat(tables) for tables in zip(*parts or [merged([])], strict=True))
    table = in_order(table, "molecule", "hypothesis", "tiebreak")
    table = hypotheses.described(table) if hypotheses else table.assign(adduct_log_prior=np.float32(0))
    table = with_proposals(table, offered.batches, are_asked_for=request.edits is not None)
    return MadePools(table, rows, descriptors, hypotheses.table() if hypotheses else None, offered.failures + failures)


class GivenCandidates(Record):
    """The user's fixed lists, and an outside model's table of scores."""

    candidates: list[Path]
    prior_column: str | None = None
    scores: Path | None = None


class PoolSettings(Record):
    """What a pool is asked to hold."""

    pool: Pool
    peaks: Peaks
    identity: Identity
    twin_finder: str | None = None
    generate: Generate | None = None


@step(
    "pool", Resources(2000, per_library_mb=0.6, per_database_mb=3, threads="all", minutes=240), plugins=SOURCES.values()
)
def build_pools(
    out: Path,
    *,
    queries: Path,
    sources: SourceFolders,
    given: GivenCandidates,
    settings: PoolSettings,
    edits: Path | None = None,
    formulas: Path | None = None,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    molecules = QuerySet.load(queries, shard)
    everyone = pd.read_parquet(queries / "molecules.parquet", columns=["molecule_id", "molecule"])
    numbers = dict(zip(everyone["molecule_id"], everyone["molecule"], strict=True))
    with skip_log(out, "candidates") as log:
        on_skip = log if shard[0] == 0 else ignore  # Every shard reads the whole lists; one tells of their faults.
        request = Request(
            pool=settings.pool,
            identity=settings.identity,
            twin_finder=settings.twin_finder,
            lists=given.candidates,
            prior_column=given.prior_column,
            scores=given.scores,
            numbers=numbers,
            generate=settings.generate,
            edits=edits,
            on_unusable=log,
            on_skip=on_skip,
        )
        maker = PoolMaker(sources.open_library(), sources.open_database(), request)
        made = maker.make(
            molecules,
            CleanedQueries(molecules, settings.peaks, read_formulas(formulas)),
            threads,
            out / DESCRIPTORS_FOLDER,
        )
    made.save(out)
    own = set(molecules.numbers.tolist())
    of_formulas = [failure for failure in read_failures(formulas) if failure.molecule in own] if formulas else []
    write_failures(out, of_formulas + made.failures)
