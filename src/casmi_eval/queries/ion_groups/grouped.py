"""A query set with its runs' ion groups, as the optional columns that `Hints` reads."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.queries.ion_groups.features import runs_of
from casmi_eval.queries.ion_groups.readings import Readings
from casmi_eval.queries.ion_groups.spreads import WIDEST_PPM, spreads_of
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.formats import MANIFEST
from casmi_eval.support.steps import Resources, step

_GROUPED = pa.schema(
    [
        ("adduct", pa.string()),
        ("ion_group", pa.string()),
        ("hinted_adducts", pa.list_(pa.string())),
        ("hinted_odds", pa.list_(pa.float64())),
        ("is_borrowed", pa.bool_()),
        ("molecule_id", pa.string()),
        ("molecule", pa.int64()),
    ]
)
# The ions whose spectra are worth lending, the most telling first. Libraries mostly hold the first two.
_PLAIN = ("[M+H]+", "[M-H]-")
_TELLING = (*_PLAIN, "[M+NH4]+", "[M+CH2O2-H]-", "[M+C2H4O2-H]-", "[M-H2O+H]+", "[M+Na]+")
_MOST_LENDERS, _MOST_SPECTRA_LENT = 2, 3
_LEAST_SHARED = 0.01  # the probability of a mass under which spectra are still lent


class _Row(NamedTuple):
    """A spectrum of the grouped set."""

    source: int  # its row in the given set
    owner: int  # a row of the molecule that it now belongs to
    adduct: str | None
    ion_group: str | None = None
    odds: dict[str, float] | None = None


def _telling_rank(readings: Readings, number: int) -> int:
    adduct = readings.adducts.get(number)
    return _TELLING.index(adduct) if adduct in _TELLING else len(_TELLING)


def _lenders(readings: Readings, members: list[int], borrower: int) -> list[int]:
    """`members` come most telling first. The lead of a feature and its isotope peaks lends whatever its adduct is."""
    if not readings.run.has_peaks[borrower]:
        return []
    least_rank = max(len(_PLAIN), _telling_rank(readings, borrower))
    lenders = [number for number in members if _telling_rank(readings, number) < least_rank]
    if borrower not in readings.adducts:
        lenders = lenders or [readings.leads[borrower]]
    return [number for number in lenders if number != borrower and readings.run.has_peaks[number]][:_MOST_LENDERS]


def _shared_adducts(readings: Readings, lender: int, borrower: int) -> list[str]:
    """The lender's adducts under the masses that both features may have."""

    def masses_da(number: int) -> dict[str, float]:
        mz, probabilities = readings.run.features[number].mz, readings.probabilities[number]
        likely = (name for name, probability in probabilities.items() if probability >= _LEAST_SHARED)
        return {name: parse_adduct(name).neutral_mass_da(mz) for name in likely}

    own_da = masses_da(borrower).values()
    return [
        name
        for name, lent_da in masses_da(lender).items()
        if any(abs(lent_da - mass_da) <= WIDEST_PPM * 1e-6 * mass_da for mass_da in own_da)
    ]


def _rows_of(readings: Readings, adducts: list[str | None]) -> Iterator[_Row]:
    features = readings.run.features
    members_by_lead: defaultdict[int, list[int]] = defaultdict(list)
    for number in sorted(range(len(features)), key=lambda number: _telling_rank(readings, number)):
        members_by_lead[readings.leads[number]].append(number)
    for number, feature in enumerate(features):
        lead = readings.leads[number]
        name = features[lead].molecule_id
        odds = {feature.stated_adduct: 1.0} if feature.stated_adduct else readings.odds_of(number)
        for row in feature.rows.tolist():
            adduct = adducts[row] if feature.stated_adduct else None
            yield _Row(row, row, adduct, name, None if adduct else odds)
        for lender in _lenders(readings, members_by_lead[lead], number):
            if shared := _shared_adducts(readings, lender, number):
                for row in features[lender].rows[:_MOST_SPECTRA_LENT].tolist():
                    yield _Row(row, int(feature.rows[0]), None, name, dict.fromkeys(shared, 1.0))


def with_ion_groups(queries: QuerySet, *, links: bool = True) -> QuerySet:
    """The same molecules, with what their runs tell of them. A set that holds no run comes back as it is.

    Without `links` each feature stays alone, though a program's default adduct still becomes a hint.
    """
    spectra = queries.spectra
    if spectra["retention_time_s"].null_count == len(spectra):
        return queries
    adducts = spectra["adduct"].to_pylist()
    found: list[_Row] = []
    for run in runs_of(queries):
        spreads = spreads_of(run)
        if spreads.is_significant or any(feature.is_feature or feature.default_adduct for feature in run.features):
            found += _rows_of(Readings(run, spreads if links else None), adducts)
    if not found:
        return queries
    own = {row.source: row for row in found if row.source == row.owner}
    rows = [own.get(row) or _Row(row, row, adduct) for row, adduct in enumerate(adducts)]
    rows += [row for row in found if row.source != row.owner]
    sources, owners = np.array([row.source for row in rows]), np.array([row.owner for row in rows])
    columns = [
        [row.adduct for row in rows],
        [row.ion_group for row in rows],
        [list(row.odds) if row.odds else None for row in rows],
        [list(row.odds.values()) if row.odds else None for row in rows],
        sources != owners,
        spectra["molecule_id"].take(owners),
        spectra["molecule"].take(owners),
    ]
    grouped = spectra.drop_columns("molecule").take(sources)
    for field, values in zip(_GROUPED, pa.table(columns, schema=_GROUPED).columns, strict=True):
        if field.name in grouped.column_names:
            grouped = grouped.set_column(grouped.column_names.index(field.name), field, values)
        else:
            grouped = grouped.append_column(field, values)
    return QuerySet(queries.molecules, grouped)


@step("group_features", Resources(1500))
def group_features(out: Path, *, queries: Path, links: bool) -> None:
    shutil.copytree(queries, out, ignore=shutil.ignore_patterns(MANIFEST), dirs_exist_ok=True)
    with_ion_groups(QuerySet.load(queries), links=links).save(out)
