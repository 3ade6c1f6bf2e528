"""Give panel molecules what real queries suffer: no adduct, a wrong one, noise, or a spectrum of nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.library.library import Library
from casmi_eval.library.peaks import Spectra
from casmi_eval.queries.noise import UNIT_RESOLUTION, noise_of
from casmi_eval.queries.query_set import Query, QuerySet
from casmi_eval.search.copies import find_copies
from casmi_eval.settings import Peaks
from casmi_eval.support.arrays import Array
from casmi_eval.support.draws import Draws

DEFAULT_ADDUCTS = {1: "[M+H]+", -1: "[M-H]-"}
_LIGHTEST_MZ, _PRECURSOR_GAP_DA = 50.0, 2.0
_LEAST_NOISE_PEAKS = 8  # Fewer are not told from the odd real peak.
_LEAST_FOREIGN_PEAKS, _FOREIGN_FROM = 5, 0.7  # a share of the intensity
# What the molecules that calibrate suffer at least, so that a frozen model is ready for any queries.
_HIDDEN_SHARE, _RARE_HIDDEN_SHARE, _RARE_WRONG_SHARE = 0.2, 0.65, 0.1
_NOISY_SHARE, _FOREIGN_SHARE = 0.15, 0.2
_NOISE_PEAKS, _NOISE_HEIGHTS = (10, 200), (0.005, 0.1)
_FOREIGN_PEAKS = (2, 150)


class Label(Enum):
    """What a molecule's spectra say of their adducts."""

    RIGHT = "right"
    NONE = "none"
    DEFAULT = "default"  # that of the polarity, whatever the ion


@dataclass(frozen=True)
class Suffering:
    label: Label = Label.RIGHT
    n_noise_peaks: float = 0  # in each spectrum, its own included
    noise_height: float = 0  # their median, against the strongest fragment
    is_foreign: bool = False  # Its peaks are replaced, and only its precursor stays.


UNHARMED = Suffering()


def suffering_of(spectra: Spectra, own: pd.DataFrame) -> Suffering:
    """What a query molecule is seen to suffer. `own` has the conditions of those of its `spectra` that have peaks."""
    label = Label.RIGHT if own["is_stated"].any() else Label.NONE
    if (own["instrument"] == UNIT_RESOLUTION).any():
        return Suffering(label)
    counts, heights, shares = np.array([noise_of(*spectra.peaks_of(row)) for row in own.index]).T
    if counts.mean() < _LEAST_NOISE_PEAKS:
        return Suffering(label)
    return Suffering(
        label,
        n_noise_peaks=float(counts.mean()),
        noise_height=float(heights[counts.argmax()]),
        is_foreign=bool(counts.min() >= _LEAST_FOREIGN_PEAKS and shares.min() >= _FOREIGN_FROM),
    )


def _log_uniform(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def for_calibrating(novelty_class: int, rng: np.random.Generator, *, is_rare: bool) -> Suffering:
    """Draw what a molecule suffers, whatever the queries of this run are like. `is_rare` is said of its adduct."""
    for_label, for_noise, for_foreign = rng.random(3)
    suffering = UNHARMED
    if for_label < (_RARE_HIDDEN_SHARE if is_rare else _HIDDEN_SHARE):
        suffering = Suffering(Label.NONE)
    elif is_rare and for_label > 1 - _RARE_WRONG_SHARE:
        suffering = Suffering(Label.DEFAULT)
    # The danger is a spectrum of nothing where a known structure has the mass.
    if for_foreign < _FOREIGN_SHARE and novelty_class < 3 and not is_rare:
        return replace(suffering, is_foreign=True)
    if for_noise < _NOISY_SHARE:
        n_peaks, height = _log_uniform(_NOISE_PEAKS, rng), _log_uniform(_NOISE_HEIGHTS, rng)
        return replace(suffering, n_noise_peaks=n_peaks, noise_height=height)
    return suffering


def _random_mzs(precursor_mz: float, count: int, rng: np.random.Generator) -> Array:
    return rng.uniform(min(_LIGHTEST_MZ, precursor_mz / 2), precursor_mz - _PRECURSOR_GAP_DA, count)


def _with_noise(row: dict[str, Any], suffering: Suffering, rng: np.random.Generator) -> tuple[Array, Array]:
    mz, intensity = np.array(row["mzs"]), np.array(row["intensities"])
    is_fragment = (mz < row["precursor_mz"] - _PRECURSOR_GAP_DA) & (intensity > 0)
    if not is_fragment.any():
        return mz, intensity
    height = suffering.noise_height * intensity[is_fragment].max()
    is_as_strong = is_fragment & (intensity >= height / 2)
    count = max(0, round(suffering.n_noise_peaks - noise_of(mz[is_as_strong], intensity[is_as_strong]).n_peaks))
    heights = height * rng.lognormal(0, 0.5, count)
    return np.append(mz, _random_mzs(row["precursor_mz"], count, rng)), np.append(intensity, heights)


def _foreign_peaks(precursor_mz: float, background_mz: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Half of such spectra are electronic noise, and half chemical: stray fragments of unrelated molecules."""
    count, lighter = round(_log_uniform(_FOREIGN_PEAKS, rng)), background_mz[background_mz < precursor_mz]
    mz = _random_mzs(precursor_mz, count, rng)
    if rng.random() < 0.5 and len(lighter):
        mz = np.unique(lighter[lighter.searchsorted(mz).clip(max=len(lighter) - 1)])
    return mz, rng.lognormal(0, rng.uniform(0.3, 1.5), len(mz))


def _suffered(
    row: dict[str, Any], suffering: Suffering, background_mz: Array, rng: np.random.Generator
) -> dict[str, Any]:
    """Change a row of `schema.SPECTRA`. `background_mz` has, in order, fragments of other molecules."""
    adducts = {Label.RIGHT: row["adduct"], Label.NONE: None, Label.DEFAULT: DEFAULT_ADDUCTS[row["polarity"]]}
    row = row | {"adduct": adducts[suffering.label]}
    if suffering.is_foreign:
        mz, intensity = _foreign_peaks(row["precursor_mz"], background_mz, rng)
    elif suffering.n_noise_peaks:
        mz, intensity = _with_noise(row, suffering, rng)
    else:
        return row
    return row | {"mzs": mz.tolist(), "intensities": intensity.tolist()}


def generator_of(name: str, draws: Draws) -> np.random.Generator:
    """Random numbers that belong to the molecule or spectrum with this id."""
    return np.random.default_rng(draws.hashes(stable_hash(name)))


def with_suffering(
    panel: QuerySet, sufferings: Mapping[int, Suffering], library: Library, peaks: Peaks, draws: Draws
) -> tuple[QuerySet, set[int]]:
    """Return the panel as it suffers, and the molecules that were changed."""
    harmed = panel.among([molecule for molecule, own in sufferings.items() if own != UNHARMED])
    # Only spectra that no reported molecule has lend their fragments, and only those that every run draws.
    background_mz = np.sort(panel.for_purpose("tune", "calibrate").cleaned(peaks).mz)
    rows = [
        _suffered(row, sufferings[row["molecule"]], background_mz, generator_of(row["spectrum_id"], draws))
        for row in harmed.spectra.to_pylist()
    ]
    harmed = QuerySet(harmed.molecules, pa.Table.from_pylist(rows, panel.spectra.schema))
    cleaned = harmed.cleaned(peaks)

    def has_become_a_copy(query: Query) -> bool:
        return any(len(find_copies(library.index, cleaned, row, query.mask(library))) for row in query.rows)

    changed = [query.molecule for query in harmed if not has_become_a_copy(query)]
    untouched = panel.where(~np.isin(panel.numbers, changed))
    spectra = pa.concat_tables([untouched.spectra, harmed.among(changed).spectra])
    return QuerySet(panel.molecules, spectra), set(changed)
