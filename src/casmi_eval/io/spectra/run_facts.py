"""What a file tells of its queries beside their spectra: the run, MS1 patterns, and its own program's findings."""

import re
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import pyarrow as pa

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.io.fields import keys
from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.fields.isotopes import IsotopePattern, isotope_pattern
from casmi_eval.io.fields.levels import level_of
from casmi_eval.io.fields.peaks import check_peaks, parse_peak_text
from casmi_eval.io.schema import RUN_FACTS, BadRecordError
from casmi_eval.io.spectra.record import Peaks, Record

NETWORK_KEYS = ("annotationnetworknumber",)  # mzmine's and OpenMS's, for the ions of one compound
BEST_ION_KEYS = ("bestion",)
_RAW_FILE_KEYS = ("filename", "rawfilename", "sourcefile")
# MS-DIAL's, in its peak lists and in its alignment results
_PATTERN_KEYS = ("ms1isotopes", "ms1isotopicspectrum")
_MS_DIAL_KEYS = (*_PATTERN_KEYS, "alignmentid", "annotationtagvs10", "postcurationresult", "modelmasses")
_MS_DIAL_TITLE = re.compile(r"\|(PEAK)?ID=\d")
_MS_DIAL_DEFAULTS = ("[M+H]+", "[M-H]-")
_MS_DIAL_LINK = re.compile(r"(?:adduct linked to|isotope of) (\d+)")
_MS_DIAL_ISOTOPE = re.compile(r"(?:^|\|ISOTOPE=)M ?\+ ?(\d)(?:\||$)")
_TEXT_KEYS = (*keys.NAME_KEYS, "comment", "comments", "postcurationresult", "isotope")


def _charge_size(record: Record) -> int:
    if adduct := keys.ion_of(record).adduct:
        return abs(parse_adduct(adduct).charge)
    written = re.search(r"[1-9]", record.fields.get("charge", ""))
    return int(written[0]) if written else 1


def _pattern_in(peaks: Peaks, record: Record) -> IsotopePattern | None:
    check_peaks(*peaks)
    precursor_mz = keys.precursor_mz_of(record)
    return isotope_pattern(*peaks, precursor_mz, _charge_size(record)) if precursor_mz else None


def _own_pattern(record: Record) -> IsotopePattern | None:
    with suppress(BadRecordError):  # A damaged pattern is no fault of the MS/MS spectrum.
        if record.scan is not None:
            return _pattern_in(record.scan.survey, record)
        if text := record.get(_PATTERN_KEYS):
            return _pattern_in(parse_peak_text(text), record)
    return None


def _ion_key(record: Record, file: str) -> Hashable | None:
    """What the MS1 and MS2 blocks of one ion have in common."""
    owner = record.compound_line or keys.feature_id_of(record) or record.get(("moleculeid", *keys.NAME_KEYS, "scans"))
    precursor_mz = keys.precursor_mz_of(record)
    return (file, owner, round(precursor_mz, 2)) if owner and precursor_mz else None


def _findings(record: Record) -> dict[str, Any]:
    """Of the program that picked the features."""
    texts = [record.fields[key] for key in _TEXT_KEYS if key in record.fields]
    is_ms_dial = any(key in record.fields for key in _MS_DIAL_KEYS) or any(map(_MS_DIAL_TITLE.search, texts))
    isotope = next(filter(None, map(_MS_DIAL_ISOTOPE.search, texts)), None)
    network = normal_id(record.get(NETWORK_KEYS))
    links = [f"network {network}"] if network else []
    if partners := [partner for text in texts for partner in _MS_DIAL_LINK.findall(text)]:
        links += [f"feature {feature}" for feature in (keys.feature_id_of(record), *partners) if feature]
    return {
        "has_default_adduct": is_ms_dial and keys.ion_of(record).adduct in _MS_DIAL_DEFAULTS,
        "suggested_adduct": record.get(BEST_ION_KEYS),
        "stated_links": links or None,
        "isotope_peak": int(isotope[1]) if isotope else None,
    }


class RunFacts:
    """Hears of each record of one input, and then adds `schema.RUN_FACTS` to the input's tables."""

    def __init__(self) -> None:
        self._by_place: dict[int, tuple[dict[str, Any], Hashable | None, IsotopePattern | None]] = {}
        self._block_patterns: dict[Hashable | None, IsotopePattern] = {}

    def add_left_out(self, record: Record, file: str) -> None:
        """An MS1 block may stand before or after the MS2 blocks of its ion."""
        if record.fault is not None or level_of(record) not in (None, 1):
            return
        with suppress(BadRecordError):
            key = _ion_key(record, file)
            if key and (pattern := _pattern_in(record.peaks(), record)):
                known = self._block_patterns.get(key)
                if known is None or len(pattern.ratios) > len(known.ratios):
                    self._block_patterns[key] = pattern

    def add(self, record: Record, file: str, place: int, *, has_given_id: bool) -> None:
        facts = _findings(record)
        if keys.feature_id_of(record):
            facts["is_feature"] = True
        elif has_given_id:
            facts["is_feature"] = False
        elif record.scan is not None:
            facts["is_feature"] = True
        else:  # Aligned features each name a raw file too, but they share one time axis.
            facts["raw_file"] = record.get(_RAW_FILE_KEYS)
        self._by_place[place] = facts, _ion_key(record, file), _own_pattern(record)

    def _row(self, place: int, feature_id: str | None) -> dict[str, Any]:
        if place not in self._by_place:  # A table of columns gives each spectrum its molecule.
            return {"is_feature": feature_id is not None}
        facts, key, pattern = self._by_place[place]
        pattern = pattern or self._block_patterns.get(key)
        if pattern is None:
            return facts
        isotope_peak = facts["isotope_peak"] or pattern.isotope_peak
        ratios = None if isotope_peak else pattern.ratios or None
        return facts | {"isotope_peak": isotope_peak, "isotope_ratios": ratios, "ms1_height": pattern.height}

    def added_to(self, table: pa.Table) -> pa.Table:
        """A table without times and patterns stays as it is."""
        rows = list(map(self._row, table["place"].to_pylist(), table["feature_id"].to_pylist()))
        facts = pa.Table.from_pylist(rows, RUN_FACTS)
        has_times = table["retention_time_s"].null_count < len(table)
        for field in RUN_FACTS:
            if has_times or (field.name == "isotope_ratios" and facts[field.name].null_count < len(table)):
                table = table.append_column(field, facts[field.name])
        return table
