"""Peak lists: reading them from text, and what every one must satisfy."""

import json
import re
from collections.abc import Sequence

import numpy as np

from casmi_eval.io.fields.values import quoted
from casmi_eval.io.schema import BAD_PEAK, CUT_SHORT, MZ_OUT_OF_RANGE, TOO_MANY_PEAKS, UNEQUAL_ARRAYS, BadRecordError
from casmi_eval.support import limits

_MAX_LINE_CHARACTERS = 16 * limits.MAX_PEAKS_PER_SPECTRUM
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")


def too_many_peaks() -> BadRecordError:
    return BadRecordError(TOO_MANY_PEAKS, f"the limit is {limits.MAX_PEAKS_PER_SPECTRUM:,}; centroid the spectrum")


def check_peaks(mzs: np.ndarray, intensities: np.ndarray) -> None:
    if len(mzs) != len(intensities):
        raise BadRecordError(UNEQUAL_ARRAYS, f"{len(mzs)} m/z, {len(intensities)} intensities; give each peak both")
    if len(mzs) > limits.MAX_PEAKS_PER_SPECTRUM:
        raise too_many_peaks()
    if not (np.isfinite(mzs).all() and np.isfinite(intensities).all()):
        raise BadRecordError(BAD_PEAK, "an m/z or intensity is missing or not finite; remove that peak")
    if len(mzs) and not (mzs.min() >= 0 and mzs.max() <= limits.MAX_MZ):
        worst = mzs.min() if mzs.min() < 0 else mzs.max()
        raise BadRecordError(MZ_OUT_OF_RANGE, f"{worst:g} is outside the limits of 0 and {limits.MAX_MZ:g}")


def parse_peaks(lines: Sequence[str], declared: int | None, *, one_per_line: bool) -> tuple[np.ndarray, np.ndarray]:
    """The m/z and intensities on the lines of a record, which may have `declared` their number."""
    if len(lines) > limits.MAX_PEAKS_PER_SPECTRUM or max(map(len, lines), default=0) > _MAX_LINE_CHARACTERS:
        raise too_many_peaks()
    try:
        pairs = np.array([line.split() for line in lines], dtype=float)
    except ValueError:
        pairs = np.empty(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        # Four numbers on a line are two peaks, or one with further columns. The declared number tells which.
        found: list[tuple[float, float]] = []
        for line in lines:
            found += _peaks_on(line, one_per_line or declared == len(lines), declared is not None)
            if len(found) > limits.MAX_PEAKS_PER_SPECTRUM:
                raise too_many_peaks()
        pairs = np.array(found, dtype=float).reshape(-1, 2)
    if declared is not None and declared != len(pairs):
        cause = CUT_SHORT if len(pairs) < declared else "more peaks than declared"
        raise BadRecordError(cause, f"declares {declared} peaks but has {len(pairs)}; export it again")
    return pairs[:, 0], pairs[:, 1]


def check_peak_text(text: str) -> None:
    """Refuse a list of too many numbers before each becomes an object."""
    most_marks = 2 * limits.MAX_PEAKS_PER_SPECTRUM  # Between two numbers stands at most one mark of a kind.
    if len(text) > most_marks and any(text.count(mark) > most_marks for mark in ",;|:[{(\t\n"):
        raise too_many_peaks()
    if len(text) > most_marks and text.count(" ") > 2 * most_marks:
        raise too_many_peaks()


def parse_peak_text(text: str) -> tuple[np.ndarray, np.ndarray]:
    """A peak list in one value: `[[83.1, 120], [110.1, 340]]`, `83.1:120 110.1:340` or `83.1 120; 110.1 340`."""
    check_peak_text(text)
    text = text.strip()
    if text.startswith("["):
        try:
            pairs = json.loads(text.replace("(", "[").replace(")", "]"))
        except (ValueError, RecursionError):
            raise _not_pairs() from None
        return peaks_of_pairs(pairs)
    if ":" in text:
        lines = [pair.replace(":", " ") for pair in re.split(r",?[\s;|]+|,(?=[\d.]+:)", text)]
    elif re.search(r"[;|\n]", text):
        lines = re.split(r"[;|\n]", text)
    else:  # "83.1,120 110.1,340", or one peak
        lines = text.split() if re.match(r"\d+\.\d*,\d", text) else [text]
    return parse_peaks(list(filter(str.strip, lines)), None, one_per_line=False)


def peaks_of_pairs(values: object) -> tuple[np.ndarray, np.ndarray]:
    try:
        pairs = np.array(values, dtype=float)
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise _not_pairs() from None
    if pairs.size and (pairs.ndim != 2 or pairs.shape[1] != 2):
        raise _not_pairs()
    mzs, intensities = pairs.reshape(-1, 2).T
    return mzs, intensities


def _not_pairs() -> BadRecordError:
    return BadRecordError(BAD_PEAK, "the peaks are not a list of [m/z, intensity]")


def _peaks_on(line: str, is_single: bool, is_counted: bool) -> list[tuple[float, float]]:
    bare = re.sub(r'"[^"]*("|$)|\s#.*', " ", line)
    if bare.count(";") > limits.MAX_PEAKS_PER_SPECTRUM:
        raise too_many_peaks()
    if re.fullmatch(r"\s*[\d.,]+\s*;\s*[\d.,eE+]+[\s;]*", bare):
        bare = bare.replace(";", " ")
    peaks: list[tuple[float, float]] = []
    is_annotated = False
    for part in filter(str.strip, bare.split(";")):
        words = re.split(r"[\s:()\[\]{}]+", re.sub(r",(\s|$)", " ", part).strip(" \t\n([{)]}"))
        if "," in words[0] and (len(words) == 1 or "." in words[0]):  # The comma parts m/z from intensity.
            words = [piece for word in words for piece in word.split(",")]
            if len(words) > 2 and "." not in part:
                raise _unreadable(line)
        count = next((position for position, word in enumerate(words) if not _NUMBER.fullmatch(word)), len(words))
        if is_annotated and (count < 2 or is_single):  # The semicolon stood inside an annotation.
            continue
        if count < 2 or ("." in words[0] and "," in words[1]):
            raise _unreadable(line)
        is_annotated = count < len(words)
        if is_single or count < 4 or is_annotated:
            count = 2
        elif count % 2 or not (is_counted or re.search(r"[:(\[{]", part)):
            raise BadRecordError(BAD_PEAK, f"{quoted(line.strip())} may be one peak or several; put one on each line")
        numbers = [float(word.replace(",", ".")) for word in words[:count]]
        peaks += zip(numbers[::2], numbers[1::2], strict=True)
    return peaks


def _unreadable(line: str) -> BadRecordError:
    return BadRecordError(BAD_PEAK, f"{quoted(line.strip())} is not an m/z and an intensity")
