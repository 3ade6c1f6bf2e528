"""Panels: library molecules held out as queries of classes 1, 2 and 3, each behind its own mask.

Purposes: `report` is only ever reported. `tune` resembles `tune_like` best, and sets the threshold and pool size;
`calibrate` adds molecules at all distances from the library, most of class 3, to learn probabilities on. With `train`,
these train the rankers. `unmatched` is drawn from the whole library, to show what matching changes.
The sealed keys are in none of these; on request they make a `report` panel of their own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from itertools import islice

import numpy as np

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.database.database import Database
from casmi_eval.library.folds import Folds
from casmi_eval.library.library import Library
from casmi_eval.panels.chemistry import Chemistry
from casmi_eval.panels.holding_out import HeldOut, HoldOut
from casmi_eval.panels.resemblance import Measurements, Target
from casmi_eval.panels.suffering import UNHARMED, Suffering
from casmi_eval.settings import Panel
from casmi_eval.support.arrays import Array
from casmi_eval.support.draws import Draws
from casmi_eval.support.parallel import progress

CLASSES = (1, 2, 3)
_TUNING_PANELS = 2  # The tuning panel is this many times the reported one, for a steadier threshold.
_CALIBRATING_SHARES = (0.07, 0.18, 0.25)  # of `fit_size`, by class
_RARE_ADDUCT_SHARES = (0.01, 0.03, 0.012)  # that each rare adduct adds to those, at most


class Keys(Enum):
    """The three parts of the library's keys."""

    FITTED = "fitted"
    REPORTED = "reported"
    SEALED = "sealed"


@dataclass(frozen=True)
class Drawn:
    held: HeldOut
    structure: int
    smiles: str
    novelty_class: int
    fold: int
    error_ppm: float  # that its precursors are lent; NaN for none
    suffering: Suffering = UNHARMED  # of the query that it was drawn to resemble
    has_rare_adduct: bool = False


ByClass = list[list[Drawn]]


def class_quotas(size: int, mix: tuple[float, ...]) -> list[int]:
    return np.diff(np.round(size * np.cumsum([0, *mix]) / sum(mix))).astype(int).tolist()


class PanelDrawer:
    def __init__(self, library: Library, database: Database, folds: Folds, identity: Identity, ppm: float) -> None:
        self.folds, self.hold_out = folds, HoldOut(library, database, folds, identity)
        self._is_among = {
            Keys.FITTED: ~folds.reported,
            Keys.REPORTED: folds.reported & ~folds.sealed,
            Keys.SEALED: folds.sealed,
        }
        self.chemistry = Chemistry(library)
        self.measurements = Measurements(library, database, self.chemistry, ppm)
        self.smiles = library.structures["smiles"].to_numpy()

    def molecules(
        self, novelty_class: int, targets: list[Target], taken: Array, draws: Draws, *, keys: Keys
    ) -> Iterator[Drawn]:
        allowed = self.hold_out.eligible[novelty_class] & self._is_among[keys]
        unfit = taken.copy()
        among = np.flatnonzero(allowed[self.measurements.structure])
        for unit, target in self.measurements.draw(among, targets, unfit, draws):
            structure = self.measurements.structure[unit]
            unfit[structure] = True
            spectra = self.measurements.pick_spectra(unit, target, draws.about("spectra"))
            if held := self.hold_out.masks_for(structure, spectra, novelty_class):
                twins = self.hold_out.family_of(structure)
                taken[twins] = unfit[twins] = True
                drawn = self._drawn(held, structure, novelty_class)
                yield replace(drawn, error_ppm=target.error_ppm, suffering=target.suffering) if target else drawn

    def _drawn(self, held: HeldOut, structure: int, novelty_class: int) -> Drawn:
        fold = int(self.folds.key_fold[structure])
        return Drawn(held, structure, self.smiles[structure], novelty_class, fold, error_ppm=np.nan)

    def with_rare_adduct(self, novelty_class: int, adduct: str, taken: Array, draws: Draws) -> Iterator[Drawn]:
        """Fitted molecules with only their spectra of this adduct. Their structures are marked in `taken`."""
        allowed = self.hold_out.eligible[novelty_class] & self._is_among[Keys.FITTED]
        among = np.flatnonzero(allowed[self.measurements.structure] & self.measurements.with_adduct(adduct))
        for unit, _ in self.measurements.draw(among, [], taken, draws):
            structure, spectra = self.measurements.structure[unit], self.measurements.spectra_of_adduct(unit, adduct)
            if held := self.hold_out.masks_for(structure, spectra, novelty_class):
                taken[self.hold_out.family_of(structure)] = True
                yield replace(self._drawn(held, structure, novelty_class), has_rare_adduct=True)

    def panel(self, quotas: list[int], *, keys: Keys, targets: list[Target], draws: Draws) -> ByClass:
        """The molecules of each class, best matched first. A reported key occurs once; a fitted one, once a class.

        Each class has its own draws, so that a larger quota of fitted molecules only adds to them.
        """
        taken = np.zeros(len(self.smiles), bool)
        classes = list(zip(CLASSES, quotas, strict=True))
        members = []
        for novelty_class, quota in progress(classes, "Drawing a panel", len(classes)):
            own_taken = taken.copy() if keys is Keys.FITTED else taken
            stream = self.molecules(novelty_class, targets, own_taken, draws.about("class", novelty_class), keys=keys)
            members.append(list(islice(stream, quota)))
        return members

    def reporting_quotas(self, panel: Panel, keys: Keys) -> list[int]:
        """A small library must not spend all its keys on the first classes."""
        n_keys = int(self._is_among[keys][np.unique(self.measurements.structure)].sum())
        return class_quotas(min(panel.size, n_keys), panel.shares)


def _between(by_class: ByClass, starts: list[int], stops: list[int]) -> ByClass:
    return [molecules[start:stop] for molecules, start, stop in zip(by_class, starts, stops, strict=True)]


def with_rare_adducts(
    drawer: PanelDrawer, calibrating: ByClass, adducts: list[str], fit_size: int, draws: Draws
) -> ByClass:
    """Add molecules of each rare adduct. A library has so few that a model would otherwise learn nothing of them."""
    widened = []
    for novelty_class, usual, share in zip(CLASSES, calibrating, _RARE_ADDUCT_SHARES, strict=True):
        taken, rare = np.zeros(len(drawer.smiles), bool), list[Drawn]()
        for adduct in adducts:
            stream = drawer.with_rare_adduct(novelty_class, adduct, taken, draws.about(novelty_class, adduct))
            rare += islice(stream, round(share * fit_size))
        # A structure has one id in a class.
        widened.append([molecule for molecule in usual if not taken[molecule.structure]] + rare)
    return widened


def draw_sealed_panel(drawer: PanelDrawer, targets: list[Target], panel: Panel, draws: Draws) -> dict[str, ByClass]:
    """Draw a reported panel from the sealed keys, and no other. It is empty if the library could spare none."""
    quotas = drawer.reporting_quotas(panel, Keys.SEALED)
    return {"report": drawer.panel(quotas, keys=Keys.SEALED, targets=targets, draws=draws.about("sealed"))}


def draw_panels(
    drawer: PanelDrawer, targets: list[Target], panel: Panel, draws: Draws, *, train: bool
) -> dict[str, ByClass]:
    """Draw the molecules of each purpose. Those that are fitted on are drawn together, and shared out by class."""
    reporting = drawer.reporting_quotas(panel, Keys.REPORTED)
    tuning = class_quotas(min(panel.fit_size, _TUNING_PANELS * panel.size), panel.shares)
    calibrating = [
        quota + round(share * panel.fit_size) for quota, share in zip(tuning, _CALIBRATING_SHARES, strict=True)
    ]
    training = [*class_quotas(panel.fit_size, panel.shares)[:2], 0] if train else calibrating
    fitting = list(map(max, calibrating, training))
    fitted = drawer.panel(fitting, keys=Keys.FITTED, targets=targets, draws=draws.about("fitting"))
    tuned, calibrated = _between(fitted, [0] * len(CLASSES), tuning), _between(fitted, tuning, calibrating)
    # A small library has nothing left to calibrate on, so some of the tuning molecules come again, to suffer.
    for usual, again, n_tuning, n_in_all in zip(calibrated, tuned, tuning, calibrating, strict=True):
        n_wanted = min(n_in_all - n_tuning, len(again) // 2)
        usual += again[: max(0, n_wanted - len(usual))]
    unmatched = (
        drawer.panel(reporting, keys=Keys.REPORTED, targets=[], draws=draws.about("unmatched")) if targets else []
    )
    return {
        "report": drawer.panel(reporting, keys=Keys.REPORTED, targets=targets, draws=draws.about("report")),
        "tune": tuned,
        "unmatched": unmatched,
        "calibrate": calibrated,
        # Last, so that the others have the same numbers and ids with and without it.
        "train": _between(fitted, calibrating, fitting),
    }
