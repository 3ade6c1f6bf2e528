"""The wide database as a panel molecule sees it: without its answer, or surely with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.database.wide import WideDatabase, WideRows
from casmi_eval.library.masses import MassWindows
from casmi_eval.library.structures import Structures
from casmi_eval.support.arrays import Array

MASKS_FILE = "masks.parquet"
ADDED_ROW = 2**62  # No file has a row of this number.


@dataclass(frozen=True)
class AddedRows:
    """Structures that stand in the wide database for one molecule alone. They are read as `WideRows` are."""

    smiles: Array
    mass_da: Array
    charge: Array

    @property
    def row(self) -> Array:
        return np.full(len(self.smiles), ADDED_ROW)

    def take(self, chosen: Array) -> "AddedRows":
        return AddedRows(self.smiles[chosen], self.mass_da[chosen], self.charge[chosen])

    def structures(self) -> Structures:
        return Structures.of(self.smiles, row=self.row)


Rows = WideRows | AddedRows


class WideMask(NamedTuple):
    hidden_rows: Array = np.zeros(0, np.int64)
    added: AddedRows | None = None

    def rows_within(self, database: WideDatabase, windows: MassWindows) -> Iterator[Rows]:
        rows = database.rows_within(windows)
        yield rows.take(np.flatnonzero(~np.isin(rows.row, self.hidden_rows)))
        if self.added:
            yield self.added.take(windows.places(self.added.mass_da, self.added.charge))


def read_masks(folder: Path) -> dict[int, WideMask]:
    """By molecule, for those of a panel that are to be searched."""
    masks = {}
    for row in pd.read_parquet(folder / MASKS_FILE).query("is_searched").to_dict("records"):
        added = AddedRows(np.array([row["smiles"]], object), np.array([row["mass_da"]]), np.array([row["charge"]]))
        masks[row["molecule"]] = WideMask(np.array(row["hidden_rows"], np.int64), added if row["is_added"] else None)
    return masks
