"""Queries that measure one thing over again, and weights under which they count once.

A background ion that recurs all through a run, or a standard injected many times, is one piece of evidence about a
batch. Counted each time, it would decide the batch's mix of classes, and so the ranking of all other molecules.
"""

import numpy as np
import pandas as pd

from casmi_eval.library.inverted_index import pair_similarities
from casmi_eval.library.peaks import Spectra
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.settings import Peaks, Search
from casmi_eval.support.arrays import Array, expand_ranges
from casmi_eval.support.compiled import kernel

_SAME_PRECURSOR_DA, _TOLERANCE_DA = 0.02, 0.01
# As loose as a library match: to miss many copies spoils the mix, while to count two isomers once hardly moves it.
# Either measure suffices. The cosine bears added noise, and entropy similarity bears changed intensities.
_LEAST_SIMILARITIES = (
    (Search(similarity="entropy", tolerance_da=_TOLERANCE_DA), 0.5),
    (Search(similarity="cosine", tolerance_da=_TOLERANCE_DA), 0.7),
)
# A spectrum is filed under each of its strongest peaks, and compared with those that follow it there, by precursor.
# So the work grows with the number of spectra, and not with its square. Copies need only form a chain.
_FILING_PEAKS, _MOST_COMPARED = 3, 32


def _own_spectra(queries: QuerySet, peaks: Peaks) -> tuple[Spectra, Array]:
    """Return the cleaned spectra that have peaks and are not borrowed, and the place of each one's molecule."""
    spectra = queries.cleaned(peaks)
    has_peaks = np.diff(spectra.offsets) > 0
    rows = np.flatnonzero(has_peaks & ~queries.is_borrowed)
    return spectra.take(rows), _places(queries)[rows]


def _places(queries: QuerySet) -> Array:
    """For each spectrum, the place of its molecule in the set."""
    return pd.Index(queries.numbers).get_indexer(pd.Index(queries.molecule_of))


@kernel
def _root(parents: Array, place: int) -> int:
    while parents[place] != place:
        parents[place] = parents[parents[place]]
        place = parents[place]
    return place


@kernel
def _join(labels: Array, first: Array, second: Array) -> None:
    """Give one label to the groups of each pair of places. A group's label is its lowest place."""
    for pair in range(len(first)):
        one, other = _root(labels, first[pair]), _root(labels, second[pair])
        labels[max(one, other)] = min(one, other)
    for place in range(len(labels)):
        labels[place] = labels[labels[place]]


def _hashes(spectra: Spectra) -> Array:
    peaks = pd.DataFrame({"mz": spectra.mz, "intensity": spectra.intensity})
    return np.add.reduceat(pd.util.hash_pandas_object(peaks, index=False).to_numpy(), spectra.offsets[:-1])


def _filed(spectra: Spectra) -> tuple[Array, Array]:
    """Return each spectrum's row once for each file that it is in, and the number of that file.

    A file holds one polarity and one nominal mass of a peak, by precursor. Its order depends on the spectra alone.
    """
    peaks, row_of_peak = expand_ranges(spectra.offsets[:-1], spectra.offsets[1:])
    strongest_first = np.lexsort((-spectra.intensity, row_of_peak))
    filing = strongest_first[peaks - spectra.offsets[row_of_peak] < _FILING_PEAKS]
    # A peak halfway between two nominal masses goes under both.
    lowest, highest = (np.round(spectra.mz[filing] + shift_da) for shift_da in (-_TOLERANCE_DA, _TOLERANCE_DA))
    nominal_masses, entries = expand_ranges(lowest.astype(np.int64), highest.astype(np.int64) + 1)
    rows = row_of_peak[filing[entries]]
    files = 2 * nominal_masses + (spectra.polarity[rows] > 0)
    order = np.lexsort((_hashes(spectra)[rows], spectra.precursor_mz[rows], files))
    return rows[order], files[order]


def _copy_groups(spectra: Spectra, owners: Array, n_molecules: int) -> Array:
    """Label the molecules. Two are copies if a spectrum of each has one polarity and precursor, and like peaks."""
    labels = np.arange(n_molecules)
    rows, files = _filed(spectra)
    for step in range(1, _MOST_COMPARED + 1):
        first, second = rows[:-step], rows[step:]
        is_open = files[:-step] == files[step:]
        is_open &= spectra.precursor_mz[second] - spectra.precursor_mz[first] <= _SAME_PRECURSOR_DA
        is_open &= labels[owners[first]] != labels[owners[second]]
        first, second = first[is_open], second[is_open]
        for search, least in _LEAST_SIMILARITIES:
            is_alike = pair_similarities(spectra, first, spectra, second, search)[0] >= least
            _join(labels, owners[first[is_alike]], owners[second[is_alike]])
    return labels


def _ion_groups(queries: QuerySet) -> Array:
    """Label the molecules. One that is in no ion group has a label of its own."""
    labels = np.arange(len(queries))
    if "ion_group" not in queries.spectra.column_names:
        return labels
    names = np.array(queries.spectra["ion_group"].to_pylist(), object)
    is_grouped = names.astype(bool) & ~queries.is_borrowed
    members = _places(queries)[is_grouped]
    _, first_members, groups = np.unique(names[is_grouped], return_index=True, return_inverse=True)
    _join(labels, members, members[first_members][groups])
    return labels


def molecule_weights(queries: QuerySet, peaks: Peaks) -> pd.Series:
    """By molecule, as `QuerySet.has_peaks` is, how much it counts in what is inferred from the whole set.

    Copies weigh 1 together, and so does an ion group. A molecule with no peaks of its own weighs nothing. The two
    kinds of group are not joined, or a recurring ion would chain all compounds that it elutes with. Where they
    overlap, an ion group weighs what its least repeated ion does.
    """
    spectra, owners = _own_spectra(queries, peaks)
    has_own_peaks = np.bincount(owners, minlength=len(queries)) > 0
    copy_groups = _copy_groups(spectra, owners, len(queries))
    shares = has_own_peaks / np.bincount(copy_groups)[copy_groups]
    columns = {"copy_group": copy_groups, "ion_group": _ion_groups(queries), "share": shares}
    # Sorted, so that sums are rounded alike in any order of the queries.
    table = pd.DataFrame(columns, queries.numbers).sort_values("share")
    table["share_of_ion"] = table.groupby(["ion_group", "copy_group"])["share"].transform("sum")
    ion_groups = table.groupby("ion_group")
    scale = ion_groups["share_of_ion"].transform("max") / ion_groups["share"].transform("sum")
    return (table["share"] * scale).fillna(0.0).reindex(queries.numbers)
