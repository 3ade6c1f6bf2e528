"""Choose library measurements that resemble the molecules of `tune_like`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, islice

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.database.database import Database
from casmi_eval.library.conditions import FAMILIES
from casmi_eval.library.library import Library
from casmi_eval.panels.chemistry import Chemistry
from casmi_eval.panels.distance import nearest_analogs
from casmi_eval.panels.profiles import database_sizes, describe_molecules, nearest_errors_ppm
from casmi_eval.panels.suffering import Suffering, suffering_of
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.settings import Peaks, Pool
from casmi_eval.support.arrays import Array, offsets_of
from casmi_eval.support.compiled import kernel
from casmi_eval.support.draws import Draws, paired

# The differences that count as 1 in the distance: in log mass, mass defect (Da), log pool size and log peaks.
_SCALES = np.array([0.25, 0.06, 0.7, 1.2], np.float32)
_CHEMISTRY_SCALE = 0.4
# Large, so that no likeness in chemistry makes up for another instrument or polarity.
_OTHER_INSTRUMENT, _ADDUCT_MISSING, _POLARITY_MISSING = 25.0, 6.0, 20.0
_OF_A_POLARITY, _OF_AN_ADDUCT = 20, 10  # the cost of another, among one measurement's spectra, in log peaks
_MAX_TARGETS, _KEPT_PENALTIES = 600, 64
_UNMATCHED_MAX_SPECTRA = 4


def _coordinates(mass_da: Array, database: Database, n_peaks: Array, chemistry: Array) -> Array:
    defect_da = mass_da - np.round(mass_da * 0.9995)  # Tells hydrogen-rich from halogenated or oxygen-rich.
    columns = [np.log(mass_da), defect_da, np.log1p(database_sizes(database, mass_da)), np.log1p(n_peaks)]
    return np.vstack([np.array(columns) / _SCALES[:, None], chemistry.T / _CHEMISTRY_SCALE]).astype(np.float32)


@kernel
def _nearest(coordinates: Array, point: Array, penalties: Array, structures: Array, taken: Array) -> int:
    """The first column nearest to `point` whose structure is free, or -1. Most are ruled out by their first terms."""
    best, least = -1, np.inf
    for unit in range(len(structures)):
        distance = np.float64(penalties[unit])
        for axis in range(len(point)):
            if distance >= least:
                break
            distance += (coordinates[axis, unit] - point[axis]) ** 2
        if distance < least and not taken[structures[unit]]:
            best, least = unit, distance
    return best


@dataclass(frozen=True)
class Target:
    """One molecule of `tune_like`. `spectra` has the adduct, polarity and n_peaks of each of its spectra."""

    instrument: int
    coordinates: Array
    error_ppm: float
    spectra: pd.DataFrame
    chemistry: Array
    nearest_analog: float  # the similarity of its best analog of another mass
    id_hash: int
    suffering: Suffering

    def wishes(self) -> tuple[int, tuple[str, ...], tuple[int, ...]]:
        return self.instrument, tuple(sorted(self.spectra["adduct"])), tuple(sorted(self.spectra["polarity"]))


def targets_like(
    like: QuerySet,
    library: Library,
    chemistry: Chemistry,
    database: Database,
    pool: Pool,
    peaks: Peaks,
    draws: Draws,
) -> list[Target]:
    cleaned = like.cleaned(peaks)
    spectra = like.conditions.assign(n_peaks=np.diff(cleaned.offsets))
    spectra["is_stated"] = spectra["adduct"] != ""
    if "has_default_adduct" in like.spectra.column_names:  # What a program writes for want of another is only a hint.
        spectra["is_stated"] &= ~np.array(like.spectra["has_default_adduct"].to_pylist(), bool)
    spectra = spectra[spectra["n_peaks"] > 0]
    profile = describe_molecules(like, pool).dropna(subset="neutral_mass_da")
    profile = profile[profile.index.isin(spectra["molecule"])]
    profile = profile.assign(id_hash=np.array([stable_hash(text) for text in profile["molecule_id"]], np.int64))
    profile = profile.iloc[draws.order(profile["id_hash"])[:_MAX_TARGETS]]
    own = spectra.sort_values(["adduct", "polarity", "n_peaks"]).groupby("molecule")
    mass_da = profile["neutral_mass_da"].to_numpy()
    guessed = [
        chemistry.guess(cleaned, own.groups[number].to_numpy(), mass, database)
        for number, mass in zip(profile.index, mass_da, strict=True)
    ]
    n_peaks = own["n_peaks"].max()[profile.index].to_numpy()
    coordinates = _coordinates(mass_da, database, n_peaks, np.reshape(guessed, (-1, chemistry.known.shape[1])))
    errors = nearest_errors_ppm(database, mass_da, max(pool.tolerances_ppm))
    sample = like.among(profile.index)
    nearest = pd.Series(nearest_analogs(sample, library, peaks), sample.numbers)
    return [
        Target(
            FAMILIES.index(instrument),
            coordinates[:, place],
            errors[place],
            own.get_group(molecule),
            guessed[place],
            nearest[molecule],
            profile["id_hash"].iloc[place],
            suffering_of(cleaned, own.get_group(molecule)),
        )
        for place, (molecule, instrument) in enumerate(profile["instrument"].items())
    ]


class Measurements:
    """What a panel molecule is drawn from: the spectra of one structure, by one source, on one kind of instrument.

    A spectrum takes part if it has peaks and its precursor agrees with its label.
    """

    def __init__(self, library: Library, database: Database, chemistry: Chemistry, tolerance_ppm: float) -> None:
        table = library.spectra.assign(hash=library.spectrum_hashes)
        table = table[(table["n_peaks"] > 0) & (table["precursor_error_ppm"].abs() <= tolerance_ppm)]
        table = table.sort_values(["structure", "source", "instrument", "hash"])
        groups = table.groupby(["structure", "source", "instrument"], observed=True)
        self.table = groups["n_peaks"].agg(["size", "max"]).reset_index()
        self.structure = self.table["structure"].to_numpy()
        self._spectra, self._owner = table, groups.ngroup().to_numpy()
        self._starts = offsets_of(self.table["size"].to_numpy())
        self._structure_hashes = library.structure_hashes[self.structure]
        self._hashes = table["hash"].to_numpy()[self._starts[:-1]]  # A measurement goes by that of its first spectrum.
        mass_da = library.structures["mass_da"].to_numpy()[self.structure]
        self._coordinates = _coordinates(
            mass_da, database, self.table["max"].to_numpy(), chemistry.known[self.structure]
        )
        self._counts: dict[tuple[str, object], Array] = {}

    def _count(self, column: str, value: object) -> Array:
        if (column, value) not in self._counts:
            chosen = self._owner[(self._spectra[column] == value).to_numpy()]
            self._counts[column, value] = np.bincount(chosen, minlength=len(self.table)).astype(np.float32)
        return self._counts[column, value]

    def _penalties(self, instrument: int, adducts: tuple[str, ...], polarities: tuple[int, ...]) -> Array:
        """For each measurement, the cost of another instrument and of the wanted spectra that it lacks."""
        penalties = np.float32(_OTHER_INSTRUMENT) * (self.table["instrument"].to_numpy() != instrument)
        for column, cost, values in (("adduct", _ADDUCT_MISSING, adducts), ("polarity", _POLARITY_MISSING, polarities)):
            for value, wanted in Counter(values).items():
                penalties += cost / len(values) * np.maximum(0, wanted - self._count(column, value))
        return penalties

    def draw(
        self, among: Array, targets: list[Target], taken: Array, draws: Draws
    ) -> Iterator[tuple[int, Target | None]]:
        """Each target's nearest measurement in turn, or without targets those of random structures.

        The caller marks structures in `taken` as it goes. Ends when none of `among` is left.
        """
        among = among[draws.about("measurements").order(self._hashes[among])]
        if not targets:
            order = draws.about("structures").order(self._structure_hashes[among])
            yield from ((unit, None) for unit in among[order] if not taken[self.structure[unit]])
            return
        coordinates, structures = self._coordinates.take(among, 1), self.structure[among]
        penalties_of = lru_cache(_KEPT_PENALTIES)(lambda wishes: self._penalties(*wishes)[among])
        wishes = [target.wishes() for target in targets]
        id_hashes = np.array([target.id_hash for target in targets])
        for turn in count():
            for number in draws.about("turn", turn).order(id_hashes):
                point = targets[number].coordinates.copy()
                if (place := _nearest(coordinates, point, penalties_of(wishes[number]), structures, taken)) < 0:
                    return
                yield among[place], targets[number]

    def with_adduct(self, adduct: str) -> Array:
        """Whether each measurement has a spectrum of it."""
        return self._count("adduct", adduct) > 0

    def spectra_of_adduct(self, unit: int, adduct: str) -> Array:
        own = self._spectra.iloc[self._starts[unit] : self._starts[unit + 1]]
        return own.index[own["adduct"] == adduct].to_numpy()[:_UNMATCHED_MAX_SPECTRA]

    def pick_spectra(self, unit: int, target: Target | None, draws: Draws) -> Array:
        """As many of the measurement's spectra as the target has, each like one of the target's, in order of hash."""
        own = self._spectra.iloc[self._starts[unit] : self._starts[unit + 1]]
        numbers, hashes = own.index.to_numpy(), own["hash"].to_numpy()
        if target is None:
            n_wanted = 1 + draws.about("count").below(self._hashes[unit], _UNMATCHED_MAX_SPECTRA)[0]
            return numbers[np.sort(draws.order(hashes)[:n_wanted])]
        adducts, polarities = own["adduct"].to_numpy(), own["polarity"].to_numpy()
        sizes = np.log(own["n_peaks"].to_numpy())
        is_free = np.ones(len(own), bool)
        wishes = target.spectra[["adduct", "polarity", "n_peaks"]].itertuples(index=False)
        for wish, (adduct, polarity, n_peaks) in enumerate(islice(wishes, len(own))):
            cost = _OF_A_POLARITY * (polarities != polarity) + _OF_AN_ADDUCT * (adducts != adduct)
            cost = cost + np.abs(sizes - np.log(n_peaks)) + draws.uniform(paired(hashes, wish))
            is_free[np.where(is_free, cost, np.inf).argmin()] = False
        return numbers[~is_free]
