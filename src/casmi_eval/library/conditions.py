"""How each spectrum was measured."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.library.instruments import FAMILIES, instrument_family
from casmi_eval.library.peaks import per_distinct
from casmi_eval.support.arrays import Array


class Conditions(NamedTuple):
    """A value for each spectrum."""

    adduct: Array  # "" if unstated
    instrument: Array  # its place in `FAMILIES`
    energy_ev: Array  # NaN if unstated

    def take(self, rows: Array) -> "Conditions":
        return Conditions(self.adduct[rows], self.instrument[rows], self.energy_ev[rows])


def conditions(table: pa.Table) -> pa.Table:
    """`adduct` ("" if unstated), `instrument` (its place in `FAMILIES`) and mean `energy_ev`, from `schema.SPECTRA`."""
    names, codes = per_distinct(table["instrument"])
    families = np.array([FAMILIES.index(instrument_family(name)) for name in names], np.int8)
    energies = table["collision_energy_ev"].combine_chunks()
    owners = pc.list_parent_indices(energies).to_numpy()
    total_ev = np.bincount(owners, np.abs(energies.flatten().to_numpy(zero_copy_only=False)), len(table))
    with np.errstate(invalid="ignore"):
        energy_ev = (total_ev / np.bincount(owners, minlength=len(table))).astype(np.float32)
    return pa.table({"adduct": table["adduct"].fill_null(""), "instrument": families[codes], "energy_ev": energy_ev})
