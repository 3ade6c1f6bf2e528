"""Each molecule's second pool: the structures of its shortlist that no preferred source has.

It is a table of its own, so adding a wide database changes no other pool, evidence or ranker.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.candidates.pool import MadePools, Offered, pools_of
from casmi_eval.candidates.source import Offers, Request
from casmi_eval.candidates.tables import (
    DESCRIPTORS_FOLDER,
    GENERATED_TWIN,
    POOL_FILE,
    WIDE_COUNT,
    WIDE_FORMULAS_FILE,
    WIDE_PLACE,
)
from casmi_eval.candidates.wide.cascade import FORMULA_TYPES, Shortlist, shortlist
from casmi_eval.candidates.wide.masks import ADDED_ROW, WideMask, read_masks
from casmi_eval.chem.identity.keys import Identity
from casmi_eval.database.wide import WideDatabase
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.library.skipped import skip_log
from casmi_eval.library.structure_table import find_twins
from casmi_eval.queries.failures import attempt_each, write_failures
from casmi_eval.queries.found_formulas import read_formulas
from casmi_eval.queries.query_set import Query, QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.masked import MaskedLibrary
from casmi_eval.settings import WHOLE, Peaks, Pool, Shard
from casmi_eval.support.row_groups import in_order
from casmi_eval.support.steps import Record, Resources, step

COMPARED_COLUMNS = ["molecule", "smiles", "skeleton", "protons", "origin", "tiebreak"]
_LOOK_ALIKES = ["molecule", "skeleton", "protons"]
_CANDIDATE = ["molecule", "tiebreak"]
_OWN_HASH = 0x57494445  # It keeps a wide candidate's `tiebreak` apart from that of its generated twin.


class WidePools(NamedTuple):
    made: MadePools
    formulas: pd.DataFrame  # by `molecule`, what the cascade's first stage kept and cut


def _stacked(tables: Mapping[int, pd.DataFrame], types: Mapping[str, type]) -> pd.DataFrame:
    empty = pd.DataFrame(columns=["molecule", *types]).astype({"molecule": int, **types})
    return pd.concat([empty, *(table.assign(molecule=molecule) for molecule, table in tables.items())])


def _with_places(made: MadePools, shortlists: Mapping[int, Shortlist]) -> MadePools:
    """Add `WIDE_PLACE`, and as `WIDE_COUNT` the rows passed over. Give each candidate all its rows of the database."""
    places = {
        molecule: pd.DataFrame(
            {"row": own.structures.row, WIDE_PLACE: np.arange(len(own.structures)) + 1, WIDE_COUNT: own.n_passed_over}
        )
        for molecule, own in shortlists.items()
    }
    placed = made.database_rows.merge(_stacked(places, dict.fromkeys(("row", WIDE_PLACE, WIDE_COUNT), int)))
    table = made.table.join(placed.groupby(_CANDIDATE)[[WIDE_PLACE, WIDE_COUNT]].min(), on=_CANDIDATE)
    rows = _stacked({molecule: own.rows for molecule, own in shortlists.items()}, {"row": int, "offered_row": int})
    rows = made.database_rows.rename(columns={"row": "offered_row"}).merge(rows[rows["row"] != ADDED_ROW])
    return made._replace(table=table, database_rows=rows.drop(columns="offered_row"))


def _only_wide(wide: pd.DataFrame, others: pd.DataFrame, identity: Identity, threads: int) -> pd.DataFrame:
    """Drop the candidates that a preferred source has, and mark those that were generated too."""
    both = pd.concat([wide[COMPARED_COLUMNS], others[COMPARED_COLUMNS]], ignore_index=True)
    is_wide = both["origin"] == "wide"
    has_rival = is_wide.groupby([both[name] for name in _LOOK_ALIKES]).transform("nunique") > 1
    both = both[has_rival].assign(key=find_twins(both[has_rival], ["molecule"], identity, "apart", threads)["key"])
    others = both[both["origin"] != "wide"].assign(is_preferred=lambda rows: rows["origin"] != "generated")
    twins = others.groupby(["molecule", "key"]).agg(is_preferred=("is_preferred", "any"), twin=("tiebreak", "min"))
    found = both[both["origin"] == "wide"].join(twins.astype({"twin": "Int64"}), on=["molecule", "key"])
    found = found.reindex(range(len(wide)))
    wide = wide.assign(**{GENERATED_TWIN: found["twin"].array})
    return wide[~found["is_preferred"].eq(True).to_numpy()]


class WidePoolMaker:
    def __init__(self, library: Library, database: WideDatabase, request: Request, size: int) -> None:
        self._library, self._database, self._size = library, database, size
        self._request = replace(request, twin_finder=None)

    def make(
        self,
        queries: QuerySet,
        cleaned: CleanedQueries,
        others: pd.DataFrame,
        masks: Mapping[int, WideMask],
        threads: int,
        folder: Path | None = None,
    ) -> WidePools:
        """`others` has the `COMPARED_COLUMNS` of the molecules' first pools."""
        request = self._request

        def cut(query: Query) -> Shortlist | None:
            library, mask = MaskedLibrary.of(self._library, query), masks.get(query.molecule, WideMask())
            return shortlist(cleaned.of(query), library, self._database, mask, request.pool, self._size)

        found, failures = attempt_each("wide database", queries, cut, threads, "Searching the wide database")
        shortlists = {molecule: own for molecule, own in found.items() if own}
        batches = [(molecule, Offers("wide", own.structures, by_mass=True)) for molecule, own in shortlists.items()]
        made = pools_of(Offered(batches, failures), queries, cleaned, self._library, request, threads, folder)
        made = _with_places(made, shortlists)
        table = _only_wide(made.table, others, request.identity, threads)
        table[WIDE_COUNT] += table.groupby(["molecule", "hypothesis"])["smiles"].transform("size")
        table[WIDE_PLACE] = table.groupby("molecule")[WIDE_PLACE].rank(method="first").astype(np.int64)
        table, rows = (own.assign(tiebreak=own["tiebreak"] ^ _OWN_HASH) for own in (table, made.database_rows))
        made = made._replace(table=in_order(table, "molecule", "hypothesis", "tiebreak"), database_rows=rows)
        formulas = _stacked({molecule: own.formulas for molecule, own in shortlists.items()}, FORMULA_TYPES)
        return WidePools(made, formulas)


class WideSettings(Record):
    """`size` is that of a molecule's shortlist."""

    pool: Pool
    peaks: Peaks
    identity: Identity
    size: int


class WideSource(Record):
    """The wide database. A panel's `masks` also say which of its molecules are searched."""

    wide_database: list[Path]
    masks: Path | None = None


@step("wide_pool", Resources(3000, per_library_mb=0.6, threads="all", minutes=480))
def build_wide_pools(
    out: Path,
    *,
    queries: Path,
    first_pool: Path,
    source: WideSource,
    sources: LibraryFolders,
    settings: WideSettings,
    formulas: Path | None = None,
    shard: Shard = WHOLE,
    threads: int = 1,
) -> None:
    """`first_pool` is of the same shard."""
    molecules, masks = QuerySet.load(queries, shard), read_masks(source.masks) if source.masks else {}
    if source.masks:
        molecules = molecules.among(list(masks))
    cleaned = CleanedQueries(molecules, settings.peaks, read_formulas(formulas))
    others = pd.read_parquet(first_pool / POOL_FILE, columns=COMPARED_COLUMNS)
    with skip_log(out, "wide_structures") as on_skip:
        request = Request(settings.pool, settings.identity, on_unusable=on_skip)
        maker = WidePoolMaker(sources.open_library(), WideDatabase(source.wide_database), request, settings.size)
        made, cut = maker.make(molecules, cleaned, others, masks, threads, out / DESCRIPTORS_FOLDER)
    made.save(out)
    cut.to_parquet(out / WIDE_FORMULAS_FILE, index=False)
    write_failures(out, made.failures)
