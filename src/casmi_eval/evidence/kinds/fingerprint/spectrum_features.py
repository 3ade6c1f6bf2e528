"""A spectrum as the formulas of its peaks and losses. Peaks that no part of the formula explains are left out."""

import numpy as np
import pandas as pd

from casmi_eval.evidence.kinds.fingerprint.network import Sparse
from casmi_eval.fragments.annotation import N_ELEMENTS, annotate
from casmi_eval.fragments.ions import metal_shift_da
from casmi_eval.library.peaks import Spectra
from casmi_eval.support.arrays import Array, expand_ranges, offsets_of

# A formula's code is linear in its counts, so a loss's code is a difference of codes.
_RADIX = np.array([1, 2**8, 2**17, 2**23, 2**29, 2**33, 2**36, 2**42, 2**46, 2**49, 2**52], np.int64)
_KIND = 2**56
_STRONG_PEAKS = 8
_FIRST, _SECOND = np.triu_indices(_STRONG_PEAKS, 1)


def spectrum_features(spectra: Spectra, rows: Array, formulas: Array, adducts: Array, tolerance_da: float) -> Sparse:
    """The features of each of `rows` under its formula, as codes that a vocabulary will number."""
    metals_da = np.array([metal_shift_da(adduct) for adduct in adducts], float)
    parts, errors_da = annotate(spectra, rows, formulas, metals_da, tolerance_da)
    peaks, owner = expand_ranges(spectra.offsets[rows], spectra.offsets[rows + 1])
    known = np.flatnonzero(np.isfinite(errors_da))
    known = known[np.lexsort((-spectra.weight[peaks[known]], owner[known]))]
    parts, owner, weight = parts[known].astype(np.int64), owner[known], spectra.weight[peaks[known]]
    value = np.sqrt(weight / np.bincount(owner, weight, len(rows))[owner])
    whole = formulas[:, :N_ELEMENTS].astype(np.int64)
    piece, polarity = parts @ _RADIX, (spectra.polarity[rows] > 0) * _KIND
    loss = (whole @ _RADIX)[owner] - piece
    unsaturation = (2 * parts[:, 0] + parts[:, 2] - parts[:, 1]).clip(-4) + 4
    blocks = [
        (owner, piece + polarity[owner], value),
        (owner, loss + polarity[owner] + 2 * _KIND, value),
        # Coarser views, which carry over to ions that the library never showed.
        (owner, piece - parts[:, 1] * _RADIX[1] + 4 * _KIND, value / 2),
        (owner, parts[:, 2:] @ _RADIX[2:] + unsaturation + polarity[owner] + 6 * _KIND, value / 2),
    ]
    starts = offsets_of(np.bincount(owner, minlength=len(rows)))
    holder, pair = np.nonzero(np.diff(starts)[:, None] > _SECOND)
    first, second = starts[holder] + _FIRST[pair], starts[holder] + _SECOND[pair]
    step = parts[first] - parts[second]
    nested = (step >= 0).all(1) | (step <= 0).all(1)
    blocks.append((holder[nested], np.abs(step[nested]) @ _RADIX + 8 * _KIND, value[second[nested]] / 2))
    everyone = np.arange(len(rows))
    counts = [
        *whole.T,
        (2 * whole[:, 0] + whole[:, 2] - whole[:, 1]).clip(-4) + 4,
        2 * (metals_da > 0) + (polarity > 0),
    ]
    blocks += [
        (everyone, count + place * 2**10 + 10 * _KIND, np.full(len(rows), 0.3)) for place, count in enumerate(counts)
    ]
    owners, codes, values = (np.concatenate(column) for column in zip(*blocks, strict=True))
    order = np.argsort(owners, kind="stable")
    return offsets_of(np.bincount(owners, minlength=len(rows))), codes[order], values[order].astype(np.float32)


def _places(codes: Array, vocabulary: Array | pd.Index) -> Array:
    """-1 for a code that it lacks. An index is quicker, but takes longer to build than one molecule to look up."""
    if isinstance(vocabulary, pd.Index):
        return vocabulary.get_indexer(pd.Index(codes, copy=False))
    places = vocabulary.searchsorted(codes)
    return np.where(vocabulary.take(places, mode="clip") == codes, places, -1)


def merged(features: Sparse, groups: Array, vocabulary: Array | pd.Index) -> Sparse:
    """One example for each row of `groups`: the root mean square of its spectra's features that the vocabulary has."""
    starts, codes, values = features
    entries, owner = expand_ranges(starts[groups.ravel()], starts[groups.ravel() + 1])
    places = _places(codes[entries], vocabulary)
    known = places >= 0
    keys, slot = np.unique((owner // groups.shape[1] << 32 | places)[known], return_inverse=True)
    pooled = np.sqrt(np.bincount(slot, values[entries[known]] ** 2) / groups.shape[1]).astype(np.float32)
    return offsets_of(np.bincount(keys >> 32, minlength=len(groups))), keys.astype(np.int32), pooled
