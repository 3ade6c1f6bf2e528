"""Groups of molecules. The bins are fixed, so that a slice means the same in every run."""

from itertools import pairwise

import numpy as np
import pandas as pd

UNKNOWN = "unknown"
PREFERRED, ONLY_WIDE = "in a preferred source", "only in the wide database"
# A smaller slice is too noisy to be called the worst.
MIN_MOLECULES_TO_RANK = 10
# These follow from the method as well as from the molecule.
METHOD_DEPENDENT = ("route", "pool size", "class 2", "class 3")

_COLUMNS = {
    "class": "novelty_class",
    "route": "route",
    "instrument": "instrument",
    "adduct": "adduct",
    "polarity": "polarity",
    "mass": "neutral_mass_da",
    "spectra": "n_spectra",
    "pool size": "pool_size",
    "class 2": "is_only_wide",
    "class 3": "has_known_neighbour",
}
_VARIABLES_IN_WORDS = {
    "adduct": "stated adduct",
    "mass": "neutral mass",
    "class 2": "source of class 2",
    "class 3": "reach of class 3",
}
_ROUTES_IN_WORDS = {"class1": "library matching", "class2": "candidate ranking", "outside": "outside model"}


def variable_in_words(variable: str) -> str:
    return _VARIABLES_IN_WORDS.get(variable, variable)


def level_in_words(variable: str, level: str) -> str:
    """A route is stored as `class1` or `class2`, which a reader would take for the molecule's class."""
    return _ROUTES_IN_WORDS.get(level, level) if variable == "route" else level


def slice_in_words(variable: str, level: str) -> str:
    return f"{variable_in_words(variable)}: {level_in_words(variable, level)}"


def _count_bins(*starts: int) -> dict[str, int]:
    bins = {str(low) if high == low + 1 else f"{low}-{high - 1}": low for low, high in pairwise(starts)}
    return {**bins, f"{starts[-1]} or more": starts[-1]}


_NEIGHBOURS = {True: "a known structure is one edit away", False: "none is one edit away"}
# Each bin's label and lower bound.
_BINS = {
    "mass": {"under 200 Da": 0, "200-300 Da": 200, "300-400 Da": 300, "400-600 Da": 400, "600 Da or more": 600},
    "spectra": _count_bins(0, 1, 2, 3, 6),
    "pool size": _count_bins(0, 2, 11, 26, 101, 1001),
}


def _sources(molecules: pd.DataFrame) -> pd.Series:
    """An answer that only the wide database has counts here, whichever class a solution states."""
    labels = pd.Series("other classes", molecules.index).mask(molecules["novelty_class"].isin([2]), PREFERRED)
    return labels.mask(molecules["is_only_wide"].isin([True]), ONLY_WIDE)


def slice_levels(molecules: pd.DataFrame) -> dict[str, pd.Series]:
    """For each variable that is known at all, every molecule's level, as a categorical in display order."""
    levels = {}
    for variable, column in _COLUMNS.items():
        if column not in molecules or molecules[column].isna().all():
            continue
        values = molecules[column]
        if variable in _BINS:
            bins = _BINS[variable]
            labels = pd.cut(values.astype("float64"), [*bins.values(), np.inf], right=False, labels=list(bins))
            order = list(bins)
        else:
            labels = values.astype("Int64") if variable == "class" else values
            if variable == "class 2":
                labels = _sources(molecules)
            if variable == "class 3":
                labels = values.astype("boolean").map(_NEIGHBOURS, na_action="ignore").fillna("classes 1 and 2")
            order = sorted(set(labels.dropna().astype(str)) - {UNKNOWN})
        text = labels.astype("string").fillna(UNKNOWN)
        levels[variable] = text.astype(pd.CategoricalDtype([*order, UNKNOWN])).cat.remove_unused_categories()
    return levels
