"""Each molecule's uncut pool: candidates from the library and the database, one for each key."""

from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval import limits
from casmi_eval.arrays import expand_ranges
from casmi_eval.chem.identity import Identity
from casmi_eval.errors import InputError
from casmi_eval.io.candidates import read_candidates
from casmi_eval.io.schema import OnSkip, Skipped
from casmi_eval.retrieval.database import Database
from casmi_eval.retrieval.library import Library
from casmi_eval.retrieval.masses import neutral_masses, window_da, with_permanent_ions
from casmi_eval.retrieval.peaks import Spectra
from casmi_eval.retrieval.queries import QuerySet
from casmi_eval.retrieval.skipped import ignore, place_name, skip_log
from casmi_eval.retrieval.structure_table import describe_structures, find_twins
from casmi_eval.settings import WHOLE, Peaks, Pool, Search, Shard

# A library spectrum this similar, at the query's precursor, joins the pool whatever the query's adduct says.
_LIBRARY_HIT_SIMILARITY = 0.7
_LIBRARY_HIT_REACH_DA = 0.02
_OFFER = {
    "molecule": "int64",
    "smiles": "str",
    "name": "string",
    "database_id": "string",
    "prior": "float64",
    "outside_score": "float64",
}


def _offers(frame: pd.DataFrame, *, structure: object = -1, by_mass: bool = True, offered: bool = True) -> pd.DataFrame:
    """Rows on their way into a pool. `structure` is the library's number, or -1 for a row of the database.

    Only a row that came `by_mass` alone is subject to the mass tolerance.
    """
    offers = frame.reindex(columns=list(_OFFER)).astype(_OFFER)
    return offers.assign(structure=structure, by_mass=by_mass, offered=offered).astype({"structure": "int64"})


def _unmasked(frame: pd.DataFrame, column: str, queries: QuerySet, mask: str) -> pd.DataFrame:
    hidden = queries.molecules.select(["molecule", mask]).to_pandas().explode(mask).dropna().astype("int64")
    return frame[~pd.MultiIndex.from_frame(frame[["molecule", column]]).isin(pd.MultiIndex.from_frame(hidden))]


def _refuse_if_too_many(counts: pd.Series, queries: QuerySet, fix: str) -> None:
    if len(counts) and counts.max() > limits.MAX_CANDIDATES_PER_MOLECULE:
        name = next(query.molecule_id for query in queries if query.molecule == counts.idxmax())
        raise InputError(
            f"molecule {name!r} has {counts.max():,} candidates; "
            f"the limit is {limits.MAX_CANDIDATES_PER_MOLECULE:,}. {fix}"
        )


def _by_mass(masses: pd.DataFrame, queries: QuerySet, library: Library, database: Database, ppm: float) -> pd.DataFrame:
    windows = with_permanent_ions(masses[["molecule", "neutral_da"]].drop_duplicates())
    low_da, high_da = window_da(windows["neutral_da"].to_numpy(), ppm)
    counts = pd.Series(database.count(low_da, high_da)).groupby(windows["molecule"]).max()
    _refuse_if_too_many(counts, queries, "Narrow pool.tolerances_ppm, or use a smaller database.")
    by_mass = library.structures.sort_values("mass_da", kind="stable").rename_axis("structure").reset_index()
    places, owners = expand_ranges(
        by_mass["mass_da"].searchsorted(low_da), by_mass["mass_da"].searchsorted(high_da, "right")
    )

    def reached(rows: pd.DataFrame, column: str, mask: str) -> pd.DataFrame:
        rows = rows.join(windows[["molecule", "ion_charge"]], on="owner")
        rows = rows[(rows["ion_charge"] == 0) | (rows["ion_charge"] == rows["charge"])]
        return _unmasked(rows.drop_duplicates(["molecule", column]), column, queries, mask)

    known = reached(by_mass.iloc[places].assign(owner=owners), "structure", "hidden_structures")
    listed = reached(database.within(low_da, high_da), "row", "hidden_rows")
    return pd.concat([_offers(listed), _offers(known, structure=known["structure"].to_numpy())], ignore_index=True)


def _library_hits(queries: QuerySet, spectra: Spectra, library: Library) -> pd.DataFrame:
    pairs = []
    for query in queries:
        hits, _ = library.index.top_hits(
            spectra,
            query.rows,
            Search(similarity="entropy", tolerance_da=0.01),
            10,
            shifted=False,
            hidden=query.mask(library),
            groups=library.structure_of,
            floor=_LIBRARY_HIT_SIMILARITY,
        )
        gap_da = np.abs(library.index.spectra.precursor_mz[hits] - spectra.precursor_mz[query.rows, None])
        pairs += [(query.molecule, hit) for hit in hits[(hits >= 0) & (gap_da <= _LIBRARY_HIT_REACH_DA)]]
    molecules, hits = np.array(pairs, np.int64).reshape(-1, 2).T
    structures = library.structure_of[hits]
    return _offers(library.structures.iloc[structures].assign(molecule=molecules), structure=structures, by_mass=False)


def _listed(
    files: list[Path], queries: QuerySet, all_ids: set[str], column: str | None, name: str, on_skip: OnSkip
) -> pd.DataFrame:
    """Candidates given by molecule, with their numeric `column` under `name`."""
    numbers = queries.molecules.select(["molecule_id", "molecule"]).to_pandas()
    frames = [_offers(pd.DataFrame())]
    for path in files:
        for table in read_candidates(path, on_skip=on_skip, numeric_columns=[column] if column else []):
            rows = table.to_pandas().rename(columns={column: name})
            for row in rows[~rows["molecule_id"].isin(all_ids)].itertuples():
                on_skip(Skipped(str(path), place_name(path, row.place), "molecule_id of no query", row.molecule_id))
            rows = rows.merge(numbers, on="molecule_id")
            frames.append(_offers(rows, by_mass=False).assign(file=str(path), place=rows["place"]))
    listed = pd.concat(frames, ignore_index=True)
    _refuse_if_too_many(listed["molecule"].value_counts(), queries, "Shorten its list in `candidates`.")
    return listed


def _mass_agreement(pool: pd.DataFrame, masses: pd.DataFrame, ppm: float) -> pd.DataFrame:
    """Each candidate's smallest mass error, and the share of its molecule's spectra whose adduct points to it."""
    kinds = pool[["molecule", "formula", "mass_da", "charge"]].drop_duplicates(["molecule", "mass_da"])
    pairs = kinds.merge(with_permanent_ions(masses), on="molecule")
    pairs["mass_error_ppm"] = 1e6 * (pairs["neutral_da"] - pairs["mass_da"]) / pairs["neutral_da"]
    near = (pairs["mass_error_ppm"].abs() <= ppm * 1.001) & (
        (pairs["ion_charge"] == 0) | (pairs["ion_charge"] == pairs["charge"])
    )
    pairs = pairs[near].sort_values("mass_error_ppm", key=np.abs, kind="stable")
    keys = ["molecule", "mass_da"]
    pool = pool.join(pairs.groupby(keys)["mass_error_ppm"].first(), on=keys)
    pool = pool.join(pairs[pairs["stated"]].groupby(keys)["spectrum"].nunique().rename("mass_support"), on=keys)
    n_spectra = pool["molecule"].map(masses.groupby("molecule")["spectrum"].nunique())
    return pool.assign(mass_support=(pool["mass_support"] / n_spectra).fillna(0.0))


def _one_per_key(offers: pd.DataFrame, identity: Identity, threads: int) -> pd.DataFrame:
    offers = offers.join(find_twins(offers, ["molecule"], identity, threads))
    # The database's spelling comes first, so that a candidate looks the same with and without the library's row.
    offers = offers.assign(in_database=offers["structure"] < 0, from_library=offers["structure"] >= 0)
    offers = offers.sort_values(["molecule", "from_library", "preference", "text", "database_id", "name"])
    firsts = ["smiles", "name", "database_id", "formula", "mass_da", "charge", "skeleton", "tiebreak", "descriptor"]
    greatest = ["structure", "prior", "outside_score", "in_database", "offered"]
    rules = dict.fromkeys(firsts, "first") | dict.fromkeys(greatest, "max")
    pool = offers.groupby(["molecule", "key"], as_index=False).agg(rules | {"by_mass": "min"})
    return pool[pool["offered"]].drop(columns=["key", "offered"])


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
    """Write `pool.parquet`, sorted by molecule and structure hash, and the candidates' `descriptors`."""
    library, molecules = Library(catalog, index), QuerySet.load(queries, shard)
    masses, ppm = neutral_masses(molecules.conditions, pool.adducts), max(pool.tolerances_ppm)
    with skip_log(out, "candidates") as on_skip:
        all_ids = set(pd.read_parquet(queries / "molecules.parquet", columns=["molecule_id"])["molecule_id"])
        on_unreadable = on_skip if shard[0] == 0 else ignore
        if candidates:
            offers = _listed(candidates, molecules, all_ids, prior_column, "prior", on_unreadable)
        else:
            sources = (molecules, library, Database(database), ppm)
            offers = _by_mass(masses[masses["stated"]], *sources)
            empty = ~masses["molecule"].isin(offers["molecule"])
            retried = {"never": False, "if_empty": empty, "always": True}[pool.try_other_adducts]
            others = _by_mass(masses[~masses["stated"] & retried], *sources)
            offers = pd.concat([offers, others, _library_hits(molecules, molecules.cleaned(peaks), library)])
        if scores:  # An outside model's own candidates join a pool, but never a fixed list.
            scored = _listed([scores], molecules, all_ids, "score", "outside_score", on_unreadable)
            offers = pd.concat([offers, scored.assign(offered=not candidates)])
        facts = describe_structures(sorted(set(offers["smiles"].tolist())), out / "descriptors", threads)
        offers = offers.rename(columns={"smiles": "text"}).merge(facts, on="text")
        for row in offers[offers["cause"] != ""].itertuples():
            on_skip(Skipped(row.file, place_name(Path(row.file), int(row.place)), row.cause, row.text))
    offers = offers[offers["cause"] == ""]
    if candidates or scores:
        links = _unmasked(_library_links(offers, library), "structure", molecules, "hidden_structures")
        offers = pd.concat([offers, links], ignore_index=True)
    # A twin that only the full key reveals is rare. It is worth that time only in a pool that is submitted.
    submitted = offers["molecule"].isin(molecules.for_purpose(submitted_purpose).molecules["molecule"].to_numpy())
    offers = offers.assign(if_open=np.where(submitted, "keys", "apart"))
    table = _mass_agreement(_one_per_key(offers, identity, threads), masses, ppm)
    table.sort_values(["molecule", "tiebreak"], ignore_index=True).to_parquet(out / "pool.parquet")


def _library_links(listed: pd.DataFrame, library: Library) -> pd.DataFrame:
    """Library structures that may be listed candidates. They lend their spectra, but never join a fixed list."""
    known = library.structures[["smiles", "skeleton", "protons"]].rename_axis("structure").reset_index()
    links = listed[["molecule", "skeleton", "protons"]].drop_duplicates().merge(known, on=["skeleton", "protons"])
    unused = {"charge": 0, "tiebreak": 0, "descriptor": 0}
    return links.assign(by_mass=False, offered=False, **unused)
