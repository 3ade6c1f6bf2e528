"""Rescore hits with a matchms similarity named in config."""

from functools import cache
from typing import Any

import numpy as np

from casmi_eval.library.peaks import Spectra
from casmi_eval.settings import Search
from casmi_eval.support.arrays import Array
from casmi_eval.support.errors import InputError


class Rescorer:
    def __init__(self, search: Search) -> None:
        import inspect

        import matchms
        import matchms.similarity

        matchms.set_matchms_logger_level("ERROR")
        self._spectrum_type, self._name = matchms.Spectrum, search.rescore
        if search.rescore not in matchms.similarity.__all__:
            names = ", ".join(matchms.similarity.__all__)
            raise InputError(f"config: search.rescore is {search.rescore!r}; name one of matchms' {names}.")
        kind = getattr(matchms.similarity, str(search.rescore))
        defaults = {"tolerance": search.tolerance_da} if "tolerance" in inspect.signature(kind).parameters else {}
        try:
            self._measure = kind(**(defaults | search.rescore_options))
        except (TypeError, ValueError, AssertionError) as error:
            raise InputError(f"config: search.rescore_options do not suit {search.rescore}: {error}") from error

    def _spectrum(self, spectra: Spectra, row: int) -> Any:
        mz, intensity = (values.astype(float) for values in spectra.peaks_of(row))
        precursor_mz, polarity = float(spectra.precursor_mz[row]), int(spectra.polarity[row])
        metadata = {
            "precursor_mz": precursor_mz,
            "parent_mass": precursor_mz - 1.007276 * polarity,
            "ionmode": "positive" if polarity > 0 else "negative",
        }
        return self._spectrum_type(mz, intensity / intensity.max(), metadata, metadata_harmonization=False)

    def __call__(self, queries: Spectra, rows: Array, library: Spectra, hits: Array) -> Array:
        query_at = cache(lambda row: self._spectrum(queries, row))
        scores = np.zeros(len(rows))
        for pair, (row, hit) in enumerate(zip(rows, hits, strict=True)):
            try:
                result = np.asarray(self._measure.pair(self._spectrum(library, hit), query_at(row)))
            except (TypeError, ValueError, AssertionError, AttributeError, NotImplementedError) as error:
                raise InputError(
                    f"config: search.rescore: {self._name} cannot score a pair of spectra ({error}). "
                    "Name a similarity that compares peaks."
                ) from error
            scores[pair] = (result["score"] if result.dtype.names else result).item()
        return np.nan_to_num(scores).clip(0, 1)
