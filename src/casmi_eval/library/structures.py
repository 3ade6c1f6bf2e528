"""Some structures of the library, the database or a list."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from casmi_eval.support.arrays import Array

NOT_IN_LIBRARY = NO_ROW = -1


@dataclass(frozen=True)
class Structures:
    """A value for each structure; None or NaN where it is unknown."""

    smiles: Array
    name: Array
    database_id: Array
    prior: Array
    structure: Array  # its number in the library, or `NOT_IN_LIBRARY`
    row: Array  # of the database, or `NO_ROW`
    is_parent: Array  # whether `smiles` is known to be as `parent_smiles` spells it

    @classmethod
    def of(cls, smiles: Sequence[str] | Array, **known: Array) -> "Structures":
        size = len(smiles)
        unknown = {
            "name": np.full(size, None, object),
            "database_id": np.full(size, None, object),
            "prior": np.full(size, np.nan),
            "structure": np.full(size, NOT_IN_LIBRARY),
            "row": np.full(size, NO_ROW),
            "is_parent": np.zeros(size, bool),
        }
        return cls(np.array(smiles, object), **unknown | known)

    @classmethod
    def joined(cls, parts: Sequence["Structures"]) -> "Structures":
        parts = [cls.of([]), *parts]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, places: Array) -> "Structures":
        return Structures(*(getattr(self, field.name)[places] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.smiles)
