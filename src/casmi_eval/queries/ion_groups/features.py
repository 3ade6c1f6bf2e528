"""The features among a set's molecules, and the runs that they form."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.chem.adducts import AdductError, parse_adduct
from casmi_eval.io.fields.grouping import is_compound_name
from casmi_eval.io.schema import RUN_FACTS
from casmi_eval.queries.query_set import Query, QuerySet
from casmi_eval.support.arrays import Array

_OWN_COLUMNS = ("name", "adduct", "polarity", "precursor_mz", "retention_time_s", "feature_id")
_SAME_PRECURSOR_DA = 0.05
_POLARITY_WORD = re.compile(r"(?<![a-z])(?:pos|neg)(?:itive|ative)?(?![a-z])|(?:Pos|Neg)(?:itive|ative)?|POS|NEG")
_CLEAR_PEAK_SHARE = 0.02  # of the base peak
_PEAK_TOLERANCE_PPM, _LEAST_PEAK_TOLERANCE_DA = 15.0, 0.005
_MZ_STRIDE = 1e5  # With a feature's number times this added, all the peaks of a run sort as one list.


@dataclass(frozen=True)
class Feature:
    """A molecule whose spectra have one precursor and a retention time."""

    molecule_id: str
    rows: Array  # of the set's spectra, the highest in MS1 first
    mz: float
    time_s: float
    polarity: int
    file: tuple[str, str]  # of the queries, and the raw file that the spectra name
    is_feature: bool | None  # as its file has it
    is_named: bool
    stated_adduct: str | None
    default_adduct: str | None
    suggested_adduct: str | None
    stated_links: tuple[str, ...]
    isotope_peak: int

    @property
    def adduct_in_file(self) -> str | None:
        return self.stated_adduct or self.suggested_adduct or self.default_adduct


def _readable_adduct(text: str | None, polarity: int) -> str | None:
    with suppress(AdductError):
        if text and (adduct := parse_adduct(text, polarity)).charge * polarity > 0:
            return adduct.name
    return None


def _feature(query: Query, spectra: list[dict[str, Any]]) -> Feature | None:
    rows = sorted(query.rows, key=lambda row: -(spectra[row].get("ms1_height") or 0))
    own = [spectra[row] for row in rows]
    times_s = [spectrum["retention_time_s"] for spectrum in own if spectrum["retention_time_s"]]
    signed_mzs = [spectrum["precursor_mz"] * spectrum["polarity"] for spectrum in own]
    if not times_s or max(signed_mzs) - min(signed_mzs) > _SAME_PRECURSOR_DA:
        return None
    first = own[0]
    stated = {spectrum["adduct"] for spectrum in own if not spectrum.get("has_default_adduct")} - {None}
    return Feature(
        molecule_id=query.molecule_id,
        rows=np.array(rows),
        mz=abs(median(signed_mzs)),
        time_s=times_s[0] if first.get("ms1_height") else median(times_s),
        polarity=first["polarity"],
        file=(first.get("run") or "", first.get("raw_file") or ""),
        is_feature=first.get("is_feature", first["feature_id"] is not None),
        is_named=is_compound_name(first["name"]),
        stated_adduct=min(stated, default=None),
        default_adduct=first["adduct"] if first.get("has_default_adduct") else None,
        suggested_adduct=_readable_adduct(first.get("suggested_adduct"), first["polarity"]),
        stated_links=tuple(first.get("stated_links") or ()),
        isotope_peak=first.get("isotope_peak") or 0,
    )


class Run:
    """Features on one time axis: those of a file, or of a file for each polarity. They are numbered by m/z."""

    def __init__(self, features: list[Feature], spectra: pa.Table) -> None:
        self.features = sorted(features, key=lambda feature: (feature.mz, feature.time_s, feature.molecule_id))
        self.mzs = np.array([feature.mz for feature in self.features])
        self.times_s = np.array([feature.time_s for feature in self.features])
        self.polarities = np.array([feature.polarity for feature in self.features])
        self.files = np.unique(["\n".join(feature.file) for feature in self.features], return_inverse=True)[1]
        self.stated_adducts = np.array([feature.stated_adduct or "" for feature in self.features])
        self._spectra = spectra

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def _clear_peaks(self) -> Array:
        owners = np.repeat(np.arange(len(self)), [len(feature.rows) for feature in self.features])
        own = self._spectra.select(["mzs", "intensities"]).take(np.concatenate([each.rows for each in self.features]))
        spectrum_of = pc.list_parent_indices(own["mzs"].combine_chunks()).to_numpy()
        mzs, intensities = (pc.list_flatten(column).to_numpy() for column in own.columns)
        highest = np.zeros(len(own))
        np.maximum.at(highest, spectrum_of, intensities)
        is_clear = intensities > _CLEAR_PEAK_SHARE * highest[spectrum_of]
        return np.sort((owners[spectrum_of] * _MZ_STRIDE + mzs)[is_clear])

    @cached_property
    def has_peaks(self) -> Array:
        return np.isin(np.arange(len(self)), (self._clear_peaks // _MZ_STRIDE).astype(int))

    def shows(self, numbers: Array, mzs: Array) -> Array:
        """Whether each of these features has a clear MS/MS peak at its m/z."""
        tolerances_da = np.maximum(_LEAST_PEAK_TOLERANCE_DA, mzs * _PEAK_TOLERANCE_PPM * 1e-6)
        keys, peaks = numbers * _MZ_STRIDE + mzs, self._clear_peaks
        is_shown: Array = peaks.searchsorted(keys + tolerances_da) > peaks.searchsorted(keys - tolerances_da)
        return is_shown


def _are_standards(features: list[Feature]) -> bool:
    """No run has a name and an adduct for all that it found. Without feature ids, adducts for all are sign enough."""
    if all(feature.is_feature is False for feature in features):
        return True
    if not all(feature.stated_adduct or feature.default_adduct for feature in features):
        return False
    has_ids = any(feature.is_feature or feature.default_adduct for feature in features)
    return not has_ids or all(feature.is_named for feature in features)


def _main_polarity(features: list[Feature]) -> int:
    return 1 if sum(feature.polarity for feature in features) >= 0 else -1


def runs_of(queries: QuerySet) -> Iterator[Run]:
    """Two files are one run if their names differ only in words for the polarity, and their spectra in polarity."""
    names = [name for name in (*_OWN_COLUMNS, *RUN_FACTS.names) if name in queries.spectra.column_names]
    spectra = queries.spectra.select(names).to_pylist()
    by_file: defaultdict[tuple[str, str], list[Feature]] = defaultdict(list)
    for query in queries:
        if feature := _feature(query, spectra):
            by_file[feature.file].append(feature)
    by_sample: defaultdict[tuple[str, ...], list[list[Feature]]] = defaultdict(list)
    for file, features in by_file.items():
        if not _are_standards(features):
            by_sample[tuple(_POLARITY_WORD.sub("", name) for name in file)].append(features)
    for files in by_sample.values():
        is_pair = sorted(map(_main_polarity, files)) == [-1, 1]
        for features in [files[0] + files[1]] if is_pair else files:
            yield Run(features, queries.spectra)
